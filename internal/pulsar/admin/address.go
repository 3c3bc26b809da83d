package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// addressLife is how long a broker's address is remembered.
	addressLife = time.Minute
	// redirectPatience is far more than a redirect takes. A health check that runs may take a minute.
	redirectPatience = 2 * time.Second
)

// addresses remembers the web service of each broker.
type addresses struct {
	mu    sync.Mutex
	since time.Time
	urls  map[string]string
}

func (a *addresses) get(broker string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) > addressLife {
		a.since, a.urls = time.Now(), map[string]string{}
	}
	return a.urls[broker]
}

func (a *addresses) set(broker, address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.urls[broker] = address
}

func (c *Client) scheme() string {
	if c.hosts.hasTLS() {
		return "https"
	}
	return "http"
}

// brokerURL returns the web service of an active broker, in the admin URL's scheme. Pulsar lists
// a broker under a name that has neither its TLS port nor the listener that it advertises.
func (c *Client) brokerURL(ctx context.Context, broker string) (string, error) {
	if known := c.addresses.get(broker); known != "" {
		return known, nil
	}
	body, _, err := c.ask(ctx, http.MethodGet, runtimePath, nil)
	if !isAnswer(err) {
		return "", err
	}
	var settings runtimeSettings
	_ = json.Unmarshal(body, &settings) // with none, the broker's name is the best guess
	address := settings.webAddress(broker, c.scheme())
	if broker != net.JoinHostPort(settings["advertisedAddress"], settings.port("webServicePort")) {
		address = cmp.Or(c.addressByRedirect(ctx, broker), address)
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	c.addresses.set(broker, c.scheme()+"://"+address)
	return c.scheme() + "://" + address, nil
}

// addressByRedirect returns "" if the broker answers itself, or through a proxy. The one other route
// that redirects so, ownedNamespaces, must never be called: it can deadlock a broker that is acquiring bundles.
func (c *Client) addressByRedirect(ctx context.Context, broker string) string {
	ctx, cancel := context.WithTimeout(ctx, redirectPatience)
	defer cancel()
	_, redirect, _ := c.ask(ctx, http.MethodGet, "/v2/brokers/health?brokerId="+url.QueryEscape(broker), nil)
	if redirect == nil || redirect.Scheme != c.scheme() {
		return ""
	}
	return redirect.Host
}

// port reads an Optional as Java prints it.
func (s runtimeSettings) port(name string) string {
	return strings.TrimFunc(s[name], func(r rune) bool { return r < '0' || r > '9' })
}

// webAddress takes a listener only from the broker's own settings, and a TLS port from any.
func (s runtimeSettings) webAddress(broker, scheme string) string {
	host, port, _ := net.SplitHostPort(broker)
	isOwn := cmp.Or(s["advertisedAddress"], host) == host && cmp.Or(s.port("webServicePort"), port) == port
	listeners := strings.Split(s["advertisedListeners"], ",")
	first, _, _ := strings.Cut(listeners[0], ":")
	internal := strings.TrimSpace(cmp.Or(s["internalListenerName"], first))
	for _, listener := range listeners {
		if address, ok := strings.CutPrefix(strings.TrimSpace(listener), internal+":"+scheme+"://"); ok && isOwn {
			return strings.TrimSuffix(address, "/")
		}
	}
	if scheme == "https" {
		return net.JoinHostPort(host, cmp.Or(s.port("webServicePortTls"), port))
	}
	return broker
}

// isOwn reports whether a redirect leads to an active broker of this cluster.
// Only the admin URL is asked, so the credentials go nowhere else until then.
func (c *Client) isOwn(ctx context.Context, target *url.URL) (bool, error) {
	brokers, err := c.ActiveBrokers(ctx)
	if err != nil || slices.Contains(brokers, target.Host) {
		return err == nil, err
	}
	for _, broker := range brokers {
		address, err := c.brokerURL(ctx, broker)
		if err != nil || address == target.Scheme+"://"+target.Host {
			return err == nil, err
		}
	}
	return false, nil
}

// tell sends a request to one broker, and follows no redirect.
func (c *Client) tell(ctx context.Context, broker, method, path string, document any) ([]byte, error) {
	base, err := c.brokerURL(ctx, broker)
	if err != nil {
		return nil, err
	}
	body, _, err := c.send(ctx, method, base+"/admin"+path, document)
	return body, err
}

// shown returns a document as a broker has cached it, or nil.
func (c *Client) shown(ctx context.Context, broker, path string) ([]byte, error) {
	body, err := c.tell(ctx, broker, http.MethodGet, path, nil)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil, nil
	}
	return body, err
}
