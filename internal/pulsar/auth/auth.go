// Package auth holds what geosync shows to one cluster's brokers, and
// names the setting at fault when that gets it no access.
package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"geosync/internal/secret"
)

// ErrDenied marks a failure of credentials, permissions or TLS. It says nothing
// of what the cluster holds, nor of how it serves others.
var ErrDenied = errors.New("no access to Pulsar")

// IsDenial reads an error that came from a sidecar as text.
func IsDenial(text string) bool { return strings.Contains(text, ErrDenied.Error()) }

// Credentials are for one cluster. They are read anew for each use, and are
// safe for concurrent use.
type Credentials struct {
	cluster  string
	settings Settings
	issuer   *issuer // nil without OAuth2
}

// New reads nothing yet. The zero settings give anonymous credentials.
func New(cluster string, settings Settings) *Credentials {
	c := &Credentials{cluster: cluster, settings: settings}
	if settings.OAuth2 != nil {
		c.issuer = &issuer{settings: *settings.OAuth2, caFile: cmp.Or(settings.TLS, &secret.TLS{}).CAFile}
	}
	return c
}

// Cache lets the users of a cluster share its credentials, and so its OAuth2 token.
type Cache struct{ known sync.Map }

// Of returns the same credentials for the same settings.
func (c *Cache) Of(cluster string, settings Settings) *Credentials {
	spelt, _ := json.Marshal(settings) // strings always encode
	credentials, _ := c.known.LoadOrStore(cluster+string(spelt), New(cluster, settings))
	return credentials.(*Credentials)
}

// Cluster names the cluster that they are for.
func (c *Credentials) Cluster() string { return c.cluster }

// HasToken reports whether a token or OAuth2 is set.
func (c *Credentials) HasToken() bool { return c.issuer != nil || c.settings.Token.IsSet() }

// TLSFiles is nil if no TLS setting is made.
func (c *Credentials) TLSFiles() *secret.TLS { return c.settings.TLS }

// Token returns the token to send now, or "" if there is to be none.
func (c *Credentials) Token(ctx context.Context) (token string, err error) {
	switch {
	case c.issuer != nil:
		token, err = c.issuer.token(ctx)
	case c.settings.Token.IsSet():
		token, err = c.settings.Token.Read()
	}
	if err == nil && strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		err = errors.New("the token holds a space, a line break or another character that none has")
	}
	if err != nil {
		return "", c.deny(err, c.proof())
	}
	return token, nil
}

// TLS returns the configuration for new connections. It names no server, so
// that each broker is checked against the name by which it is dialled.
func (c *Credentials) TLS() (*tls.Config, error) {
	if c.settings.TLS == nil {
		return &tls.Config{MinVersion: tls.VersionTLS12}, nil
	}
	configuration, err := c.settings.TLS.Client("")
	if err != nil {
		return nil, c.deny(err, ".tls")
	}
	return configuration, nil
}

// Mistrusted explains an error for which secret.IsMistrust holds.
func (c *Credentials) Mistrusted(cause error) error { return c.deny(cause, ".tls") }

// Refused explains a broker's refusal of the credentials or of their role.
func (c *Credentials) Refused(cause error) error {
	if c.issuer != nil {
		c.issuer.doubt()
	}
	if c.proof() == "" {
		return fmt.Errorf("%w: %w; no credential is set in clusters.%s.security.pulsar", ErrDenied, cause, c.cluster)
	}
	return c.deny(cause, c.proof()+" and the permissions of its role")
}

func (c *Credentials) deny(cause error, setting string) error {
	return fmt.Errorf("%w: %w; check clusters.%s.security.pulsar%s", ErrDenied, cause, c.cluster, setting)
}

// proof is the setting that says who geosync is.
func (c *Credentials) proof() string {
	switch {
	case c.issuer != nil:
		return ".oauth2"
	case c.settings.Token.IsSet():
		return ".token"
	case c.settings.TLS != nil && c.settings.TLS.CertFile != "":
		return ".tls.certFile"
	}
	return ""
}

// Redact takes a secret out of another party's text, which may quote it.
func Redact(text, secret string) string {
	if secret == "" {
		return text
	}
	return strings.ReplaceAll(text, secret, "[redacted]")
}
