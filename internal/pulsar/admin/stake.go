package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"geosync/policy"
)

const (
	persistent    = "persistent"
	nonPersistent = "non-persistent"
)

// AtStake reports whether a topic under a namespace or partitioned topic,
// system topics aside, holds messages, a subscription or a producer in this
// cluster. An error means unknown.
func (c *Client) AtStake(ctx context.Context, key policy.Key) (bool, error) {
	// A yes is worth having even after a question has failed.
	topics, err := c.Topics(ctx, key)
	unknown := map[Topic]error{}
	for _, topic := range topics {
		if topic.IsSystem() {
			continue
		}
		used, err := c.InUse(ctx, topic)
		if used {
			return true, nil
		}
		// Only a refusal is about one topic; anything else would repeat for each.
		if refusal := new(*Error); errors.As(err, refusal) {
			unknown[topic] = err
		} else if err != nil {
			return false, err
		}
	}
	if err != nil || len(unknown) == 0 {
		return false, err
	}
	// A topic that was deleted since the listing holds nothing.
	topics, err = c.Topics(ctx, key)
	for _, topic := range topics {
		err = cmp.Or(err, unknown[topic])
	}
	return false, err
}

func isLegacy(namespace string) bool { return strings.Count(namespace, "/") == 2 }

func namespacePath(domain, namespace string) string {
	path := (&url.URL{Path: "/" + domain + "/" + namespace}).EscapedPath()
	if isLegacy(namespace) {
		return path
	}
	return "/v2" + path
}

// topics returns the short names of a namespace's topics and partitions. Unlike
// the namespace's own list, these answer where the namespace is not served.
func (c *Client) topics(ctx context.Context, domain, namespace string) ([]string, error) {
	var listed, names []string
	err := c.get(ctx, namespacePath(domain, namespace)+"?includeSystemTopic=true", &listed)
	switch {
	case refusedWith(err, http.StatusNotFound, "Namespace"):
		return nil, nil
	case refusedWith(err, http.StatusNotFound, "") && isLegacy(namespace):
		// Newer brokers have no legacy namespaces, nor their routes. Make sure that a broker answered.
		_, err := c.ActiveBrokers(ctx)
		return nil, err
	case domain == nonPersistent && notServed(err):
		return nil, nil // such topics exist only while they are served
	case err != nil:
		return nil, err
	}
	for _, topic := range listed {
		if strings.HasPrefix(topic, domain+"://") {
			name, ok := strings.CutPrefix(topic, domain+"://"+namespace+"/")
			if !ok {
				return nil, fmt.Errorf("the broker lists %s under the namespace %s", topic, namespace)
			}
			names = append(names, name)
		}
	}
	return names, nil
}

func notServed(err error) bool {
	return errors.Is(err, ErrOtherCluster) ||
		refusedWith(err, http.StatusPreconditionFailed, "missing local cluster name") ||
		refusedWith(err, http.StatusPreconditionFailed, "does not have any clusters")
}

// InUse reports whether a topic holds messages, a subscription or a producer.
// It looks at stored metadata first. Statistics load a topic, and a loaded
// topic is trimmed, or deleted as inactive, so they are asked only of one
// that seems to hold nothing. A 404 is no answer: every topic of a namespace
// that is marked as deleted gives one.
func (c *Client) InUse(ctx context.Context, t Topic) (bool, error) {
	if t.IsScalable() {
		return c.scalableInUse(ctx, t)
	}
	topic := t.path()
	if t.Domain == persistent {
		stored, err := c.stored(ctx, t)
		if err != nil {
			return false, err
		}
		for name, cursor := range stored.Cursors {
			if IsSubscription(name) || cursor.isCompaction() {
				return true, nil
			}
		}
		for _, ledger := range stored.Ledgers {
			if ledger.Entries > 0 || ledger.IsOffloaded {
				return true, nil
			}
		}
		if len(stored.Ledgers) == 0 {
			return false, nil // never loaded
		}
		if offline, err := c.askBookies(ctx, t, stored); err == nil && offline.TotalMessages > 0 {
			return true, nil
		}
	}
	var live struct {
		StorageSize   int64
		Publishers    []struct{}
		Subscriptions map[string]struct{}
	}
	if err := c.get(ctx, topic+"/stats", &live); err != nil {
		return false, err
	}
	for name := range live.Subscriptions {
		if IsSubscription(name) {
			return true, nil
		}
	}
	return live.StorageSize > 0 || len(live.Publishers) > 0, nil
}

type contents struct{ TotalMessages, StorageSize int64 }

var errCursors = errors.New("the topic has cursors")

// askBookies counts a topic's last ledger too, which its metadata does not,
// and loads nothing. It must not be asked of a topic with any cursor: the
// broker then deadlocks for 60 s on a thread that other topics share.
func (c *Client) askBookies(ctx context.Context, t Topic, s stored) (found contents, err error) {
	if len(s.Cursors) > 0 {
		return found, errCursors
	}
	unlock, err := c.LockCursors(ctx, t)
	if err != nil {
		return found, err
	}
	defer unlock()
	if s, err = c.stored(ctx, t); err != nil {
		return found, err
	} else if len(s.Cursors) > 0 {
		return found, errCursors
	}
	err = c.get(ctx, t.path()+"/backlog", &found)
	return found, err
}

// LockCursors keeps askBookies from a topic and its partitions, around a call that may give them a cursor.
func (c *Client) LockCursors(ctx context.Context, t Topic) (unlock func(), err error) {
	for own := make(chan struct{}); ; {
		held, isHeld := c.cursorLocks.LoadOrStore(t.Whole(), own)
		if !isHeld {
			return func() {
				c.cursorLocks.Delete(t.Whole())
				close(own)
			}, nil
		}
		select {
		case <-held.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// IsSubscription tells a user's cursor from those that brokers keep for themselves.
func IsSubscription(cursor string) bool {
	return cursor != "__compaction" && cursor != "pulsar.dedup" && !strings.HasPrefix(cursor, replicatorMark)
}
