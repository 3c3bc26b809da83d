package api

import (
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
)

func TestClientReadsAStatusAfterAHiccup(t *testing.T) {
	var calls atomic.Int32
	sidecar := NewHandler(saying(busyLeader))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		sidecar.ServeHTTP(w, r)
	}))
	defer server.Close()
	if got, err := NewClient(nil).Status(t.Context(), server.URL); err != nil || !reflect.DeepEqual(got, busyLeader) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestClientSaysWhatAnsweredInstead(t *testing.T) {
	for _, c := range []struct {
		code       int
		body, want string
	}{
		{502, "", "HTTP 502 Bad Gateway"},
		{302, "", "HTTP 302 Found"},
		{200, "<html>", "not a sidecar's status"},
		{200, `{"status":"ok"}`, "not a sidecar's status"},
		{200, strings.Repeat(" ", maxBodyBytes+1), "larger than 4 MiB"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.code)
			_, _ = io.WriteString(w, c.body)
		}))
		if _, err := NewClient(nil).Status(t.Context(), server.URL); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		server.Close()
	}
}
