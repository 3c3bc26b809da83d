package sidecar

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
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

type connKey struct{}

func TestAWriteGoesOnlyToALeaderThatIsTrustedAndIsInDoubtOnlyIfSent(t *testing.T) {
	authority := secrettest.NewAuthority(t)
	routes := api.NewRoutes(api.Gate{}, slog.New(slog.DiscardHandler))
	dying := make(chan net.Conn, 1)
	api.HandleLine(routes, writeLine, func(token string) bool { return token != "old" },
		func(_ context.Context, write synchronizer.Forwarded) synchronizer.ForwardedReply {
			if write.Term == "die" {
				(<-dying).Close()
			}
			return synchronizer.ForwardedReply{Result: store.Result{Outcome: store.Committed}}
		})
	leader := api.NewHandler(api.Options{Routes: routes})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer die":
			dying <- r.Context().Value(connKey{}).(net.Conn)
			leader.ServeHTTP(w, r)
		case "Bearer another release":
			w.WriteHeader(http.StatusNotFound)
		case "Bearer redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			leader.ServeHTTP(w, r)
		}
	}))
	var err error
	server.TLS, err = authority.Issue(t, "leader").Server(tls.NoClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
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
		{authority.File, "old", true, "does not lead"},
		{authority.File, "another release", true, "404"},
		{authority.File, "die", false, "has ended"},
		{authority.File, "redirect", true, "307"},
	} {
		others := newSiblings(&secret.TLS{CAFile: c.caFile})
		_, err := others.Write(t.Context(), synchronizer.Card{API: server.URL, Token: c.token}, synchronizer.Forwarded{Term: c.token})
		others.close()
		if errors.As(err, new(synchronizer.Undelivered)) != c.undelivered || !strings.Contains(fmt.Sprint(err), c.reason) {
			t.Errorf("%+v: got %#v", c, err)
		}
	}
}
