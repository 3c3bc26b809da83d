package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/policy"
)

// versionTimeout is how long one broker may keep OldestRelease waiting.
const versionTimeout = 2 * time.Second

// ActiveBrokers lists their names, each of which is a host:port.
func (c *Client) ActiveBrokers(ctx context.Context) (addresses []string, err error) {
	body, _, err := c.ask(ctx, http.MethodGet, "/v2/brokers/"+url.PathEscape(c.cluster), nil)
	if err == nil {
		err = json.Unmarshal(body, &addresses)
	}
	if err != nil {
		return nil, fmt.Errorf("list the brokers of %s: %w", c.cluster, err)
	}
	return addresses, nil
}

// OldestRelease returns the lowest version among the active brokers, such as "3.0.7".
func (c *Client) OldestRelease(ctx context.Context) (string, error) {
	releases, err := c.releases(ctx)
	if err != nil {
		return "", err
	}
	return releases[0].String(), nil
}

// releases returns those of the active brokers, oldest first. The admin URL's
// answer stands in for a broker that cannot be asked.
func (c *Client) releases(ctx context.Context) ([]policy.Release, error) {
	brokers, err := c.ActiveBrokers(ctx)
	if err != nil {
		return nil, err
	}
	base, err := c.base(ctx)
	if err != nil {
		return nil, err
	}
	fallback, err := c.release(ctx, base)
	if err != nil {
		return nil, err
	}
	releases := slices.Repeat([]policy.Release{fallback}, len(brokers)+1)
	var group errgroup.Group
	group.SetLimit(16)
	for i, broker := range brokers {
		group.Go(func() error {
			bounded, cancel := context.WithTimeout(ctx, versionTimeout)
			defer cancel()
			if base, err := c.brokerURL(bounded, broker); err == nil {
				if own, err := c.release(bounded, base); err == nil {
					releases[i] = own
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(releases, policy.Release.Compare)
	return slices.Compact(releases), nil
}

func (c *Client) release(ctx context.Context, base string) (policy.Release, error) {
	body, _, err := c.send(ctx, http.MethodGet, base+"/admin/v2/brokers/version", nil)
	if err != nil {
		return policy.Release{}, err
	}
	return policy.ParseRelease(strings.TrimLeft(string(body), `"`))
}

// Health has a broker store a message and read it back.
func (c *Client) Health(ctx context.Context) ([]byte, error) {
	return c.call(ctx, http.MethodGet, "/v2/brokers/health?topicVersion=V2", nil)
}

// IsUnhealthy reports whether an error of Health is a verdict. A check that cannot store its message hangs.
func IsUnhealthy(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || refusedWith(err, http.StatusInternalServerError, "")
}
