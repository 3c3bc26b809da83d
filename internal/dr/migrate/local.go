package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"geosync/internal/dr/failover"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/wal"
)

const parallelCalls = 8

// Local is a sidecar's own cluster.
type Local struct {
	Cluster string
	Broker  *admin.Client
	Maker   change.Maker
	// Settle and WatchedSince are the mirror's, and Record reads the log.
	Settle       func(ctx context.Context, namespace string) error
	WatchedSince func(context.Context) int64
	Record       func(path string) wal.Record

	// marks keeps one run from acting on what another is about to change.
	marks sync.Mutex
}

func (l *Local) cluster(ctx context.Context, _ none) (c Cluster, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { c.Release, err = l.Broker.OldestRelease(ctx); return err })
	group.Go(func() (err error) { c.Brokers, err = l.Broker.MigrationSettings(ctx); return err })
	group.Go(func() (err error) { c.Records, err = l.Broker.ClusterRecords(ctx); return err })
	group.Go(func() (err error) { c.URLs, err = l.Broker.OwnURLs(ctx); return err })
	group.Go(func() (err error) { c.Redirection, err = l.Broker.Redirection(ctx); return err })
	group.Go(func() (err error) { c.Namespaces, err = l.namespaces(ctx); return err })
	err = group.Wait()
	return c, err
}

func (l *Local) namespaces(ctx context.Context) (names []string, err error) {
	paths, err := store.List(ctx, l.Maker.Store, "/admin/policies", 2)
	for _, path := range paths {
		if key, _ := policy.ParseKey(path); key.Kind == policy.Namespace {
			names = append(names, key.Namespace)
		}
	}
	slices.Sort(names)
	return names, err
}

// each does the same for all items, a few at a time.
func each[T any](ctx context.Context, items []T, do func(context.Context, int, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, item := range items {
		group.Go(func() error { return do(ctx, i, item) })
	}
	return group.Wait()
}

func (l *Local) namespace(ctx context.Context, q Query) (n Namespace, err error) {
	key, err := parse(q.Namespace)
	if err != nil {
		return n, err
	}
	n.Namespace = q.Namespace
	n.Migration = policy.ReadMigration(l.Record(key.Path).Entry.Doc)
	n.Placement, err = l.Broker.Placement(ctx, q.Namespace)
	if err != nil || !n.Placement.Exists || !q.Topics {
		return n, err
	}
	n.WatchedSince = l.WatchedSince(ctx)
	topics, err := l.Broker.PersistentTopics(ctx, q.Namespace)
	if err != nil {
		return n, err
	}
	for _, topic := range topics {
		if q.Policies && topic.Whole().Name == "__change_events" && !n.TopicPolicies {
			some, err := l.Broker.HoldsMessages(ctx, topic)
			n.TopicPolicies = some || err != nil // a warning is all that it gives
		}
	}
	n.Topics, err = l.states(ctx, slices.DeleteFunc(topics, admin.Topic.IsSystem), q.Live, n.Placement.Migrated)
	for _, topic := range n.Topics {
		n.Changed = max(n.Changed, topic.Changed.UnixMilli())
		for _, s := range topic.Subscriptions {
			n.Subscribed = max(n.Subscribed, s.Made.UnixMilli())
		}
	}
	if err == nil && q.Schemas {
		n.Schemas, err = l.schemas(ctx, n.Contents)
	}
	if err != nil {
		return n, err
	}
	scalable, err := l.scalableStates(ctx, q.Namespace, q.Live && n.Placement.Migrated)
	n.Topics = append(n.Topics, scalable...)
	return n, err
}

// scalableStates gives only names unless it is to count backlogs, which before the mark would load the topics.
func (l *Local) scalableStates(ctx context.Context, namespace string, count bool) ([]admin.TopicState, error) {
	topics, err := l.Broker.ScalableTopics(ctx, namespace)
	if err != nil {
		return nil, err
	}
	states := make([]admin.TopicState, len(topics))
	err = each(ctx, topics, func(ctx context.Context, i int, topic admin.Topic) (err error) {
		states[i] = admin.TopicState{Name: topic.Name, Scalable: true}
		if count {
			states[i], err = l.Broker.ScalableState(ctx, topic)
		}
		return err
	})
	return states, err
}

// states loads no topic without a cursor, since the broker might then
// delete it as inactive. Under the mark, asking loads nothing.
func (l *Local) states(ctx context.Context, topics []admin.Topic, live, marked bool) ([]admin.TopicState, error) {
	states := make([]admin.TopicState, len(topics))
	err := each(ctx, topics, func(ctx context.Context, i int, topic admin.Topic) error {
		state, err := l.Broker.StoredState(ctx, topic)
		if err == nil && live && (state.HasCursors() || marked) {
			state, err = l.Broker.LiveState(ctx, topic, state)
		}
		if errors.Is(err, admin.ErrNoTopic) {
			return nil
		}
		states[i] = state
		return err
	})
	return slices.DeleteFunc(states, func(s admin.TopicState) bool { return s.Name == "" }), err
}

func (l *Local) schemas(ctx context.Context, c Contents) (map[string][]admin.Schema, error) {
	var mu sync.Mutex
	schemas := map[string][]admin.Schema{}
	err := each(ctx, c.wholeTopics(), func(ctx context.Context, _ int, name string) error {
		versions, err := l.Broker.Schemas(ctx, admin.PersistentTopic(c.Namespace, name))
		if len(versions) > 0 {
			mu.Lock()
			defer mu.Unlock()
			schemas[name] = versions
		}
		return err
	})
	return schemas, err
}

// admit writes through the log, the tenant first, so that green gets both edits.
func (l *Local) admit(ctx context.Context, a Admission) (none, error) {
	namespace, err := movable(a.Namespace)
	if err != nil {
		return none{}, err
	}
	tenant, _ := policy.ParseKey(namespace.Parent())
	for _, key := range []policy.Key{tenant, namespace} {
		if err := failover.Admit(ctx, l.Maker, key, a.Cluster); err != nil {
			return none{}, fmt.Errorf("let %s serve %s: %w", a.Cluster, keyname.Of(key.Path), err)
		}
	}
	if now := policy.ReadMigration(l.Record(namespace.Path).Entry.Doc); now.From == l.Cluster && now.To == a.Cluster && now.Ended == 0 {
		return none{}, nil
	}
	return l.note(ctx, Note{a.Namespace, policy.Migration{From: l.Cluster, To: a.Cluster}})
}

func (l *Local) note(ctx context.Context, n Note) (none, error) {
	key, err := movable(n.Namespace)
	if err != nil {
		return none{}, err
	}
	if m := n.Migration; m.From == "" || m.To == "" || m.From == m.To {
		return none{}, errors.New("a migration is from one cluster to another")
	}
	return none{}, failover.Edit(ctx, l.Maker, key, func(key policy.Key, znode []byte) []byte {
		if policy.ReadMigration(znode) == n.Migration {
			return nil
		}
		return n.Migration.In(key, znode)
	})
}

func (l *Local) create(ctx context.Context, c Contents) (none, error) {
	if _, err := movable(c.Namespace); err != nil {
		return none{}, err
	}
	if err := l.Settle(ctx, c.Namespace); err != nil || c.first() == "" {
		return none{}, err
	}
	own, err := l.namespace(ctx, Query{Namespace: c.Namespace, Topics: true, Schemas: len(c.Schemas) > 0})
	if lacked := c.without(own.Contents).first(); err == nil && lacked != "" {
		err = fmt.Errorf("the mirror has not brought %s; see geosync status", lacked)
	}
	return none{}, err
}
