package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// versionTimeout is how long one broker may keep OldestRelease waiting.
const versionTimeout = 2 * time.Second

// brokers lists the host:port of each active broker's web service.
func (c *Client) brokers(ctx context.Context) (addresses []string, err error) {
	body, _, err := c.send(ctx, http.MethodGet, c.base+"/admin/v2/brokers/"+url.PathEscape(c.cluster), nil)
	if err == nil {
		err = json.Unmarshal(body, &addresses)
	}
	if err != nil {
		return nil, fmt.Errorf("list the brokers of %s: %w", c.cluster, err)
	}
	return addresses, nil
}

// OldestRelease returns the lowest version among the active brokers, such as
// "3.0.7". The admin URL's answer stands in for a broker that cannot be asked.
func (c *Client) OldestRelease(ctx context.Context) (string, error) {
	brokers, err := c.brokers(ctx)
	if err != nil {
		return "", err
	}
	fallback, err := c.release(ctx, c.base)
	if err != nil {
		return "", err
	}
	releases := slices.Repeat([]release{fallback}, len(brokers)+1)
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
		return "", err
	}
	oldest := slices.MinFunc(releases, func(a, b release) int { return slices.Compare(a[:], b[:]) })
	return fmt.Sprintf("%d.%d.%d", oldest[0], oldest[1], oldest[2]), nil
}

type release [3]int

// release drops any suffix of the version, such as a vendor's.
func (c *Client) release(ctx context.Context, base string) (r release, err error) {
	body, _, err := c.send(ctx, http.MethodGet, base+"/admin/v2/brokers/version", nil)
	if err != nil {
		return r, err
	}
	if _, err := fmt.Sscanf(strings.TrimLeft(string(body), `"`), "%d.%d.%d", &r[0], &r[1], &r[2]); err != nil {
		return r, fmt.Errorf("%.40q is not a Pulsar version", body)
	}
	return r, nil
}
