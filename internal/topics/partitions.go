package topics

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

func (t *term) wanted(key policy.Key, adopted bool) want {
	return t.wantedIn(key, isListed(t.options.Cluster, t.entry(key.Parent())), adopted)
}

func (t *term) wantedIn(key policy.Key, listed, adopted bool) want {
	r := t.options.Replica.Record(key.Path)
	return wanted(t.options.Cluster, key, r.Entry, listed, adopted || isBrought(r))
}

// checkNamespace adds a job for each topic of a namespace that may need one, at the
// cost of one listing.
func (a *attempt) checkNamespace(ctx context.Context) error {
	wants, listed := map[policy.Key]want{}, isListed(a.options.Cluster, a.entry(a.key.Path))
	for _, key := range a.topicsOf(a.key) {
		if w := a.wantedIn(key, listed, false); w.count > 0 {
			wants[key] = w
		}
	}
	if len(wants) == 0 {
		return nil
	}
	topics, err := a.options.Broker.Topics(ctx, a.key)
	if err != nil {
		return err
	}
	exists := make(map[admin.Topic]bool, len(topics))
	for _, topic := range topics {
		exists[topic] = true
	}
	for key, w := range wants {
		topic, _ := admin.TopicOf(key) // its own job reports a bad name
		present := 0
		for present < w.count && exists[topic.Partition(present)] {
			present++
		}
		if present < w.count || w.grown {
			a.locked(func() { a.queue.add(key, false, false) })
		}
	}
	return nil
}

// partition gives a topic its partitions, and them the existing subscriptions.
func (a *attempt) partition(ctx context.Context) error {
	w, broker := a.wanted(a.key, a.adopted), a.options.Broker
	if w.count == 0 {
		return nil
	}
	topic, err := admin.TopicOf(a.key)
	if err != nil {
		return err
	}
	// Both calls go by the broker's cached count, and one would overwrite it.
	if count, err := broker.Partitions(ctx, topic); err != nil {
		return err
	} else if count != w.count {
		return fmt.Errorf("the broker knows of %d partitions, not %d", count, w.count)
	}
	defer broker.claim(a.key)()
	if a.wanted(a.key, true) != w {
		return errors.New("it changed meanwhile")
	}
	err = broker.CreatePartitions(ctx, topic)
	if err == nil {
		err = a.copySubscriptions(ctx, topic, w.count)
	}
	a.memory.strays = going(a.entry(a.key.Path))
	if a.memory.strays {
		return errors.New("it was deleted while its partitions were made")
	}
	return err
}

// copySubscriptions loads no partition unless one lacks a subscription of the first.
func (a *attempt) copySubscriptions(ctx context.Context, topic admin.Topic, count int) error {
	broker := a.options.Broker
	first, err := broker.Subscriptions(ctx, topic.Partition(0))
	for i := count - 1; i > 0 && err == nil && len(first) > 0; i-- {
		var names []string
		names, err = broker.Subscriptions(ctx, topic.Partition(i))
		lacks := slices.ContainsFunc(first, func(name string) bool { return !slices.Contains(names, name) })
		if err == nil && lacks && !going(a.entry(a.key.Path)) {
			return broker.CopySubscriptions(ctx, topic, count)
		}
	}
	return err
}
