package sidecar

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"geosync/internal/api"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/store"
	"geosync/synchronizer"
)

func TestAWriteGoesOnlyToALeaderThatIsTrustedAndIsInDoubtOnlyIfSent(t *testing.T) {
	authority := secrettest.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer die":
			panic(http.ErrAbortHandler)
		case "Bearer old":
			w.WriteHeader(http.StatusForbidden)
		case "Bearer another release":
			w.WriteHeader(http.StatusNotFound)
		case "Bearer redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			_ = json.NewEncoder(w).Encode(synchronizer.ForwardedReply{Result: store.Result{Outcome: store.Committed}})
		}
	}))
	var err error
	server.TLS, err = authority.Issue(t, "leader").Server(tls.NoClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for _, c := range []struct {
		caFile, token string
		undelivered   bool
		reason        string
	}{
		{authority.File, "token", false, "<nil>"},
		{secrettest.NewAuthority(t).File, "token", true, "unknown authority"},
		{authority.File + ".none", "token", true, "cannot read"},
		{authority.File, "old", true, "403"},
		{authority.File, "another release", true, "404"},
		{authority.File, "die", false, "EOF"},
		{authority.File, "redirect", false, "307"},
	} {
		client := api.NewSiblingClient(&secret.TLS{CAFile: c.caFile})
		_, err := siblings{client}.Write(t.Context(), synchronizer.Card{API: server.URL, Token: c.token}, synchronizer.Forwarded{})
		client.Close()
		if errors.As(err, new(synchronizer.Undelivered)) != c.undelivered || !strings.Contains(fmt.Sprint(err), c.reason) {
			t.Errorf("%+v: got %#v", c, err)
		}
	}
}
