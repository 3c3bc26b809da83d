package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"geosync/internal/wait"
)

const (
	// choiceLife is how long after its last answer a host is used with no look at the others.
	choiceLife    = time.Second
	choiceTimeout = 10 * time.Second
	maxGreeted    = 3
)

// hosts is the admin URL, which may name several.
type hosts struct {
	urls []string // one for each host
	choice
}

// choice is the address that has answered last.
type choice struct {
	mu       sync.Mutex
	chosen   string
	answered time.Time
}

// splitURL turns http://a,b/path into a URL for each host.
func splitURL(adminURL string) (urls []string) {
	scheme, rest, _ := strings.Cut(adminURL, "://")
	list, path, _ := strings.Cut(rest, "/")
	for host := range strings.SplitSeq(list, ",") {
		urls = append(urls, strings.TrimRight(scheme+"://"+host+"/"+path, "/"))
	}
	return urls
}

func (h *hosts) hasTLS() bool { return strings.HasPrefix(h.urls[0], "https:") }

func (h *choice) recent() (base string, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.chosen, time.Since(h.answered) < choiceLife
}

func (h *choice) note(base string, answered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if answered {
		h.chosen, h.answered = base, time.Now()
	} else if base == h.chosen {
		h.answered = time.Time{}
	}
}

// base returns the admin URL of a host that answers.
func (c *Client) base(ctx context.Context) (string, error) {
	if len(c.hosts.urls) == 1 {
		return c.hosts.urls[0], nil
	}
	if base, ok := c.hosts.recent(); ok {
		return base, nil
	}
	ctx, cancel := context.WithTimeout(ctx, choiceTimeout)
	defer cancel()
	answering, err := wait.Answering(ctx, c.hosts.urls, func(ctx context.Context, base string) error {
		_, _, err := c.send(ctx, http.MethodGet, base+"/admin/v2/brokers/version", nil)
		return err
	})
	if err != nil {
		return "", err
	}
	return answering[0], nil
}

// ask is send to a path under /admin of the admin URL. It tries another host if the first fails, where that is safe.
func (c *Client) ask(ctx context.Context, method, path string, document any) (body []byte, redirect *url.URL, err error) {
	for range min(len(c.hosts.urls), 2) {
		var base string
		base, err = c.base(ctx)
		if err != nil {
			break
		}
		body, redirect, err = c.send(ctx, method, base+"/admin"+path, document)
		answered := isAnswer(err)
		c.hosts.note(base, answered)
		if answered || ctx.Err() != nil || method != http.MethodGet && !isUnsent(err) {
			break
		}
	}
	return body, redirect, err
}

// askFirst sends a delete only to a broker's own address. The admin URL may be a proxy, which would
// follow a redirect to another cluster by itself. Nothing in the log's namespace is ever redirected so.
func (c *Client) askFirst(ctx context.Context, method, path string, document any) ([]byte, *url.URL, error) {
	if method != http.MethodDelete || isInLogNamespace(path) {
		return c.ask(ctx, method, path, document)
	}
	base, err := c.ownAddress(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("a delete goes only to a broker's advertised web address, since a proxy could carry it to another cluster: %w", err)
	}
	body, redirect, err := c.send(ctx, method, base+"/admin"+path, document)
	c.direct.note(base, isAnswer(err))
	return body, redirect, err
}

func isInLogNamespace(path string) bool {
	return strings.HasPrefix(path, logNamespacePath+"/") || strings.HasPrefix(path, "/v2/"+persistent+"/"+logNamespace+"/")
}

// ownAddress returns that of a broker that answers there.
func (c *Client) ownAddress(ctx context.Context) (string, error) {
	if base, ok := c.direct.recent(); ok {
		return base, nil
	}
	brokers, err := c.ActiveBrokers(ctx)
	if err != nil {
		return "", err
	}
	err = errors.New("no broker is active")
	for some := range slices.Chunk(brokers, maxGreeted) {
		var answering []string
		answering, err = wait.Answering(ctx, some, c.greet)
		if err == nil {
			return c.brokerURL(ctx, answering[0])
		}
	}
	return "", err
}

// greet fails unless a broker answers at its own address.
func (c *Client) greet(ctx context.Context, broker string) error {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	_, err := c.tell(ctx, broker, http.MethodGet, "/v2/brokers/version", nil)
	return err
}
