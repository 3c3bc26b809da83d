package synchronizer_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"geosync/cluster"
	"geosync/internal/pulsar/admin/admintest"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	fed "geosync/synchronizer/federationtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first storm")
	storms    = flag.Uint64("storms", 1, "how many storms to run")
)

const (
	stormNamespaces = 100 // with a partitioned topic each
	// stormRounds is how often each kind of fault is tried, at least.
	stormRounds = 2
	// spareRounds more are allowed for the kinds that found nothing to strike.
	spareRounds = 10
)

// storm is random writes under random faults. Its seed fixes the federation and what
// each goroutine draws, but not their order, so a failure may take some runs to return.
type storm struct {
	*fed.Federation
	t    *testing.T
	seed uint64
	keys []string

	mu     sync.Mutex
	writes []stormWrite
	inUse  map[place]bool // partitioned topics
	asked  map[place]bool // keys whose hold an operator has approved
}

type place struct {
	cluster *fed.Cluster
	key     string
}

type stormWrite struct {
	place
	mark   string // in its document, and in no other write's; "" for a delete
	result store.Result
}

func TestAStormLosesNothing(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*storms; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStorm(t, seed)
				s.rage()
				s.AwaitHealth()
				s.checkTopicsInUse()
				s.Eventually(s.approveAndCompare)
				s.checkQuiet()
				s.checkWrites()
				s.checkTopicsInUse()
			})
		})
	}
}

func newStorm(t *testing.T, seed uint64) *storm {
	options := []fed.Options{
		{Links: fed.Chain("a", "b"), Sidecars: 3},
		{Links: fed.Chain("a", "b", "c"), Sidecars: 2},
		{Links: fed.Chain("a", "b", "c", "a"), Sidecars: 2},
		{Links: cluster.Graph{{From: "a", To: "b"}, {From: "b", To: "c"}, {From: "c", To: "d"}, {From: "d", To: "a"}}, Sidecars: 2},
	}[seed%4]
	t.Logf("to run it again: go test ./synchronizer -run Storm -seed %d -count 20", seed)
	s := &storm{Federation: fed.Start(t, options), t: t, seed: seed, inUse: map[place]bool{}, asked: map[place]bool{}}
	var names []string
	for _, c := range s.Clusters {
		names = append(names, c.Name)
	}
	all, _ := json.Marshal(names)
	first := s.Clusters[0]
	first.Put("acme", fmt.Sprintf(`{"allowedClusters":%s}`, all))
	var namespaces, topics []store.Op
	for i := range stormNamespaces {
		namespace := fmt.Sprint("acme/n", i)
		topic := "persistent://" + namespace + "/t"
		namespaces = append(namespaces, first.PutOp(namespace, fmt.Sprintf(`{"replication_clusters":["a"],"allowed_clusters":%s}`, all)))
		topics = append(topics, first.PutOp(topic, `{"partitions":1}`))
		s.keys = append(s.keys, namespace, topic)
	}
	wantOutcome(t, first.Write(t.Context(), namespaces), store.Committed, "")
	wantOutcome(t, first.Write(t.Context(), topics), store.Committed, "")
	s.Eventually(s.compare)
	random := s.random(0)
	for _, key := range s.keys {
		if c := pick(random, s.Clusters); isTopic(key) {
			c.Broker.Put(key+"-partition-0", admintest.Topic{Messages: random.IntN(2)})
			topic, _ := c.Broker.Topic(key + "-partition-0")
			s.inUse[place{c, key}] = topic.InUse()
		}
	}
	return s
}

func (s *storm) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(s.seed, uint64(stream))) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// rage returns once every kind of fault has struck, and all have ended.
func (s *storm) rage() {
	ctx, calm := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer calm()
	for i, c := range slices.Concat(s.Clusters, s.Clusters) {
		random := s.random(2 + i)
		running.Go(func() {
			for n := 0; wait.Sleep(ctx, upTo(random, 600*time.Millisecond)); n++ {
				s.write(random, c, fmt.Sprintf("w%d.%d", i, n))
			}
		})
	}
	random := s.random(1)
	hasFired := func(fault fed.Fault) bool { return s.Fired(fault) > 0 }
	for round := range stormRounds + spareRounds {
		faults := fed.Faults()
		if round >= stormRounds {
			faults = slices.DeleteFunc(faults, hasFired)
		}
		for _, i := range random.Perm(len(faults)) {
			c := pick(random, s.Clusters)
			end, lasts := s.strike(random, c, faults[i]), upTo(random, 2*fed.SessionTimeout)
			running.Go(func() {
				time.Sleep(lasts)
				end()
			})
			time.Sleep(upTo(random, 2*time.Second))
		}
	}
	if spared := slices.DeleteFunc(fed.Faults(), hasFired); len(spared) > 0 {
		s.t.Errorf("these faults never struck: %q", spared)
	}
}

// strike starts a fault, and returns what ends it.
func (s *storm) strike(random *rand.Rand, c *fed.Cluster, fault fed.Fault) (end func()) {
	sidecars := c.Sidecars()
	if len(sidecars) == 0 {
		return func() {}
	}
	victim := pick(random, sidecars)
	for _, sidecar := range sidecars {
		if sidecar.Status().Leader == sidecar.Name && random.IntN(4) > 0 {
			victim = sidecar
		}
	}
	switch fault {
	case fed.Latency:
		c.Slow(100 * time.Millisecond)
		return func() { c.Slow(0) }
	case fed.LostLease:
		victim.LoseLease()
	case fed.Killed:
		victim.Kill()
		return func() { c.StartSidecar() }
	case fed.Frozen:
		victim.Freeze()
		return victim.Thaw
	case fed.Partition:
		c.Isolate()
		return c.Reconnect
	case fed.Compaction:
		c.Compact()
	case fed.Restore:
		backup := c.Backup()
		return func() { c.Restore(backup) }
	case fed.DirectWrite:
		s.writeDirectly(random, c)
	case fed.WatchGap:
		defer s.writeDirectly(random, c)
		return victim.DropWatch()
	default:
		c.Arm(fault)
	}
	return func() {}
}

func (s *storm) writeDirectly(random *rand.Rand, c *fed.Cluster) {
	op := edit(c, fmt.Sprint("acme/n", random.IntN(stormNamespaces)), fmt.Sprint("direct", random.Uint32()))
	_ = c.WriteDirectly(op) // it may lose a race, and then does not count as fired
}

func (s *storm) write(random *rand.Rand, c *fed.Cluster, mark string) {
	// Half of the writes meet on a few keys.
	w := stormWrite{place: place{c, pick(random, pick(random, [][]string{s.keys, s.keys[:10]}))}, mark: mark}
	op := edit(c, w.key, mark)
	switch action := random.IntN(10); {
	case action == 0:
		op.Version++ // as from a broker with a stale cache
	case action < 4 && isTopic(w.key) && !s.inUse[w.place]:
		op, w.mark = fed.DeleteOp(w.key), ""
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), upTo(random, 4*time.Second))
	defer cancel()
	w.result = c.Write(ctx, []store.Op{op})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writes = append(s.writes, w)
}

// edit returns the op that marks a document, and gives a topic one more partition, up to three.
func edit(c *fed.Cluster, key, mark string) store.Op {
	op := c.PutOp(key, "")
	doc := map[string]any{}
	current := c.Node(op.Path).Data
	_ = json.Unmarshal(current, &doc) // a deleted topic has none
	doc["properties"] = map[string]string{"mark": mark}
	if isTopic(key) {
		doc["partitions"] = min(policy.ReadPolicies(current).Partitions+1, 3)
	}
	op.Data, _ = json.Marshal(doc)
	return op
}
