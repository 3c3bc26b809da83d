// Package issuertest is an OAuth2 issuer for tests.
package issuertest

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

// Issuer knows one client.
type Issuer struct {
	// Settings are the client's, with its secret in a file.
	Settings secret.OAuth2
	Secret   atomic.Value // the string that is accepted now
	Issued   atomic.Int64
}

// Start serves, with this certificate, the tokens that sign makes.
func Start(t testing.TB, files *secret.TLS, lifetime time.Duration, sign func() string) *Issuer {
	t.Helper()
	i := &Issuer{Settings: secret.OAuth2{
		Audience: "urn:pulsar", Scope: "read write", ClientID: "geosync",
		ClientSecret: secret.Source{Key: "clientSecret", File: filepath.Join(t.TempDir(), "client.secret")},
	}}
	i.Secret.Store("first-secret")
	secrettest.Write(t, i.Settings.ClientSecret.File, "first-secret")
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"token_endpoint": "https://" + r.Host + "/token"})
	})
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, given := r.FormValue("client_id"), r.FormValue("client_secret")
		if id != i.Settings.ClientID || given != i.Secret.Load() || r.FormValue("grant_type") != "client_credentials" ||
			r.FormValue("audience") != i.Settings.Audience || r.FormValue("scope") != i.Settings.Scope {
			w.WriteHeader(http.StatusUnauthorized) // it quotes the secret, which must get no further
			_ = json.NewEncoder(w).Encode(map[string]string{"error": "invalid_client", "error_description": "got " + given})
			return
		}
		i.Issued.Add(1)
		_ = json.NewEncoder(w).Encode(map[string]any{"access_token": sign(), "token_type": "Bearer", "expires_in": int(lifetime.Seconds())})
	})
	server := httptest.NewUnstartedServer(routes)
	var err error
	server.TLS, err = files.Server(tls.NoClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	i.Settings.IssuerURL = server.URL
	return i
}
