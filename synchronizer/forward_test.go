package synchronizer

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/store"
	"geosync/synchronizer/core"
)

func TestAWriteGoesOnlyToALeaderThatIsTrustedAndIsInDoubtOnlyIfSent(t *testing.T) {
	authority := secrettest.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer die":
			panic(http.ErrAbortHandler)
		case "Bearer redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			_ = json.NewEncoder(w).Encode(forwardedReply{Result: store.Result{Outcome: store.Committed}})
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
		outcome       store.Outcome
		reason        string
	}{
		{authority.File, "token", store.Committed, ""},
		{secrettest.NewAuthority(t).File, "token", store.Refused, "unknown authority"},
		{authority.File + ".none", "token", store.Refused, "cannot read"},
		{authority.File, "die", store.InDoubt, "EOF"},
		{authority.File, "redirect", store.InDoubt, "307"},
	} {
		s := &Synchronizer{leaders: newLeaderClient(&secret.TLS{CAFile: c.caFile})}
		got := s.forward(t.Context(), leaderView{card: card{API: server.URL, Token: c.token}, untilReplaced: t.Context()}, core.Submitted{}).Result
		s.leaders.close()
		if got.Outcome != c.outcome || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestOnlyTheTermsTokenOpensTheInternalRoutes(t *testing.T) {
	leader := &Synchronizer{term: &term{card: card{Token: "token"}}}
	for _, c := range []struct {
		sidecar *Synchronizer
		shown   string
		want    int
	}{
		{leader, "Bearer token", http.StatusBadRequest}, // admitted, with no body
		{leader, "Bearer other", http.StatusForbidden},
		{leader, "", http.StatusForbidden},
		{&Synchronizer{}, "Bearer ", http.StatusForbidden},
	} {
		for _, route := range []string{writeRoute, waitRoute} {
			request, answer := httptest.NewRequest(http.MethodPost, route, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", c.shown)
			c.sidecar.ServeHTTP(answer, request)
			if answer.Code != c.want {
				t.Errorf("%s with %q: got %d", route, c.shown, answer.Code)
			}
		}
	}
}
