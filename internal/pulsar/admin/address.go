package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// brokerURL returns the web service of an active broker, in the admin URL's scheme.
// Pulsar lists a broker by its plain port if it has one, so its TLS port must be found out.
func (c *Client) brokerURL(ctx context.Context, broker string) (string, error) {
	if !strings.HasPrefix(c.base, "https:") {
		return "http://" + broker, nil
	}
	// Any other broker redirects a question about this one to it.
	_, redirect, err := c.send(ctx, http.MethodGet,
		c.base+"/admin/v2/brokers/"+url.PathEscape(c.cluster)+"/"+url.PathEscape(broker)+"/ownedNamespaces", nil)
	if redirect != nil && redirect.Scheme == "https" {
		return "https://" + redirect.Host, nil
	} else if err != nil && !errors.As(err, new(*Error)) {
		return "", err
	}
	// The broker has answered itself, or through a proxy.
	body, _, err := c.send(ctx, http.MethodGet, c.base+"/admin/v2/brokers/configuration/runtime", nil)
	if err != nil {
		return "", err
	}
	var settings struct{ WebServicePortTLS string } // as Java prints an Optional
	_ = json.Unmarshal(body, &settings)
	host, _, _ := net.SplitHostPort(broker)
	if port := strings.TrimFunc(settings.WebServicePortTLS, func(r rune) bool { return r < '0' || r > '9' }); port != "" {
		broker = net.JoinHostPort(host, port)
	}
	return "https://" + broker, nil
}

// isOwn reports whether a redirect leads to an active broker of this cluster.
// Only the admin URL is asked, so the credentials go nowhere else until then.
func (c *Client) isOwn(ctx context.Context, target *url.URL) (bool, error) {
	brokers, err := c.brokers(ctx)
	if err != nil || slices.Contains(brokers, target.Host) {
		return err == nil, err
	}
	for _, broker := range brokers {
		if host, _, _ := net.SplitHostPort(broker); host != target.Hostname() || target.Scheme != "https" {
			continue
		}
		if address, err := c.brokerURL(ctx, broker); err != nil || address == "https://"+target.Host {
			return err == nil, err
		}
	}
	return false, nil
}
