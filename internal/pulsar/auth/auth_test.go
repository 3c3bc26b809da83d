package auth

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"geosync/internal/pulsar/auth/issuertest"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

func TestATokenIsReadAnewAndNeverShown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	c := New("east", Settings{Token: secret.Source{Key: "token", File: file}})
	for _, step := range []struct{ content, want string }{{"", ""}, {"one\n", "one"}, {"two", "two"}, {"Bearer hush", ""}, {"hush\nhush", ""}} {
		secrettest.Write(t, file, step.content)
		token, err := c.Token(t.Context())
		if token != step.want || errors.Is(err, ErrDenied) != (step.want == "") {
			t.Errorf("%q gave %q, %v", step.content, token, err)
		}
		if err != nil && (strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), "clusters.east.security.pulsar.token")) {
			t.Errorf("%q gave %v", step.content, err)
		}
	}
}

// age moves the token's times back, and waits for what the next use starts.
func age(t *testing.T, c *Credentials, by time.Duration) (string, error) {
	i := c.issuer
	i.mu.Lock()
	i.renewAt, i.expires, i.fetched = i.renewAt.Add(-by), i.expires.Add(-by), i.fetched.Add(-by)
	i.mu.Unlock()
	_, _ = c.Token(t.Context())
	i.mu.Lock()
	done := i.fetching
	i.mu.Unlock()
	if done != nil {
		<-done
	}
	return c.Token(t.Context())
}

func TestOAuth2(t *testing.T) {
	files := secrettest.NewAuthority(t).Issue(t, "issuer")
	server := issuertest.Start(t, files, time.Hour, rand.Text)
	settings := Settings{TLS: files, OAuth2: &server.Settings}
	var cache Cache
	last := ""
	for _, step := range []struct {
		name    string
		prepare func()
		by      time.Duration
		want    string // new, same, or a part of the error
	}{
		{"the first use", func() {}, 0, "new"},
		{"before half of its life", func() {}, 29 * time.Minute, "same"},
		{"after that", func() {}, 2 * time.Minute, "new"},
		{"a broker refuses it", func() { _ = cache.Of("east", settings).Refused(errors.New("401")) }, doubtPause, "new"},
		{"the issuer refuses, and it lasts", func() { server.Secret.Store("second-secret") }, 40 * time.Minute, "same"},
		{"it has expired", func() {}, time.Hour, `HTTP 401: "invalid_client got [redacted]"; check clusters.east.security.pulsar.oauth2`},
		{"the secret rotates", func() { secrettest.Write(t, server.Settings.ClientSecret.File, "second-secret") }, fetchPause, "new"},
	} {
		step.prepare()
		token, err := age(t, cache.Of("east", settings), step.by)
		got := map[bool]string{true: "same", false: "new"}[token == last]
		last = token
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, step.want) {
			t.Fatalf("%s: got %s", step.name, got)
		}
	}
	settings.TLS = nil
	if _, err := cache.Of("east", settings).Token(t.Context()); !errors.Is(err, ErrDenied) || !secret.IsMistrust(err) {
		t.Errorf("an issuer that is not trusted: %v", err)
	}
}

func TestOAuth2ByCertificateBehindARedirect(t *testing.T) {
	authority := secrettest.NewAuthority(t)
	routes := http.NewServeMux()
	routes.Handle("GET /metadata", http.RedirectHandler("/moved", http.StatusFound))
	routes.HandleFunc("GET /moved", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"token_endpoint": "https://%s/token"}`, r.Host)
	})
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "%s-%s"}`, r.FormValue("client_id"), r.TLS.PeerCertificates[0].Subject.CommonName)
	})
	server := httptest.NewUnstartedServer(routes)
	var err error
	server.TLS, err = authority.Issue(t, "issuer").Server(tls.RequireAndVerifyClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	defer server.Close()
	grant := secret.OAuth2{IssuerURL: server.URL, ClientID: "geosync", MetadataPath: "/metadata", TLS: authority.Issue(t, "client")}
	if token, err := New("east", Settings{OAuth2: &grant}).Token(t.Context()); token != "geosync-client" {
		t.Errorf("got %q, %v", token, err)
	}
}
