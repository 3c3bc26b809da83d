package admin

import (
	"context"
	"errors"
	"net/url"

	"geosync/policy"
)

// maxWeighed bounds the topics that one Usage asks about.
const maxWeighed = 200

// Usage is what lies under a key in this cluster, system topics aside.
type Usage struct {
	Topics int `json:"topics"` // a partitioned topic counts once
	// Bytes is what the bookies hold. It is a lower bound where Partial is set.
	Bytes   int64 `json:"bytes"`
	Partial bool  `json:"partial"`
}

// Usage counts and weighs the persistent and scalable topics under a namespace,
// or the persistent ones of a partitioned topic's name. It loads only segments,
// and topics whose messages a cursor keeps.
func (c *Client) Usage(ctx context.Context, key policy.Key) (Usage, error) {
	var usage Usage
	only, err := url.QueryUnescape(key.Topic)
	if err != nil {
		return usage, err
	}
	topics, err := c.PersistentTopics(ctx, key.Namespace)
	if err == nil && only == "" {
		var more []Topic
		more, err = c.ScalableTopics(ctx, key.Namespace)
		topics = append(topics, more...)
	}
	counted := map[string]bool{}
	weighed := 0
	for _, topic := range topics {
		name := topic.Whole().Name // a topic that was converted to a scalable one keeps it
		if topic.IsSystem() || only != "" && name != only {
			continue
		}
		counted[name] = true
		weighed++
		if weighed > maxWeighed {
			usage.Partial = true
			continue
		}
		bytes, err := c.weigh(ctx, topic)
		usage.Bytes += bytes
		usage.Partial = usage.Partial || err != nil
	}
	usage.Topics = len(counted)
	return usage, err
}

func (c *Client) weigh(ctx context.Context, t Topic) (bytes int64, err error) {
	if t.IsScalable() {
		return c.weighSegments(ctx, t)
	}
	stored, err := c.stored(ctx, t)
	if err != nil || len(stored.Ledgers) == 0 {
		return 0, err
	}
	found, err := c.askBookies(ctx, t, stored)
	if errors.Is(err, errCursors) {
		err = c.get(ctx, t.path()+"/stats", &found)
	}
	return max(stored.closedBytes(), found.StorageSize), err
}

func (c *Client) weighSegments(ctx context.Context, t Topic) (bytes int64, err error) {
	segments, err := c.segmentsOf(ctx, t)
	for _, segment := range segments {
		if segment.Legacy {
			continue // it is weighed as a persistent topic
		}
		stats, err := c.SegmentStats(ctx, segment)
		if err != nil {
			return bytes, err
		}
		bytes += stats.StorageSize
	}
	return bytes, err
}
