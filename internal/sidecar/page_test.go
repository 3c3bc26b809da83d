package sidecar

import (
	"net/http"
	"strings"
	"testing"
)

func TestThePageNeedsNoStoreAndSignsInByToken(t *testing.T) {
	s := startSecured(t)
	client := s.client(t)
	if code, body := s.do(t, client, "GET /", "", ""); code != http.StatusOK || !strings.Contains(string(body), "east has no leader") {
		t.Errorf("the page is %d %s", code, body)
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, "wrong": http.StatusUnauthorized, "reader": http.StatusSeeOther} {
		if code, _ := s.do(t, client, "GET /?sign-in", token, ""); code != want {
			t.Errorf("signing in with %q gives %d, want %d", token, code, want)
		}
	}
	if code, _ := s.do(t, client, "GET /nothing", "", ""); code != http.StatusNotFound {
		t.Errorf("an unknown path gives %d", code)
	}
}

func TestAViewersTokenNeverLeavesTLS(t *testing.T) {
	const secure, plain = "https://a:1", "http://b:1"
	if !weakens(secure, plain) || weakens(secure, secure) || weakens(plain, plain) || weakens(plain, secure) {
		t.Error("only a step from https to http must drop the token")
	}
}
