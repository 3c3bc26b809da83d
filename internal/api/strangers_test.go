package api

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/secret"
	"geosync/internal/status"
)

// guarded has a reader and an operator, whose tokens are their roles, and the secret "logged".
func guarded(t *testing.T, s status.Sidecar) http.Handler {
	cfg := &configs.Config{}
	for _, role := range []configs.Role{configs.Reader, configs.Operator} {
		t.Setenv(string(role), string(role))
		cfg.Access = append(cfg.Access, configs.Caller{Name: string(role), Role: role, Token: secret.Source{Env: string(role)}})
	}
	options := saying(s)
	options.Routes = NewRoutes(Gate{Config: func() *configs.Config { return cfg }, Secret: func() string { return "logged" }}, discard)
	conceal := func(n *note) { n.Document = "concealed" }
	for _, route := range []Route[note, note]{open, changing, {Path: "/v1/shared", Shared: true}, {Path: "/v1/reading", Reads: true, Conceal: conceal}} {
		Handle(options.Routes, route, func(context.Context, note) (note, error) { return note{"acme", "plain"}, nil })
	}
	return NewHandler(options)
}

func ask(handler http.Handler, route, token, proof string, body io.Reader) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request, answer := httptest.NewRequest(method, path, body), httptest.NewRecorder()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	request.Header.Set(proofHeader, proof)
	handler.ServeHTTP(answer, request)
	return answer
}

func TestWhatEachCallerGets(t *testing.T) {
	handler := guarded(t, busyLeader)
	for _, c := range []struct{ path, token, proof, want string }{
		{"/v1/shared", "", "logged", "acme"},
		{"/v1/shared", "", "guessed", "needs a bearer token"},
		{"/v1/shared", "", "", "needs a bearer token"},
		{"/v1/shared", "reader", "", "acme"},
		{"/v1/reading", "", "logged", "needs a bearer token"},
		{"/v1/changing", "", "logged", "needs a bearer token"},
		{"/v1/reading", "reader", "", "concealed"},
		{"/v1/reading", "operator", "", "plain"},
	} {
		if got := ask(handler, "POST "+c.path, c.token, c.proof, strings.NewReader("{}")).Body.String(); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAStrangerLearnsNoName(t *testing.T) {
	const path = "/admin/policies/acme/orders"
	s := busyLeader
	s.Ready, s.Reason, s.ConfigError = false, `cannot apply "`+path+`"`, "acme/* is no glob"
	s.Problems, s.Warnings, s.Stale = []status.Problem{{Key: path, Reason: "acme"}}, []string{"acme/orders"}, []string{"acme/orders"}
	s.Links, s.Peers = []status.Link{{Error: "at " + path}}, []status.Peer{{Reason: "it lacks acme/orders"}}
	handler := guarded(t, s)
	for _, route := range []string{"GET /v1/status", "GET /readyz", "GET /metrics"} {
		for _, token := range []string{"", "guessed"} {
			if got := ask(handler, route, token, "", nil).Body.String(); strings.Contains(got, "acme") {
				t.Errorf("%s gives %s", route, got)
			}
		}
	}
	if got := ask(handler, "GET /v1/status", "reader", "", nil).Body.String(); strings.Count(got, "acme") != 8 {
		t.Errorf("a reader gets %s", got)
	}
}

func TestLittleOfAStrangersRequestIsRead(t *testing.T) {
	handler, text := guarded(t, busyLeader), `{"Key":"`+strings.Repeat("x", 4<<20)+`"}`
	for _, path := range []string{open.Path, "/v1/shared", reading.Path, changing.Path} {
		body := strings.NewReader(text)
		answer := ask(handler, "POST "+path, "", "", body)
		if read := len(text) - body.Len(); answer.Code == http.StatusOK || read > 2*maxOpenBytes {
			t.Errorf("%s answers %d after %d bytes", path, answer.Code, read)
		}
	}
}
