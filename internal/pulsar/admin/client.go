// Package admin asks one cluster's brokers what geosync needs to know, and
// looks after the log topic, through Pulsar's REST API.
package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"geosync/internal/pulsar/auth"
)

const (
	maxBodyBytes   = 64 << 20 // a list of half a million topics
	maxReasonBytes = 300
	maxRedirects   = 5
	requestTimeout = 30 * time.Second
)

// ErrOtherCluster means that a broker redirected a request to an address that
// is not one of this cluster's brokers. The redirect was not followed.
var ErrOtherCluster = errors.New("redirected out of the cluster")

// Client talks to one cluster. Its methods may run side by side.
type Client struct {
	cluster       string
	hosts         hosts
	direct        choice                        // among the brokers' own addresses
	date          atomic.Pointer[time.Time]     // of the latest answer
	prefix        atomic.Pointer[string]        // the brokers' replicatorPrefix
	history       atomic.Pointer[time.Duration] // nil for DefaultHistory
	encrypts      atomic.Bool                   // as the last Describe found
	addresses     addresses
	reads, writes *retryablehttp.Client
	credentials   *auth.Credentials
	listings      listings
	grants        grants
	cursorLocks   sync.Map // by topic, a channel that closes with its lock
}

// New returns a client with no credentials.
func New(adminURL, cluster string, logger *slog.Logger) *Client {
	return NewWith(adminURL, auth.New(cluster, auth.Settings{}), logger)
}

// NewWith returns a client for the cluster that answers at adminURL. It does not connect.
func NewWith(adminURL string, credentials *auth.Credentials, logger *slog.Logger) *Client {
	pooled := retryablehttp.NewClient().HTTPClient.Transport.(*http.Transport)
	return NewOver(secure(pooled, credentials), adminURL, credentials, logger)
}

// NewOver is NewWith over the caller's transport, to which it leaves TLS.
func NewOver(transport http.RoundTripper, adminURL string, credentials *auth.Credentials, logger *slog.Logger) *Client {
	logger = cmp.Or(logger, slog.New(slog.DiscardHandler))
	shared := &http.Client{Transport: transport, Timeout: requestTimeout}
	shared.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	retrying := func(again func(*http.Response, error) bool) *retryablehttp.Client {
		return &retryablehttp.Client{
			HTTPClient: shared, ErrorHandler: retryablehttp.PassthroughErrorHandler,
			RetryMax: 2, RetryWaitMin: 50 * time.Millisecond, RetryWaitMax: 200 * time.Millisecond,
			Backoff: pause,
			CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
				return ctx.Err() == nil && again(response, err), nil
			},
			RequestLogHook: func(_ retryablehttp.Logger, request *http.Request, retry int) {
				logger.Debug("admin request", "method", request.Method, "url", request.URL.Redacted(), "retry", retry)
			},
		}
	}
	return &Client{
		hosts: hosts{urls: splitURL(adminURL)}, cluster: credentials.Cluster(), credentials: credentials,
		reads: retrying(func(response *http.Response, err error) bool {
			return err != nil || isThrottled(response) ||
				response.StatusCode >= http.StatusBadGateway && response.StatusCode <= http.StatusGatewayTimeout
		}),
		// A write is sent again only if it cannot have been carried out.
		writes: retrying(func(response *http.Response, err error) bool { return isUnsent(err) || isThrottled(response) }),
	}
}

func isUnsent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func isThrottled(response *http.Response) bool {
	return response != nil && response.StatusCode == http.StatusTooManyRequests
}

// pause ignores Retry-After, which has no bound. A broker's limit on requests is by the second.
func pause(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
	if isThrottled(response) {
		shortest, longest = time.Second/2, time.Second
	}
	return retryablehttp.LinearJitterBackoff(shortest, longest, attempt, response)
}

// Cluster returns the cluster's name.
func (c *Client) Cluster() string { return c.cluster }

// get decodes the JSON at a path under /admin.
func (c *Client) get(ctx context.Context, path string, into any) error {
	body, err := c.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("GET /admin%s: %w", path, err)
	}
	return nil
}

// create takes what exists as created.
func (c *Client) create(ctx context.Context, path string, document any) error {
	_, err := c.call(ctx, http.MethodPut, path, document)
	if refusedWith(err, http.StatusConflict, "") {
		return nil
	}
	return err
}

// call follows redirects, but only within the cluster: brokers also redirect
// to other clusters, where the same request would act on another's data, and
// hand it the credentials.
func (c *Client) call(ctx context.Context, method, path string, document any) ([]byte, error) {
	body, next, err := c.askFirst(ctx, method, path, document)
	for redirects := 0; next != nil; redirects++ {
		if redirects == maxRedirects-1 {
			return nil, fmt.Errorf("%s /admin%s: more than %d redirects", method, path, maxRedirects)
		}
		var own bool
		own, err = c.isOwn(ctx, next)
		if err != nil {
			return nil, err
		}
		if !own {
			return nil, fmt.Errorf("%s /admin%s: %w: %s is no active broker of %s", method, path, ErrOtherCluster, next.Host, c.cluster)
		}
		body, next, err = c.send(ctx, method, next.String(), document)
	}
	return body, err
}

// send makes one request. A redirect gives both its target and an Error.
func (c *Client) send(ctx context.Context, method, target string, document any) (body []byte, redirect *url.URL, err error) {
	defer func() { err = c.explain(err) }()
	var payload any // and not an empty slice, which net/http would probe
	if document != nil {
		payload, err = json.Marshal(document)
		if err != nil {
			return nil, nil, err
		}
	}
	ctx, hangUp := withHangUp(ctx)
	request, err := retryablehttp.NewRequestWithContext(ctx, method, target, payload)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	token, err := c.sign(request.Request)
	if err != nil {
		return nil, nil, err
	}
	client := c.writes
	if method == http.MethodGet {
		client = c.reads
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.date.Store(&date)
	}
	if isErrorPage(response) {
		hangUp() // Pulsar 5.0 fails or never answers the next request on that connection
		return nil, nil, &Error{method, request.URL.Path, response.StatusCode, ""}
	}
	body, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if len(body) > maxBodyBytes {
		err = fmt.Errorf("the answer is longer than %d bytes", maxBodyBytes)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s %s: %w", method, request.URL.Path, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return body, nil, nil
	}
	if response.StatusCode == http.StatusTemporaryRedirect {
		redirect, _ = response.Location()
	}
	var refusal struct{ Reason string }
	_ = json.Unmarshal(body, &refusal)
	reason := strings.Join(strings.Fields(auth.Redact(refusal.Reason, token)), " ") // may be a whole stack trace
	return nil, redirect, &Error{method, request.URL.Path, response.StatusCode, reason[:min(len(reason), maxReasonBytes)]}
}
