package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"geosync/internal/secret"
)

const (
	// fetchTimeout is what Pulsar's own clients allow.
	fetchTimeout = 40 * time.Second
	// fetchPause keeps a caller that retries from loading the issuer.
	fetchPause = 2 * time.Second
	// doubtPause is longer, since a broker may refuse every token, and issuers ration them.
	doubtPause = time.Minute
	// assumedLifetime is for a token whose issuer names none.
	assumedLifetime   = 10 * time.Minute
	maxDiscoveryBytes = 1 << 20
	maxRedirects      = 5
)

// issuer gets tokens by the client credentials grant. It renews one at half of
// its life, behind its callers, so a short outage of the issuer goes unnoticed.
type issuer struct {
	settings secret.OAuth2
	caFile   string // trusted beside the system's roots
	// grant is kept, since it remembers how the issuer takes a secret. One fetch at a time uses it.
	grant clientcredentials.Config

	mu               sync.Mutex
	current          string
	renewAt, expires time.Time
	failure          error // of the last fetch
	fetched          time.Time
	fetching         chan struct{} // closes when the fetch under way ends
}

func (i *issuer) token(ctx context.Context) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.fetching == nil && !time.Now().Before(i.renewAt) && time.Since(i.fetched) >= fetchPause {
		i.fetching = make(chan struct{})
		go i.renew()
	}
	if done := i.fetching; done != nil && !time.Now().Before(i.expires) {
		i.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		i.mu.Lock()
	}
	if time.Now().Before(i.expires) {
		return i.current, nil
	}
	return "", fmt.Errorf("no token from %s: %w",
		i.settings.IssuerURL, cmp.Or(i.failure, ctx.Err(), errors.New("its token expires at once")))
}

// doubt has the token renewed soon: the issuer's key may have been replaced.
func (i *issuer) doubt() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if soon := i.fetched.Add(doubtPause); soon.Before(i.renewAt) {
		i.renewAt = soon
	}
}

func (i *issuer) renew() {
	token, err := i.fetch()
	i.mu.Lock()
	defer i.mu.Unlock()
	i.failure = err
	i.fetched = time.Now()
	if err == nil {
		i.current = token.AccessToken
		i.expires = cmp.Or(token.Expiry, i.fetched.Add(assumedLifetime))
		i.renewAt = i.fetched.Add(i.expires.Sub(i.fetched) / 2)
	}
	close(i.fetching)
	i.fetching = nil
}

func (i *issuer) fetch() (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	clientSecret, err := i.settings.ClientSecret.Read()
	if err != nil && (i.settings.ClientSecret.IsSet() || i.settings.TLS == nil) {
		return nil, err
	}
	client, err := i.client()
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	grant := &i.grant
	grant.ClientID = i.settings.ClientID
	grant.ClientSecret = clientSecret
	grant.Scopes = strings.Fields(i.settings.Scope)
	if clientSecret == "" {
		grant.AuthStyle = oauth2.AuthStyleInParams
	}
	if i.settings.Audience != "" {
		grant.EndpointParams = url.Values{"audience": {i.settings.Audience}}
	}
	grant.TokenURL, err = i.discover(ctx, client)
	if err != nil {
		return nil, err
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its own text can hold the whole body
		reason := cmp.Or(strings.TrimSpace(refusal.ErrorCode+" "+refusal.ErrorDescription), http.StatusText(refusal.Response.StatusCode))
		return nil, fmt.Errorf("HTTP %d: %.200q", refusal.Response.StatusCode, Redact(Redact(reason, clientSecret), url.QueryEscape(clientSecret)))
	}
	return token, err
}

// followDiscovery lets no redirect take the secret along, or drop TLS.
func followDiscovery(next *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet || len(via) > maxRedirects || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

func (i *issuer) client() (*http.Client, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	own := cmp.Or(i.settings.TLS, &secret.TLS{})
	if caFile := cmp.Or(own.CAFile, i.caFile); caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM(pem)
	}
	configuration := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	if own.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(own.CertFile, own.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", own.Key, err)
		}
		configuration.Certificates = []tls.Certificate{certificate}
	}
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: configuration}, CheckRedirect: followDiscovery,
	}, nil
}

// discover finds the token endpoint as Pulsar's own clients do.
func (i *issuer) discover(ctx context.Context, client *http.Client) (string, error) {
	path := cmp.Or(i.settings.MetadataPath, "/.well-known/openid-configuration")
	address := strings.TrimRight(i.settings.IssuerURL, "/") + "/" + strings.TrimLeft(path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var found struct {
		Endpoint string `json:"token_endpoint"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxDiscoveryBytes)).Decode(&found)
	switch {
	case response.StatusCode != http.StatusOK || found.Endpoint == "":
		return "", fmt.Errorf("%s names no token_endpoint (HTTP %d)", address, response.StatusCode)
	case request.URL.Scheme == "https" && !strings.HasPrefix(found.Endpoint, "https://"):
		return "", fmt.Errorf("its token_endpoint %.200q has no TLS", found.Endpoint)
	}
	return found.Endpoint, nil
}
