package topics

import (
	"context"
	"maps"
	"slices"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/policy/keyname"
)

func scanOf(namespace string) policy.Key {
	return policy.Key{Path: policy.PlainTopic.Under(namespace), Kind: policy.PlainTopic, Namespace: namespace, Domain: "persistent"}
}

func isScan(key policy.Key) bool { return key.Kind.IsMirrored() && key.Topic == "" }

// addScan and scanAll need the mutex.
func (t *term) addScan(namespace string) {
	t.queue.addLook(scanOf(namespace), look{scanned: true}, true)
}

func (t *term) scanAll() {
	for name, m := range t.mirrors {
		if m.isMirroring() {
			t.addScan(name)
		}
	}
}

// scan adds a job for each topic that the broker or the log knows in a namespace.
func (a *attempt) scan(ctx context.Context, m mirrored, s *site) error {
	namespace := a.key.Namespace
	names := map[string]bool{}
	livesMatter := m.isMirroring() || m.presence == mirror.Abandoned
	for _, kind := range policy.MirroredKinds() {
		for _, path := range a.log.Under(kind.Under(namespace)) {
			e := a.entry(path)
			if topic, err := admin.TopicOf(keyname.At(path)); err == nil && (e.Has != nil || livesMatter && len(e.State.Living()) > 0) {
				names[topic.Name] = true
			}
		}
	}
	if m.isMirroring() {
		if err := a.list(ctx, m, s, names); err != nil {
			return err
		}
	}
	a.tell(func(*term) {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if key, ok := jobOf(admin.PersistentTopic(namespace, name)); ok {
				a.queue.addLook(key, look{schemas: true, scanned: true, ticket: a.look.ticket}, true)
			}
		}
	})
	return nil
}

// list adds the names of the broker's topics, and of the schemas that have none yet.
func (a *attempt) list(ctx context.Context, m mirrored, s *site, names map[string]bool) error {
	if s == nil {
		return errNoSite
	}
	topics, err := a.options.Broker.PersistentTopics(ctx, a.key.Namespace)
	for _, topic := range topics {
		names[topic.Name], names[topic.Whole().Name] = true, true
	}
	if err != nil {
		return err
	}
	for _, name := range s.schemas(ctx, a.key.Namespace) {
		names[name] = true
	}
	_, following := m.feed.State()
	if !following && slices.ContainsFunc(topics, admin.Topic.HoldsPolicies) {
		return m.feed.Sync(ctx)
	}
	return nil
}
