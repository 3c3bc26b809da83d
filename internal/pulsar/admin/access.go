package admin

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"time"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
)

const dialTimeout = 10 * time.Second

// Brokers also answer 403 to requests that no role may make.
var lacksPermission = regexp.MustCompile(`^$|^Unauthorized|Need to authenticate|super-user|Don't have`)

// secure has requests use the credentials' TLS files, if there are any. They then go by HTTP/1.1, and through no proxy.
func secure(transport *http.Transport, credentials *auth.Credentials) http.RoundTripper {
	files := credentials.TLSFiles()
	if files == nil {
		return transport
	}
	transport.Proxy = nil
	transport.ForceAttemptHTTP2 = false
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return secret.NewTransport(transport, func(string) secret.TLS { return *files })
}

// sign adds the token, if there is one, and returns it.
func (c *Client) sign(request *http.Request) (token string, err error) {
	token, err = c.credentials.Token(request.Context())
	if token == "" {
		return "", err
	}
	if request.URL.Scheme != "https" && c.hosts.hasTLS() {
		return "", c.credentials.Mistrusted(fmt.Errorf("a broker redirects to %s, which has no TLS; give it a webServicePortTls",
			request.URL.Host))
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("X-Pulsar-Auth-Method-Name", "token") // or a broker may take the certificate's role
	return token, nil
}

// explain turns a failure for want of access into an auth.ErrDenied. That
// is never an *Error, so no caller takes it for an answer about one topic.
func (c *Client) explain(err error) error {
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, auth.ErrDenied):
		return err
	case !refused && secret.IsMistrust(err), errors.As(err, new(secret.UnusableError)):
		return c.credentials.Mistrusted(err)
	case refused && (refusal.Status == http.StatusUnauthorized ||
		refusal.Status == http.StatusForbidden && lacksPermission.MatchString(refusal.Reason)):
		c.reads.HTTPClient.CloseIdleConnections() // they may show a certificate that has been replaced
		return c.credentials.Refused(errors.New(refusal.Error()))
	}
	return err
}
