package admin

import (
	"cmp"
	"context"
	"errors"

	"geosync/policy"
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
		if _, refused := errors.AsType[*Error](err); refused {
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

// InUse reports whether a topic holds messages, a subscription or a producer.
// It looks at stored metadata first. Statistics load a topic, and a loaded
// topic is trimmed, or deleted as inactive, so they are asked only of one
// that seems to hold nothing. A 404 is no answer: every topic of a namespace
// that is marked as deleted gives one.
func (c *Client) InUse(ctx context.Context, t Topic) (bool, error) {
	if t.IsScalable() {
		return c.scalableInUse(ctx, t)
	}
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
	if err := c.get(ctx, t.path()+"/stats", &live); err != nil {
		return false, err
	}
	for name := range live.Subscriptions {
		if IsSubscription(name) {
			return true, nil
		}
	}
	return live.StorageSize > 0 || len(live.Publishers) > 0, nil
}
