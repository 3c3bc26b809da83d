package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"geosync/configs"
	"geosync/internal/secret"
	"geosync/internal/status"
)

const (
	statusPath   = "/v1/status"
	maxBodyBytes = 4 << 20
)

// Client calls sidecars. It is safe for concurrent use.
type Client struct {
	Token string // or empty
	// CertFile and KeyFile are shown to sidecars that ask for a certificate.
	CertFile, KeyFile string
	CAFile            string        // verifies the sidecars that no file names
	Timeout           time.Duration // of each Call, or zero
	// Proof, if set, returns the secret of the cluster behind an API URL, or "". A fresh one is asked for after a refusal.
	Proof func(ctx context.Context, api string, fresh bool) (string, error)
	http  *retryablehttp.Client
}

// NewClient returns a client whose calls last as long as their contexts allow.
// It honours HTTP_PROXY and NO_PROXY, and never uses a proxy for loopback. It
// verifies a sidecar by its cluster's caFile in cfg, or else by the system's authorities.
func NewClient(cfg func() *configs.Config) *Client {
	client := retryablehttp.NewClient()
	c := &Client{http: client}
	client.HTTPClient.Transport = secret.NewTransport(client.HTTPClient.Transport.(*http.Transport), func(api string) secret.TLS {
		files := secret.Trust(serverAt(cfg, api))
		if files.CAFile == "" && c.CAFile != "" {
			files = secret.TLS{Key: "GEOSYNC_CA_FILE", CAFile: c.CAFile}
		}
		files.CertFile, files.KeyFile = c.CertFile, c.KeyFile
		return files
	})
	client.Logger = nil
	client.RetryMax = 2
	// A fixed wait, because a proxy's Retry-After would use up the caller's time.
	client.Backoff = func(time.Duration, time.Duration, int, *http.Response) time.Duration {
		return 50 * time.Millisecond
	}
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	// A sidecar never redirects, so whatever does is not the one in the file.
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c
}

// NewSiblingClient returns a client of the sidecars that serve with these TLS files.
// It uses no proxy, since they are in the caller's own cluster.
func NewSiblingClient(server *secret.TLS) *Client {
	c := NewClient(nil)
	direct := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 20 * time.Second, TLSHandshakeTimeout: statusTimeout}
	c.http.HTTPClient.Transport = secret.NewTransport(direct, func(string) secret.TLS { return secret.Trust(server) })
	return c
}

func serverAt(cfg func() *configs.Config, api string) *secret.TLS {
	if cfg != nil {
		for _, cluster := range cfg().Clusters {
			if slices.ContainsFunc(cluster.APIs, func(url string) bool { return strings.HasPrefix(url+"/", api+"/") }) {
				return cluster.Security.API
			}
		}
	}
	return nil
}

// sign shows no token to an open route, unless a relay may want one on the way.
func (c *Client) sign(request *http.Request, isOpen bool) {
	if c.Token != "" && (!isOpen || strings.Contains(request.URL.Path, configs.RelayPath+"/")) {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
}

// DoOpen is Do for an open route, which may lie behind a relay.
func (c *Client) DoOpen(request *http.Request) (*http.Response, error) {
	c.sign(request, true)
	return c.Do(request)
}

// Do sends a request once, with no token, and follows no redirect.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	return c.http.HTTPClient.Do(request)
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.HTTPClient.CloseIdleConnections() }

// Status asks the sidecar at an API URL about itself. An error leaves naming
// the URL to the caller.
func (c *Client) Status(ctx context.Context, api string) (status.Sidecar, error) {
	body, err := c.get(ctx, api+statusPath)
	if err != nil {
		return status.Sidecar{}, plain(err)
	}
	var s status.Sidecar
	if json.Unmarshal(body, &s) != nil || s.Cluster == "" || s.Role == "" {
		return status.Sidecar{}, errors.New("the answer is not a sidecar's status")
	}
	return s, nil
}

func (c *Client) get(ctx context.Context, target string) ([]byte, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	c.sign(request.Request, false)
	response, err := c.http.Do(request)
	if response != nil {
		// The passthrough handler can return both a response and an error.
		defer response.Body.Close()
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(reasonOf(response, fmt.Sprintf("the answer is HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if len(body) > maxBodyBytes {
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxBodyBytes>>20)
	}
	return body, err
}
