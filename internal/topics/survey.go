package topics

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/wal"
)

// znodes stands for the log of a cluster that has mirrored nothing.
type znodes map[string][]byte

func (z znodes) Record(path string) wal.Record {
	return wal.Record{Path: path, Entry: policy.Entry{Doc: z[path]}}
}
func (znodes) Under(string) []string { return nil }

// Survey returns what the mirror would log at first of some namespaces, for a plan. It needs no replica, and writes nothing.
func Survey(ctx context.Context, options Options, store map[string][]byte, namespaces []policy.Key) (all []mirror.Sighting, err error) {
	settings, err := options.Broker.TopicSettings(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	t := (&Reconciler{options: options}).newTerm(ctx, znodes(store))
	defer t.client.Close()
	defer cancel()
	settings.InStore = false // the local store is not read
	t.site = &site{TopicSettings: settings}
	for _, key := range namespaces {
		t.namespaces[key.Namespace] = judge(options.Cluster, t.log.Record(key.Path))
		m := &mirrored{standing: t.standingOf(key)}
		t.keepFeed(key.Namespace, m)
		if !m.isMirroring() {
			continue
		}
		found, err := t.survey(key, *m)
		m.feed.Close()
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (t *term) survey(namespace policy.Key, m mirrored) ([]mirror.Sighting, error) {
	names := map[string]bool{}
	if err := (&attempt{term: t, key: namespace}).list(t.ctx, m, t.site, names); err != nil {
		return nil, err
	}
	found := make([][]mirror.Sighting, len(names))
	var visits errgroup.Group
	visits.SetLimit(laneWidth)
	for i, name := range slices.Sorted(maps.Keys(names)) {
		topic := admin.PersistentTopic(namespace.Namespace, name)
		key, ok := jobOf(topic)
		if !ok {
			continue
		}
		visits.Go(func() error {
			a := &attempt{term: t, key: key, look: look{schemas: true}, memory: &memory{}}
			v := &visit{attempt: a, topic: topic, namespace: m, site: t.site, events: map[string]int{}}
			seen, err := v.observe(t.ctx)
			found[i], _ = seen.Sightings()
			return err
		})
	}
	err := visits.Wait()
	return slices.Concat(found...), err
}
