package admin

import (
	"context"
	"net/url"
	"sync"
	"time"

	"geosync/policy"
)

// listingLife lets a burst of new topics in a namespace share one listing.
const listingLife = 250 * time.Millisecond

// listings holds, for a moment, a function per namespace that gives its topics.
type listings struct{ sync.Map }

// HasPlainTopic reports whether a persistent topic with no partitions has the
// name of this partitioned one. The partitions would hide its messages.
func (c *Client) HasPlainTopic(ctx context.Context, key policy.Key) (bool, error) {
	name, err := url.QueryUnescape(key.Topic)
	if err != nil || key.Domain != persistent {
		return false, nil
	}
	list, _ := c.listings.LoadOrStore(key.Namespace, sync.OnceValues(func() (map[string]bool, error) {
		defer time.AfterFunc(listingLife, func() { c.listings.Delete(key.Namespace) })
		names, err := c.topics(ctx, persistent, key.Namespace)
		set := make(map[string]bool, len(names))
		for _, name := range names {
			set[name] = true
		}
		return set, err
	}))
	names, err := list.(func() (map[string]bool, error))()
	return names[name], err
}
