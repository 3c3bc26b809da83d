package admin

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"geosync/internal/status"
	"geosync/policy"
)

const (
	// readingWithin is how lately a consumer must have acknowledged something to count as reading.
	readingWithin = 10 * time.Second
	// settledAfter is how long a consumer must have been connected to count as staying.
	settledAfter = time.Minute
)

const backlogStats = "/stats?getPreciseBacklog=true&getEarliestTimeInBacklog=true&subscriptionBacklogSize=true"

type topicStats struct {
	StorageSize, BacklogSize         int64
	MsgThroughputIn                  float64
	EarliestMsgPublishTimeInBacklogs int64
	Publishers                       []struct{}
	Subscriptions                    map[string]subscriptionStats
	Replication                      map[string]struct {
		ReplicationBacklog int64
		Connected          bool
		MsgThroughputOut   float64
	}
}

type subscriptionStats struct {
	MsgBacklog, BacklogSize, MsgDelayed       int64
	EarliestMsgPublishTimeInBacklog           int64
	LastAckedTimestamp, LastConsumedTimestamp int64
	IsDurable, IsReplicated                   bool
	Consumers                                 []consumerStats
	// The rates are of the broker's last full minute.
	MsgRateOut, MsgThroughputOut, MessageAckRate float64
}

type consumerStats struct{ ConnectedSince string }

func (c consumerStats) isSettled() bool { return ageOfDate(c.ConnectedSince) >= settledAfter.Seconds() }

// pace returns the bytes that are acknowledged a second. Those that are only sent may lie in a client's queue.
func (s subscriptionStats) pace() float64 {
	reading := len(s.Consumers) > 0 && s.MsgDelayed == 0 && age(s.LastAckedTimestamp) < readingWithin.Seconds()
	if !reading || s.MsgRateOut == 0 {
		return 0
	}
	return s.MessageAckRate * s.MsgThroughputOut / s.MsgRateOut
}

// age returns the seconds since a time in Unix milliseconds, and infinity for none.
func age(millis int64) float64 {
	if millis <= 0 {
		return math.Inf(1)
	}
	return time.Since(time.UnixMilli(millis)).Seconds()
}

func ageOfDate(date string) float64 {
	at, err := time.Parse(time.RFC3339, date)
	if err != nil {
		return math.Inf(1)
	}
	return age(at.UnixMilli())
}

// contents loads a topic only if it has a subscription or a replicator, or seems
// empty. Any other would then be deleted as inactive, with its messages.
func (c *Client) contents(ctx context.Context, t Topic) (policy.Contents, error) {
	s, err := c.stored(ctx, t)
	if err != nil {
		return policy.Contents{}, err
	}
	found := policy.Contents{Idle: ageOfDate(s.ModificationDate)}
	if len(s.Ledgers) == 0 {
		return found, nil // never loaded
	}
	found.RetainedAge = found.Idle // the open ledger is no older
	if len(s.Ledgers) > 1 {
		found.RetainedAge = age(s.Ledgers[0].Timestamp)
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(s.Cursors)), hasBacklog) {
		var err error
		found.Stored, err = c.storedBytes(ctx, t, s)
		found.Retained = found.Stored
		if found.Stored > 0 || err != nil {
			return found, err
		}
	}
	var live topicStats
	err = c.get(ctx, t.path()+backlogStats, &live)
	return live.complete(found, s), err
}

// storedBytes returns a topic's bytes without loading it. The bookies do not yet know of the latest burst of messages.
func (c *Client) storedBytes(ctx context.Context, t Topic, s stored) (int64, error) {
	bytes := s.closedBytes()
	last, err := c.askBookies(ctx, t, s)
	if errors.Is(err, errCursors) {
		return max(bytes, 1), nil // the last ledger cannot be weighed, and may hold anything
	}
	return max(bytes, last.StorageSize, last.TotalMessages), err
}

func hasBacklog(cursor string) bool {
	return IsSubscription(cursor) || strings.HasPrefix(cursor, replicatorMark)
}

func (live topicStats) complete(found policy.Contents, s stored) policy.Contents {
	found.Producers = len(live.Publishers) > 0
	found.Inflow = live.MsgThroughputIn
	found.Stored = live.StorageSize
	found.Retained = max(0, live.StorageSize-live.BacklogSize)
	for name, sub := range live.Subscriptions {
		if !sub.IsDurable || !IsSubscription(name) {
			continue
		}
		cursor := policy.Cursor{
			Backlog: sub.MsgBacklog, Bytes: sub.BacklogSize, Age: age(sub.EarliestMsgPublishTimeInBacklog), Pace: sub.pace(),
			Subscription: true, Expires: !sub.IsReplicated && !slices.ContainsFunc(sub.Consumers, consumerStats.isSettled),
		}
		if len(sub.Consumers) == 0 {
			cursor.Idle = min(ageOfDate(s.Cursors[name].CreationDate), age(max(sub.LastAckedTimestamp, sub.LastConsumedTimestamp)))
		}
		found.Cursors = append(found.Cursors, cursor)
	}
	for _, replicator := range live.Replication {
		cursor := policy.Cursor{
			Backlog: replicator.ReplicationBacklog, Bytes: live.BacklogSize,
			Age: min(age(live.EarliestMsgPublishTimeInBacklogs), ageOfDate(s.CreationDate)),
		}
		if replicator.Connected {
			cursor.Pace = replicator.MsgThroughputOut
		}
		found.Cursors = append(found.Cursors, cursor)
	}
	return found
}

// segmentContents counts all that a segment has as old, since no route gives its age.
func (c *Client) segmentContents(ctx context.Context, s Segment) (policy.Contents, error) {
	stats, err := c.SegmentStats(ctx, s)
	unknown := math.Inf(1)
	found := policy.Contents{
		Producers: len(stats.Producers) > 0, Idle: unknown, RetainedAge: unknown,
		Stored: stats.StorageSize, Retained: max(0, stats.StorageSize-stats.BacklogSize),
	}
	for name, sub := range stats.Subscriptions {
		if IsSubscription(name) {
			found.Cursors = append(found.Cursors, policy.Cursor{
				Backlog: sub.MsgBacklog, Bytes: sub.BacklogSize, Age: unknown,
				Subscription: true, Expires: len(sub.Consumers) == 0, Idle: unknown,
			})
		}
	}
	return found, err
}

// The queries for a topic's two sets of policies. A local one wins over a global one.
const globalScope, localScope = "?isGlobal=true", ""

// ownPolicies returns those of a topic's policies that bear on its limits. A later scope wins.
func (c *Client) ownPolicies(ctx context.Context, t Topic, scopes []string) (own policy.Policies, err error) {
	routes := map[string]any{
		"messageTTL": &own.TTLSeconds, "subscriptionExpirationTime": &own.ExpiryMinutes,
		"backlogQuotaMap": &own.Quotas, "retention": &own.Retention, "inactiveTopicPolicies": &own.Inactivity,
	}
	for _, scope := range scopes {
		for route, into := range routes {
			body, err := c.call(ctx, http.MethodGet, t.Whole().path()+"/"+route+scope, nil)
			if err == nil && len(body) > 0 {
				err = json.Unmarshal(body, into)
			}
			// Topic policies may be off, and older releases lack a route.
			if err != nil && !isAbsent(err) {
				return own, err
			}
		}
	}
	return own, nil
}

// Backlogs returns those of a topic's subscriptions that have one. It loads the topic only if that has any subscription.
func (c *Client) Backlogs(ctx context.Context, t Topic) (backlogs []status.Backlog, err error) {
	state, err := c.StoredState(ctx, t)
	if errors.Is(err, ErrNoTopic) || err == nil && len(state.Subscriptions) == 0 {
		return nil, nil
	}
	var live topicStats
	if err == nil {
		err = c.get(ctx, t.path()+backlogStats, &live)
	}
	for _, name := range slices.Sorted(maps.Keys(live.Subscriptions)) {
		if s := live.Subscriptions[name]; s.IsDurable && IsSubscription(name) && s.MsgBacklog > 0 {
			b := status.Backlog{Cluster: c.cluster, Topic: t.String(), Subscription: name, Entries: s.MsgBacklog, Bytes: s.BacklogSize}
			if s.EarliestMsgPublishTimeInBacklog > 0 {
				b.Oldest = time.UnixMilli(s.EarliestMsgPublishTimeInBacklog).UTC()
			}
			backlogs = append(backlogs, b)
		}
	}
	return backlogs, err
}
