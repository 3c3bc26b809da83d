package api

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// echoLine answers a call with its text. One for "wait" says so on waiting, and is answered on release.
type echoLine struct {
	*LineClient[string, string]
	url              string
	connections      atomic.Int32
	token            atomic.Value
	waiting, release chan struct{}
}

func newEchoLine(t *testing.T) *echoLine {
	e := &echoLine{waiting: make(chan struct{}), release: make(chan struct{})}
	e.token.Store("first")
	line, routes := Line[string, string]{Path: "/internal/echo"}, NewRoutes(Gate{}, discard)
	HandleLine(routes, line, func(token string) bool { return token == e.token.Load() }, func(_ context.Context, text string) string {
		if text == "wait" {
			e.waiting <- struct{}{}
			<-e.release
		}
		return text
	})
	handler := NewHandler(Options{Routes: routes})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.connections.Add(1)
		handler.ServeHTTP(w, r)
	}))
	e.LineClient, e.url = NewLineClient(NewSiblingClient(nil), line), server.URL
	t.Cleanup(server.Close)
	t.Cleanup(e.Close)
	return e
}

func (e *echoLine) echoes(t *testing.T, token, text string) {
	if got, err := e.Call(t.Context(), e.url, token, text); got != text || err != nil {
		t.Errorf("%q is answered with %q, %v", text, got, err)
	}
}

func TestCallsShareALineAndPassEachOther(t *testing.T) {
	e, answered := newEchoLine(t), make(chan struct{})
	go func() {
		defer close(answered)
		e.echoes(t, "first", "wait")
	}()
	<-e.waiting
	e.echoes(t, "first", "quick")
	close(e.release)
	<-answered
	if got := e.connections.Load(); got != 1 {
		t.Errorf("it took %d connections", got)
	}
}

func TestALineTakesNoCallOnceItsTokenIsOld(t *testing.T) {
	e := newEchoLine(t)
	e.echoes(t, "first", "a")
	e.token.Store("second")
	if _, err := e.Call(t.Context(), e.url, "first", "b"); !errors.As(err, new(NotSent)) {
		t.Errorf("with the old token: %v", err)
	}
	e.echoes(t, "second", "c")
}

func TestALineIsReplacedOnlyAfterALongSilence(t *testing.T) {
	for silence, want := range map[time.Duration]int32{0: 1, maxSilence: 2} {
		e := newEchoLine(t)
		e.echoes(t, "first", "a")
		e.conn.silentSince.Store(new(time.Now().Add(-silence)))
		ctx, giveUp := context.WithCancel(t.Context())
		go func() {
			<-e.waiting
			giveUp()
		}()
		if _, err := e.Call(ctx, e.url, "first", "wait"); err == nil || errors.As(err, new(NotSent)) {
			t.Errorf("a call that was sent and given up: %v", err)
		}
		e.echoes(t, "first", "next")
		close(e.release)
		if got := e.connections.Load(); got != want {
			t.Errorf("after %v it took %d connections", silence, got)
		}
	}
}
