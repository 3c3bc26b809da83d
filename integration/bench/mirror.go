package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/topics"
)

const (
	// topicsPerBatch are unloaded once they are mirrored, since the lab's brokers are small.
	topicsPerBatch = 500
	avroSchema     = `{"type":"AVRO","properties":{},"schema":"{\"type\":\"record\",\"name\":\"Order\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"}]}"}`
)

// The measures of the mirror at one size.
const (
	topicP99 = iota
	schemaP99
	subscriptionP99
	compareSeconds
	mirrorMebibytes
)

// mirrored is a pair in which west stands by for east's topics.
type mirrored struct {
	*pair
	namespaces, topics int
}

func (s *stage) mirroring(ctx context.Context) error {
	f, err := s.federation(ctx, lab.ClusterOptions{}, []string{"east", "west"}, "east <-> west")
	if err != nil {
		return err
	}
	m := &mirrored{pair: newPair("geosync", f)}
	s.noteRelease(m.east)
	if err := m.start(ctx); err != nil {
		return err
	}
	var sizes [2]figures
	var fills [2][]float64
	for i, count := range []int{s.topics / 10, s.topics} {
		began, before := time.Now(), m.topics
		if err := m.fill(ctx, count); err != nil {
			return err
		}
		fills[i] = []float64{millis(time.Since(began)) / float64(count-before)}
		s.logf("%s topics are mirrored", commas(count))
		if sizes[i], err = s.interleave(ctx, s.scaleRepeats, m.turn(s.calls)); err != nil {
			return err
		}
	}
	at, atTenth := " at "+commas(s.topics)+" topics", "at "+commas(s.topics/10)
	tenth, full := sizes[0][0], sizes[1][0]
	s.report(
		row{"A new topic to the peer, p99" + at, "ms", full[topicP99], "", nil, atMost(2000)},
		row{"A new schema to the peer, p99" + at, "ms", full[schemaP99], "", nil, atMost(2000)},
		row{"A new subscription to the peer, p99" + at, "ms", full[subscriptionP99], "", nil, atMost(2000)},
		row{"Making and mirroring one topic of many" + at, "ms", fills[1], atTenth, fills[0], atMost(1.1)},
		row{"A standby cluster's leader, from start to rest" + at, "s", full[compareSeconds], atTenth, tenth[compareSeconds], atMost(11)},
		row{"Its memory" + at, "MiB", full[mirrorMebibytes], atTenth, tenth[mirrorMebibytes], atMost(11)},
	)
	return nil
}

func (m *mirrored) start(ctx context.Context) error {
	if err := m.SetExtraConfig("mirror: [{namespaces: [bench-1]}]"); err != nil {
		return err
	}
	if err := m.startGeosync(ctx); err != nil {
		return err
	}
	watcher := watch.New(watch.Options{Hosts: m.west.ZooKeeper.Addrs(), Chroot: m.west.LocalStore.Chroot(), Roots: topics.LocalRoots()})
	go watcher.Run(ctx, store.Listener{Changed: m.changed})
	return m.put(ctx, "tenants/bench-1", `{"allowedClusters":["east","west"]}`)
}

func (m *mirrored) newNamespace(ctx context.Context) (string, error) {
	m.namespaces++
	name := fmt.Sprintf("bench-1/namespace-%d", m.namespaces)
	return name, m.put(ctx, "namespaces/"+name, `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
}

// step is a call to east, and the znode that west then gets.
type step struct{ method, resource, body, znode string }

// stepsOf is in the order of the measures.
func stepsOf(namespace string, number int) []step {
	topic, ledger := fmt.Sprintf("%s/topic-%d", namespace, number), fmt.Sprintf("/managed-ledgers/%s/persistent/topic-%d", namespace, number)
	return []step{
		{http.MethodPut, "persistent/" + topic, "", ledger},
		{http.MethodPost, "schemas/" + topic + "/schema", avroSchema, "/schemas/" + topic},
		{http.MethodPut, "persistent/" + topic + "/subscription/billing", "", ledger + "/billing"},
	}
}

// fill makes topics with a schema and a subscription each, until there are so many on west.
func (m *mirrored) fill(ctx context.Context, total int) error {
	for m.topics < total {
		count := min(topicsPerBatch, total-m.topics)
		namespace, err := m.newNamespace(ctx)
		if err != nil {
			return err
		}
		var znodes []string
		for i := range count {
			for _, s := range stepsOf(namespace, i) {
				znodes = append(znodes, s.znode)
			}
		}
		if _, err := m.await(ctx, znodes, func() error { return m.makeTopics(ctx, namespace, count) }); err != nil {
			return err
		}
		if err := m.unload(ctx, namespace); err != nil {
			return err
		}
		m.topics += count
	}
	return nil
}

func (m *mirrored) makeTopics(ctx context.Context, namespace string, count int) error {
	var clients errgroup.Group
	clients.SetLimit(adminClients)
	for i := range count {
		clients.Go(func() (err error) {
			for _, s := range stepsOf(namespace, i) {
				if err == nil {
					err = m.send(ctx, s.method, s.resource, s.body)
				}
			}
			return err
		})
	}
	return clients.Wait()
}

func (m *mirrored) unload(ctx context.Context, namespace string) error {
	return eachAtOnce(ctx, m.Clusters, func(ctx context.Context, c *lab.Cluster) error {
		return c.Admin.Call(ctx, http.MethodPut, "/admin/v2/namespaces/"+namespace+"/unload", nil, nil)
	})
}

// turn restarts west's sidecar, which then compares every topic. Then it makes some, each call once the last has arrived.
func (m *mirrored) turn(calls int) side {
	return func(ctx context.Context) ([]float64, error) {
		leader := m.west.Sidecars[0]
		if err := leader.Stop(); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := leader.Start(); err != nil {
			return nil, err
		}
		if err := awaitRest(ctx, leader); err != nil {
			return nil, err
		}
		rested := time.Since(began)
		memory, err := residentMiB(leader.Process)
		if err != nil {
			return nil, err
		}
		values, err := m.delays(ctx, calls)
		return append(values, rested.Seconds(), memory[0]), err
	}
}

// delays run from the start of a call to east until the znode is on west.
func (m *mirrored) delays(ctx context.Context, calls int) (p99 []float64, err error) {
	namespace, err := m.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	var delays [subscriptionP99 + 1][]float64
	for i := range calls {
		for measure, s := range stepsOf(namespace, i) {
			delay, err := m.await(ctx, []string{s.znode}, func() error { return m.send(ctx, s.method, s.resource, s.body) })
			if err != nil {
				return nil, err
			}
			delays[measure] = append(delays[measure], millis(delay))
		}
	}
	for _, samples := range delays {
		p99 = append(p99, percentile(samples, 99))
	}
	return p99, m.unload(ctx, namespace)
}
