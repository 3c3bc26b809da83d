package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"geosync/internal/secret"
)

func TestStrangersGetOnlySoManyLinesAMinute(t *testing.T) {
	r := &NewRoutes(Gate{}, nil).strangers
	now := time.Now()
	for i := range maxStrangerLines + 7 {
		if _, ok := r.Allow(now); ok != (i < maxStrangerLines) {
			t.Fatalf("line %d is logged: %v", i, ok)
		}
	}
	if suppressed, ok := r.Allow(now.Add(time.Minute)); !ok || suppressed != 7 {
		t.Errorf("a minute later: %v, with %d suppressed", ok, suppressed)
	}
}

func TestNoLogLevelHidesACall(t *testing.T) {
	var log strings.Builder
	handler := echoes(Gate{}, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})))
	for _, body := range []string{`{"Key":"a"}`, `{"hush":true}`} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, changing.Path, strings.NewReader(body))
		r.RemoteAddr = "127.0.0.1:1"
		handler.ServeHTTP(httptest.NewRecorder(), r)
	}
	if !strings.Contains(log.String(), "outcome=done key=a") || !strings.Contains(log.String(), "cannot read the request: [not logged]") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestACommentIsNoToken(t *testing.T) {
	for text, want := range map[string]string{"# rotated\n#old\nnew\n": "new", "#alone\n": "#alone", "#a\n#b": ""} {
		t.Setenv("TOKENS", text)
		if got, err := ReadTokens(secret.Source{Env: "TOKENS"}); strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
