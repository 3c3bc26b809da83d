package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Subscription is a durable one.
type Subscription struct {
	Name       string            `json:"name"`
	Replicated bool              `json:"replicated,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Backlog    int64             `json:"backlog,omitempty"`
	Made       time.Time         `json:"-"` // only in a stored state
}

// TopicState is a persistent topic or partition, or a scalable topic.
type TopicState struct {
	Name          string            `json:"name"`
	Properties    map[string]string `json:"properties,omitempty"`
	Subscriptions []Subscription    `json:"subscriptions,omitempty"`
	Terminated    bool              `json:"terminated,omitempty"`
	// Changed is its last load, rollover, trim or termination, and Changes counts those.
	Made, Changed time.Time `json:"-"`
	Changes       int64     `json:"-"`
	// Compacted says that it has messages that its size leaves out.
	Compacted bool `json:"-"`
	// Scalable says that it is a topic://, which cannot be migrated.
	Scalable bool `json:"scalable,omitempty"`
	// Shut says that it is not loaded, and that its namespace's mark keeps it so.
	Shut bool `json:"shut,omitempty"`
	// Replicates says that geo-replication has a cursor on it.
	Replicates bool `json:"replicates,omitempty"`
	// Unreplicated counts the entries that geo-replication has yet to send.
	Unreplicated int64 `json:"unreplicated,omitempty"`
}

// HasCursors reports whether a subscription or geo-replication may have a backlog on it.
func (t TopicState) HasCursors() bool { return len(t.Subscriptions) > 0 || t.Replicates }

// replicatedProperty marks the cursor of a replicated subscription.
const replicatedProperty = "pulsar.replicated.subscription"

// ErrNoTopic means that a topic has gone since it was listed.
var ErrNoTopic = errors.New("no such topic")

// Exists reports whether there is a plain topic or a partition of this name. It loads nothing.
func (c *Client) Exists(ctx context.Context, t Topic) (bool, error) {
	var metadata struct{ Partitions int }
	err := c.get(ctx, t.path()+"/partitions", &metadata)
	if isMissing(err) {
		return false, nil
	}
	return err == nil && metadata.Partitions == 0, err
}

// StoredState loads nothing, and so knows no backlog, and no properties of subscriptions.
func (c *Client) StoredState(ctx context.Context, t Topic) (TopicState, error) {
	stored, err := c.stored(ctx, t)
	if IsInternal(err) {
		if exists, unknown := c.Exists(ctx, t); unknown == nil && !exists {
			err = ErrNoTopic
		}
	} else if isMissing(err) || stored.Partitions != nil {
		err = ErrNoTopic
	}
	delete(stored.Properties, "migrated") // the broker's own note, which would migrate a copy too
	state := TopicState{Name: t.Name, Properties: stored.Properties, Terminated: stored.TerminatedPosition != nil}
	state.Made, _ = time.Parse(time.RFC3339, stored.CreationDate) // the zero time is as old as can be
	state.Changed, _ = time.Parse(time.RFC3339, stored.ModificationDate)
	state.Changes = stored.Version
	for _, cursor := range slices.Sorted(maps.Keys(stored.Cursors)) {
		state.Replicates = state.Replicates || strings.HasPrefix(cursor, replicatorMark)
		state.Compacted = state.Compacted || stored.Cursors[cursor].isCompaction()
		if IsSubscription(cursor) {
			name, _ := url.QueryUnescape(cursor)
			s := Subscription{Name: cmp.Or(name, cursor), Replicated: stored.Cursors[cursor].Properties[replicatedProperty] != nil}
			s.Made, _ = time.Parse(time.RFC3339, stored.Cursors[cursor].CreationDate)
			state.Subscriptions = append(state.Subscriptions, s)
		}
	}
	return state, err
}

// LiveState loads a topic if the broker will, and completes its stored state.
func (c *Client) LiveState(ctx context.Context, t Topic, state TopicState) (TopicState, error) {
	var live struct {
		Subscriptions map[string]struct {
			MsgBacklog              int64
			IsDurable, IsReplicated bool
			SubscriptionProperties  map[string]string
		}
		Replication map[string]struct{ ReplicationBacklog int64 }
	}
	err := c.get(ctx, t.path()+"/stats?getPreciseBacklog=true&subscriptionBacklogSize=false", &live)
	if isShut(err) {
		state.Shut = true
		return state, nil
	} else if refusedWith(err, http.StatusNotFound, "") {
		// Only the store may say that a backlog is gone.
		state, err = c.StoredState(ctx, t)
		state.Shut = true
		return state, err
	}
	state.Subscriptions = nil
	for _, name := range slices.Sorted(maps.Keys(live.Subscriptions)) {
		if s := live.Subscriptions[name]; s.IsDurable && IsSubscription(name) {
			state.Subscriptions = append(state.Subscriptions, Subscription{
				Name: name, Replicated: s.IsReplicated, Properties: s.SubscriptionProperties, Backlog: s.MsgBacklog,
			})
		}
	}
	for _, replicator := range live.Replication {
		state.Unreplicated += replicator.ReplicationBacklog
	}
	return state, err
}

// ScalableState loads a scalable topic's segments if the broker will, and counts its backlogs.
func (c *Client) ScalableState(ctx context.Context, t Topic) (TopicState, error) {
	subscriptions, err := c.scalableSubscriptions(ctx, t)
	state := TopicState{Name: t.Name, Scalable: true, Subscriptions: subscriptions}
	// Any refusal leaves it in the listing, with a backlog that is not known.
	if _, refused := errors.AsType[*Error](err); refused {
		state.Shut = true
		return state, nil
	}
	return state, err
}

// HoldsMessages reports whether a topic holds any, compacted or not. It may load it.
func (c *Client) HoldsMessages(ctx context.Context, t Topic) (bool, error) {
	var live struct {
		TotalSize       int64
		CompactedLedger Ledger
	}
	err := c.get(ctx, t.path()+"/internalStats", &live)
	return live.TotalSize > 0 || live.CompactedLedger.Entries > 0, err
}
