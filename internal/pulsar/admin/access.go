package admin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
)

const dialTimeout = 10 * time.Second

// Brokers also answer 403 to requests that no role may make.
var lacksPermission = regexp.MustCompile(`^$|^Unauthorized|Need to authenticate|super-user|Don't have`)

// secure has each new connection read the certificates again. A proxy would be
// handed the transport's fixed configuration instead, so none is used.
func secure(transport *http.Transport, credentials *auth.Credentials) {
	if !credentials.HasTLS() {
		return
	}
	transport.Proxy = nil
	transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		configuration, err := credentials.TLS()
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: configuration}).DialContext(ctx, network, address)
	}
}

// sign adds the token, if there is one, and returns it.
func (c *Client) sign(request *http.Request) (token string, err error) {
	if token, err = c.credentials.Token(request.Context()); token == "" {
		return "", err
	}
	if request.URL.Scheme != "https" && strings.HasPrefix(c.base, "https:") {
		return "", c.credentials.Mistrusted(fmt.Errorf("a broker redirects to %s, which has no TLS; give it a webServicePortTls", request.URL.Host))
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("X-Pulsar-Auth-Method-Name", "token") // or a broker may take the certificate's role
	return token, nil
}

// explain turns a failure for want of access into a pulsarauth.ErrDenied. That
// is never an *Error, so no caller takes it for an answer about one topic.
func (c *Client) explain(err error) error {
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, auth.ErrDenied):
		return err
	case !refused && secret.IsMistrust(err):
		return c.credentials.Mistrusted(err)
	case refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden && lacksPermission.MatchString(refusal.Reason)):
		c.reads.HTTPClient.CloseIdleConnections() // they may show a certificate that has been replaced
		return c.credentials.Refused(errors.New(refusal.Error()))
	}
	return err
}
