package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyAWhollyReadRequestIsServed(t *testing.T) {
	options := saying(busyLeader)
	options.Routes = NewRoutes(Gate{}, discard)
	served := false
	for _, route := range []Route[note, note]{open, {Path: "/v1/optional", Open: true, Optional: true}} {
		Handle(options.Routes, route, func(_ context.Context, in note) (note, error) {
			served = true
			return in, nil
		})
	}
	handler := NewHandler(options)
	for _, c := range []struct{ target, body, refusal string }{
		{"/v1/open", `{"Key": "a"}`, ""},
		{"/v1/optional", "", ""},
		{"/v1/optional", "\n", ""},
		{"/v1/open", "", "not a JSON object"},
		{"/v1/optional", `{"Kye": "a"}`, "did you mean"},
		{"/v1/optional?dryRun=true", "", `the parameter \"dryRun\"`},
		{"/v1/open", "{}" + strings.Repeat(" ", maxRequestBytes) + "{}", "too large"},
	} {
		served = false
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, c.target, strings.NewReader(c.body)))
		want := http.StatusBadRequest
		if c.refusal == "" {
			want = http.StatusOK
		}
		if answer.Code != want || served != (want == http.StatusOK) || !strings.Contains(answer.Body.String(), c.refusal) {
			t.Errorf("%s with %.20q: served is %v, with %d %s", c.target, c.body, served, answer.Code, answer.Body)
		}
	}
}

func TestALargeRequestThatIsRefusedGetsItsReason(t *testing.T) {
	options := saying(busyLeader)
	options.Routes = NewRoutes(Gate{}, discard)
	Handle(options.Routes, Route[note, note]{Path: "/v1/closed"}, func(_ context.Context, in note) (note, error) { return in, nil })
	body := strings.NewReader(strings.Repeat(" ", 8<<20))
	request := httptest.NewRequest(http.MethodPost, "/v1/closed?dryRun=true", body)
	request.RemoteAddr = "127.0.0.1:1"
	answer := httptest.NewRecorder()
	NewHandler(options).ServeHTTP(answer, request)
	if answer.Code != http.StatusBadRequest || body.Len() > 0 {
		t.Errorf("%d %s, with %d bytes unread", answer.Code, answer.Body, body.Len())
	}
}
