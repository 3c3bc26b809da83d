package topic

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
)

// Connect returns a new client of the log's cluster, for other topics. Each of
// its requests may take at least timeout. The caller closes it.
//
// The library retries a connection that is denied, and then gives no cause. So
// denied gets that at once, on another goroutine, perhaps several times.
func (l *Log) Connect(timeout time.Duration, denied func(error)) (pulsar.Client, error) {
	url, err := l.answeringURL(l.ctx)
	if err != nil {
		return nil, err
	}
	return l.newClient(l.patientOptions(url, timeout), func(string) {}, denied)
}

func (l *Log) patientOptions(url string, timeout time.Duration) pulsar.ClientOptions {
	timeout = max(timeout, requestTimeout)
	return l.clientOptions(url, timeout, timeout)
}

func (l *Log) clientOptions(url string, timeout, keepAlive time.Duration) pulsar.ClientOptions {
	return pulsar.ClientOptions{
		URL: url, ListenerName: l.options.ListenerName,
		ConnectionTimeout: timeout, OperationTimeout: timeout, KeepAliveInterval: keepAlive,
		MetricsRegisterer: l.metrics, Logger: log.DefaultNopLogger(),
	}
}

func (l *Log) newClient(options pulsar.ClientOptions, overhear func(line string), denied func(error)) (_ pulsar.Client, err error) {
	credentials := l.options.Credentials
	// The library's own TLS options would check every broker against the URL's first host.
	options.TLSConfig, err = credentials.TLS()
	if err != nil {
		return nil, err
	}
	if credentials.HasToken() {
		// It is asked for each connection, and again when a broker finds the token expired.
		options.Authentication = pulsar.NewAuthenticationTokenFromSupplier(func() (string, error) { return credentials.Token(l.ctx) })
	} else if options.TLSConfig.GetClientCertificate != nil {
		// This only names the method, since TLSConfig has the certificate.
		options.Authentication = pulsar.NewAuthenticationFromTLSCertSupplier(func() (*tls.Certificate, error) { return nil, nil })
	}
	asked := noteRequests(options.TLSConfig)
	options.Logger = log.NewLoggerWithSlog(slog.New(libraryLog{next: l.options.Logger.Handler(), overhear: func(line string, cause error) {
		if err := l.denial(line, cause, asked.Load()); err != nil {
			denied(err)
		}
		overhear(line)
	}}))
	return pulsar.NewClient(options)
}

// noteRequests tells whether a broker has asked for a client certificate.
func noteRequests(configuration *tls.Config) *atomic.Bool {
	asked := new(atomic.Bool)
	own := configuration.GetClientCertificate
	configuration.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		asked.Store(true)
		if own == nil {
			return &tls.Certificate{}, nil
		}
		return own(request)
	}
	return asked
}

// denial finds in a line of the library's log why it got no connection, if that is for want of access.
func (l *Log) denial(line string, cause error, askedForCertificate bool) error {
	switch {
	case errors.Is(cause, auth.ErrDenied):
		return cause
	case secret.IsMistrust(cause):
		return l.options.Credentials.Mistrusted(cause)
	case askedForCertificate && line == "Failed to perform initial handshake" && !strings.Contains(fmt.Sprint(cause), "timeout"):
		// A broker sends no alert when it refuses a certificate.
		return l.options.Credentials.Mistrusted(errors.New("the broker hung up after it asked for a client certificate, which may be missing, expired or not trusted"))
	case strings.HasPrefix(line, "Failed to establish connection with broker") && strings.Contains(strings.ToLower(line), "authenticat"):
		return l.options.Credentials.Refused(errors.New("the broker does not accept the credential"))
	}
	return nil
}

// Explain names the setting behind a broker's refusal of a role. It returns any other error as it is.
func (l *Log) Explain(err error) error {
	if err != nil && !errors.Is(err, auth.ErrDenied) && strings.Contains(err.Error(), "AuthorizationError") {
		return l.options.Credentials.Refused(fmt.Errorf("the role lacks a permission (%w)", err))
	}
	return err
}

// libraryLog passes the library's lines on at debug level. It drops the
// library's own debug lines, which show payloads, and so secrets.
type libraryLog struct {
	next     slog.Handler
	overhear func(line string, cause error)
	cause    error
}

func (h libraryLog) Enabled(_ context.Context, level slog.Level) bool { return level > slog.LevelDebug }

func (h libraryLog) Handle(ctx context.Context, record slog.Record) error {
	h.overhear(record.Message, h.cause)
	record.Level = slog.LevelDebug
	if !h.next.Enabled(ctx, record.Level) {
		return nil
	}
	return h.next.Handle(ctx, record)
}

func (h libraryLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if cause, ok := attr.Value.Any().(error); ok {
			h.cause = cause
		}
	}
	h.next = h.next.WithAttrs(attrs)
	return h
}

func (h libraryLog) WithGroup(name string) slog.Handler {
	h.next = h.next.WithGroup(name)
	return h
}
