package federationtest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"geosync/internal/pulsar/admin/admintest"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

// Cluster is a log, a store, a broker and their sidecars. Its methods name a key
// as users do, such as acme/orders.
type Cluster struct {
	Name   string
	Log    memory.SharedLog
	Store  memory.SharedStore
	Broker *admintest.Broker

	federation *Federation
	border     gate         // shut while peers cannot read the log, nor it theirs
	latency    atomic.Int64 // the most that a call takes beyond baseLatency

	mu       sync.Mutex
	sidecars []*Sidecar // all that ever ran
	appends  [][]wal.Message
	traps    map[Point]func(*Sidecar)
	armed    map[Fault]bool
}

func newCluster(f *Federation, name string) *Cluster {
	c := &Cluster{
		Name: name, Log: memory.NewSharedLog(), Store: memory.NewSharedStore(),
		federation: f, traps: map[Point]func(*Sidecar){}, armed: map[Fault]bool{},
	}
	c.Broker = admintest.New(name, f.names, c)
	return c
}

func (c *Cluster) stop() {
	for _, s := range c.everySidecar() {
		s.Stop()
	}
}

func (c *Cluster) everySidecar() []*Sidecar {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sidecars)
}

// Sidecars returns those that are neither stopped nor killed.
func (c *Cluster) Sidecars() []*Sidecar {
	return slices.DeleteFunc(c.everySidecar(), func(s *Sidecar) bool { return s.running.Err() != nil })
}

func (c *Cluster) awake() []*Sidecar {
	return slices.DeleteFunc(c.Sidecars(), func(s *Sidecar) bool { return s.thawed.isShut() })
}

// Leader waits for a sidecar that leads, and is not frozen.
func (c *Cluster) Leader() *Sidecar { return c.await(status.Leader) }

// Standby waits for a sidecar that forwards writes.
func (c *Cluster) Standby() *Sidecar { return c.await(status.Standby) }

func (c *Cluster) await(role status.Role) (found *Sidecar) {
	c.federation.Await(c.Name+" has a "+string(role), func() bool {
		for _, s := range c.awake() {
			if report := s.Status(); report.Role == role && report.Ready {
				found = s
			}
		}
		return found != nil
	})
	return found
}

// Write sends ops to any sidecar that runs, as a broker does.
func (c *Cluster) Write(ctx context.Context, ops []store.Op) store.Result {
	sidecars := c.awake()
	if len(sidecars) == 0 {
		return store.Result{Outcome: store.Refused, Reason: "no sidecar runs"}
	}
	return sidecars[rand.IntN(len(sidecars))].Write(ctx, ops)
}

// Node returns what the store has at a path.
func (c *Cluster) Node(path string) (node store.Node) {
	c.Store.Do(func(s *memory.Store) { node = s.Get(path) })
	return node
}

// List returns the store's paths under root, down to depth levels below it.
func (c *Cluster) List(root string, depth int) (paths []string) {
	c.Store.Do(func(s *memory.Store) { paths = s.List(root, depth) })
	return paths
}

// Doc returns a key's document in the store, or "".
func (c *Cluster) Doc(key string) string { return string(c.Node(keyname.Path(key)).Data) }

// PutOp returns the op that creates a key, or replaces what the store has now.
func (c *Cluster) PutOp(key, doc string) store.Op {
	op := store.Op{Verb: store.Create, Path: keyname.Path(key), Data: []byte(doc)}
	if node := c.Node(op.Path); node.Exists {
		op.Verb, op.Version = store.Set, node.Stat.Version
	}
	return op
}

// DeleteOp returns the op that deletes a key.
func DeleteOp(key string) store.Op {
	return store.Op{Verb: store.Delete, Path: keyname.Path(key), Version: store.AnyVersion}
}

// Put writes a key, and ends the test unless that commits.
func (c *Cluster) Put(key, doc string) store.Result {
	c.federation.t.Helper()
	return c.commit(c.PutOp(key, doc))
}

// Delete deletes keys in turn, and ends the test unless that commits.
func (c *Cluster) Delete(keys ...string) {
	c.federation.t.Helper()
	for _, key := range keys {
		c.commit(DeleteOp(key))
	}
}

func (c *Cluster) commit(op store.Op) store.Result {
	c.federation.t.Helper()
	result := c.Write(context.Background(), []store.Op{op})
	if result.Outcome != store.Committed {
		c.federation.t.Fatalf("%s did not commit %s: %+v", c.Name, op.Path, result)
	}
	return result
}

// AwaitDoc waits until the store shows a document, or none for "".
func (c *Cluster) AwaitDoc(key, doc string) {
	c.federation.t.Helper()
	c.federation.Eventually(func() error {
		if got := c.Doc(key); Canonical(got) != Canonical(doc) {
			return fmt.Errorf("%s shows %s as %q, want %q", c.Name, key, got, doc)
		}
		return nil
	})
}

// Canonical spells equal JSON alike.
func Canonical(doc string) string {
	var value any
	if json.Unmarshal([]byte(doc), &value) != nil {
		return doc
	}
	data, _ := json.Marshal(value) // it came from JSON
	return string(data)
}

// AwaitHold waits until the leader holds a key for a reason.
func (c *Cluster) AwaitHold(key, reason string) {
	c.federation.t.Helper()
	c.federation.Eventually(func() error {
		if got := c.Leader().Record(keyname.Path(key)).Entry.Hold; got != reason {
			return fmt.Errorf("%s holds %s for %q, want %q", c.Name, key, got, reason)
		}
		return nil
	})
}

// Decide gives an operator's order on a hold, and ends the test unless it is obeyed.
func (c *Cluster) Decide(key string, action core.Action) {
	c.federation.t.Helper()
	leader, path := c.Leader(), keyname.Path(key)
	order := core.Ordered{Key: keyname.At(path), Action: action, Seen: core.SeenID(leader.Record(path).Entry.State)}
	if result := leader.Order(context.Background(), order); result.Outcome != store.Committed {
		c.federation.t.Fatalf("%s refused the order on %s: %+v", c.Name, key, result)
	}
}

// Appends returns what each of the sidecars' appends has stored, compacted since or not.
func (c *Cluster) Appends() [][]wal.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.appends)
}

// History returns a key's records in Appends.
func (c *Cluster) History(key string) (records []wal.Record) {
	path := keyname.Path(key)
	for _, messages := range c.Appends() {
		for _, m := range messages {
			if m.Key != path {
				continue
			}
			record, err := wal.Decode(m)
			if err != nil {
				c.federation.t.Errorf("a record of %s in the log of %s: %v", key, c.Name, err)
			}
			records = append(records, record)
		}
	}
	return records
}
