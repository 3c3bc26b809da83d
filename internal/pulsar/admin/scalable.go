package admin

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// scalable is the domain of Pulsar 5's scalable topics, which no other listing
// shows. Their metadata is in the local store, so none of it replicates.
const scalable = "topic"

// ScalableTopic names one.
func ScalableTopic(namespace, name string) Topic { return Topic{scalable, namespace, name} }

// IsScalable reports whether the topic keeps its messages in segments.
func (t Topic) IsScalable() bool { return t.Domain == scalable }

// scalablePath escapes as little as it can, since most of these routes do not decode the name.
func (t Topic) scalablePath() string {
	return namespacePath("scalable", t.Namespace) + "/" + url.PathEscape(t.Name)
}

// ScalableTopics lists a namespace's scalable topics, even where it is not served.
func (c *Client) ScalableTopics(ctx context.Context, namespace string) ([]Topic, error) {
	if isLegacy(namespace) {
		return nil, nil
	}
	var listed []string
	err := c.get(ctx, namespacePath("scalable", namespace), &listed)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil, nil // the release has none, or they are turned off
	}
	slices.Sort(listed)
	topics := make([]Topic, len(listed))
	for i, full := range listed {
		name, ok := strings.CutPrefix(full, scalable+"://"+namespace+"/")
		if !ok {
			return nil, fmt.Errorf("the broker lists %s under the namespace %s", full, namespace)
		}
		topics[i] = ScalableTopic(namespace, name)
	}
	return topics, err
}

// Segment is one part of a scalable topic.
type Segment struct {
	Topic Topic
	ID    int64
	// Legacy says that it is a persistent topic or partition from before a conversion, and is listed as one too.
	Legacy bool
}

// Segments lists the segments of a namespace's scalable topics, and loads none.
func (c *Client) Segments(ctx context.Context, namespace string) ([]Segment, error) {
	topics, err := c.ScalableTopics(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var all []Segment
	for _, topic := range topics {
		segments, err := c.segmentsOf(ctx, topic)
		if err != nil {
			return nil, err
		}
		all = append(all, segments...)
	}
	return all, nil
}

// segmentsOf refuses where the namespace is not served. Loading a segment there
// would delete it, or stall for 30 s.
func (c *Client) segmentsOf(ctx context.Context, t Topic) ([]Segment, error) {
	served, err := c.ServesNamespace(ctx, t.Namespace)
	if err != nil {
		return nil, err
	}
	if !served {
		return nil, fmt.Errorf("%s cannot look into %s, since it does not serve the namespace", c.cluster, t)
	}
	var layout struct {
		Segments map[int64]struct{ Legacy bool }
	}
	if err := c.get(ctx, t.path(), &layout); err != nil {
		return nil, err
	}
	var segments []Segment
	for _, id := range slices.Sorted(maps.Keys(layout.Segments)) {
		segments = append(segments, Segment{t, id, layout.Segments[id].Legacy})
	}
	return segments, nil
}

// SegmentStats is what a segment holds. The sizes are in bytes.
type SegmentStats struct {
	StorageSize, OffloadedStorageSize, BacklogSize int64
	Producers                                      []struct{}
	// Subscriptions has those of readers too.
	Subscriptions map[string]struct {
		MsgBacklog, BacklogSize int64
		Consumers               []struct{}
	}
}

// SegmentStats loads a segment. The statistics of the whole topic will not do:
// they count a segment that fails to load as empty.
func (c *Client) SegmentStats(ctx context.Context, s Segment) (stats SegmentStats, err error) {
	err = c.get(ctx, s.Topic.path()+"/segments/"+strconv.FormatInt(s.ID, 10)+"/stats", &stats)
	if refusedWith(err, http.StatusNotFound, "Segment topic not found") {
		err = nil // the layout names it, but it has no storage
	}
	return stats, err
}

func (c *Client) scalableInUse(ctx context.Context, t Topic) (bool, error) {
	segments, err := c.segmentsOf(ctx, t)
	if err != nil {
		return false, err
	}
	for _, segment := range segments {
		stats, err := c.SegmentStats(ctx, segment)
		if err != nil {
			return false, err
		}
		stored := stats.StorageSize > 0 || stats.OffloadedStorageSize > 0
		if stored || len(stats.Producers) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(stats.Subscriptions)), IsSubscription) {
			return true, nil
		}
	}
	return false, nil
}

// readerName is what a client calls a reader's subscription. Nothing else in a
// segment's statistics says that it is not durable.
var readerName = regexp.MustCompile(`^reader-[0-9a-f]{10}$`)

// scalableSubscriptions adds up each durable subscription's backlog over the segments.
func (c *Client) scalableSubscriptions(ctx context.Context, t Topic) ([]Subscription, error) {
	segments, err := c.segmentsOf(ctx, t)
	if err != nil {
		return nil, err
	}
	backlogs := map[string]int64{}
	for _, segment := range segments {
		stats, err := c.SegmentStats(ctx, segment)
		if err != nil {
			return nil, err
		}
		for name, subscription := range stats.Subscriptions {
			if !IsSubscription(name) || readerName.MatchString(name) {
				continue
			}
			backlog := subscription.MsgBacklog
			if segment.Legacy {
				backlog = 0 // it counts for the persistent topic
			}
			backlogs[name] += backlog
		}
	}
	var all []Subscription
	for _, name := range slices.Sorted(maps.Keys(backlogs)) {
		all = append(all, Subscription{Name: name, Backlog: backlogs[name]})
	}
	return all, nil
}
