package core_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

const (
	tenant = "/admin/policies/acme"
	orders = tenant + "/orders"
	both   = `{"replication_clusters":["east","west"]}`
)

var brokers = policy.Brokers{Releases: []policy.Release{{Major: 4, Minor: 2}}, Limits: policy.NoLimits(), Records: []string{"east", "west"}}

// rig is one cluster whose every effect is carried out at once.
type rig struct {
	testing.TB
	*core.Core
	now       time.Time
	log       memory.Log
	store     *memory.Store
	lease     *memory.Lease
	reader    *memory.Reader
	writer    *memory.Writer
	actor     string
	terms     int
	atStake   map[string]bool
	leftovers map[string]bool
	tailFirst bool
	writtenAt int64            // what the store says of every znode
	madeAt    int64            // likewise
	topics    map[string]int64 // when each was made; nil for a broker that does not say
	hidden    string           // the path that an ACL hides
	pinned    string           // the path that an ACL keeps from being created
	bypassed  []core.Bypassed
	capacity  int // of the store, or 0 for the least
	reply     store.Result
	answered  []uint64 // tickets
	observed  []string
	ended     error
	// delays chooses effects to leave in delayed, for release.
	delays  func(core.Effect) bool
	delayed []core.Effect
}

func newRig(t testing.TB, options core.Options) *rig {
	r := &rig{TB: t, Core: core.New(options), now: time.Unix(1e9, 0), store: memory.NewStore(), atStake: map[string]bool{}}
	r.leftovers, r.topics = map[string]bool{}, map[string]int64{}
	_, _ = r.log.Acquire(true)
	r.do(core.Started{})
	r.do(core.BrokersLearned{Brokers: brokers})
	r.elect()
	return r
}

// pair returns east, with a tenant and these namespaces, and west, which has received them.
func pair(t *testing.T, holds policy.Holds, namespaces ...string) (east, west *rig) {
	east, west = newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west", Holds: holds})
	east.write(store.Create, tenant, "{}")
	for _, name := range namespaces {
		east.write(store.Create, tenant+"/"+name, both)
	}
	west.pull(east)
	return east, west
}

func (r *rig) elect() {
	r.do(core.Failed{Err: errors.New("deposed")})
	r.terms++
	r.actor, r.lease, r.ended = fmt.Sprint(r.Cluster, "/", r.terms), r.store.Stand(nil), nil
	r.do(core.Elected{Actor: r.actor, LogID: "log"})
}

func (r *rig) do(event core.Event) {
	for queue := []core.Event{event}; len(queue) > 0; queue = queue[1:] {
		r.now = r.now.Add(time.Millisecond)
		for _, effect := range r.Step(r.now, queue[0]) {
			if r.delays != nil && r.delays(effect) {
				r.delayed = append(r.delayed, effect)
			} else if next := r.perform(effect); next != nil {
				queue = append(append(queue, r.earlyTail()...), next)
			}
		}
		if message, ok := r.next(); ok {
			queue = append(queue, core.Tailed{Message: message})
		}
	}
}

func (r *rig) next() (message wal.Message, ok bool) {
	if r.reader != nil {
		message, ok, _ = r.reader.Next()
	}
	return message, ok
}

// earlyTail returns the records that overtake the answer to their own append.
func (r *rig) earlyTail() (events []core.Event) {
	for r.tailFirst {
		message, ok := r.next()
		if !ok {
			break
		}
		events = append(events, core.Tailed{Message: message})
	}
	return events
}

func is[T core.Effect](effect core.Effect) bool {
	_, ok := effect.(T)
	return ok
}

func (r *rig) release() {
	delayed := r.delayed
	r.delays, r.delayed = nil, nil
	for _, effect := range delayed {
		r.do(r.perform(effect))
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) perform(effect core.Effect) core.Event {
	var err error
	switch e := effect.(type) {
	case core.Tail:
		r.reader, err = r.log.Read(e.From)
	case core.StopTail:
		r.reader = nil
	case core.ReadCheckpoint:
		return core.CheckpointRead{Data: r.store.Checkpoint(), Bypassed: r.bypassed, Capacity: r.capacity}
	case core.Acquire:
		r.writer, err = r.log.Acquire(e.Create)
		r.must(err)
		return core.Acquired{}
	case core.Append:
		r.must(r.writer.Append(e.Messages))
		return core.Appended{Messages: e.Messages}
	case core.Observe:
		r.observed = append(r.observed, e.Paths...)
		nodes := r.store.Read(e.Paths)
		for i := range nodes {
			nodes[i].Stat.ModifiedAt = r.writtenAt
			nodes[i].Stat.CreatedAt = r.madeAt
		}
		if i := slices.Index(e.Paths, r.hidden); i >= 0 {
			nodes[i] = store.Node{Exists: true, Hidden: true}
		}
		if i := slices.Index(e.Paths, r.pinned); i >= 0 {
			nodes[i].Pinned = true
			nodes[i].OpenParent = false
		}
		return core.Observed{Nodes: nodes}
	case core.Apply:
		if slices.ContainsFunc(e.Ops, func(op store.Op) bool { return op.Path == r.pinned }) {
			return core.Conflicted{}
		}
		stats, err := r.lease.Apply(e.Ops, e.Checkpoint)
		if errors.Is(err, store.ErrConflict) {
			return core.Conflicted{}
		}
		r.must(err)
		return core.Applied{Stats: stats}
	case core.List:
		paths, err := store.Differing(r.Context(), r.store.Reader(), r.Scope.OptIn, r.Snapshot(), e.All)
		r.must(err)
		return core.Listed{Paths: paths}
	case core.Ask:
		inUse := r.atStake[e.Key.Path]
		answer := policy.Answer{AtStake: inUse, HasTopics: inUse, Leftovers: r.leftovers[e.Key.Path], Missing: e.Question.References, Found: maps.Clone(r.topics)}
		return core.Answered{Key: e.Key, Answer: answer}
	case core.Reply:
		r.reply = e.Result
		r.answered = append(r.answered, e.Ticket)
	case core.End:
		r.ended = e.Err
		r.lease.Resign()
	}
	r.must(err)
	return nil
}

func op(verb store.Verb, path, doc string) store.Op {
	op := store.Op{Verb: verb, Path: path, Version: store.AnyVersion}
	if verb != store.Delete {
		op.Data = []byte(doc)
	}
	return op
}

func (r *rig) write(verb store.Verb, path, doc string) {
	r.Helper()
	r.reply = store.Result{}
	r.do(core.Submitted{Term: r.actor, ID: uint64(r.now.UnixNano()), Ops: []store.Op{op(verb, path, doc)}, Deadline: r.now.Add(time.Hour)})
	if r.reply.Outcome == 0 { // the answer waits for a look at a topic
		r.wait(2 * tick)
	}
	if r.reply.Outcome != store.Committed {
		r.Fatalf("writing %s: %+v", path, r.reply)
	}
}

func key(path string) policy.Key {
	key, _ := policy.ParseKey(path)
	return key
}

// pull delivers all that a peer has, in one piece.
func (r *rig) pull(peer *rig) {
	delivery := cluster.Delivery{Source: peer.Cluster, Cursor: cluster.Cursor{Cursor: wal.Cursor{Seq: 1}}}
	for _, path := range peer.Snapshot().Paths(func(uint64, bool) bool { return true }) {
		delivery.Changes = append(delivery.Changes, cluster.Change{Key: key(path), State: peer.Record(path).Entry.State})
	}
	slices.SortFunc(delivery.Changes, func(a, b cluster.Change) int {
		return policy.ApplyOrder(a.Key, len(a.State.Living()) == 0, b.Key, len(b.State.Living()) == 0)
	})
	r.do(core.Delivered{Delivery: delivery})
}

func (r *rig) approve(path, prefer string) store.Result {
	r.do(core.Ordered{Key: key(path), Action: core.Approve, Prefer: prefer, Seen: core.SeenID(r.Record(path).Entry.State)})
	return r.reply
}

func (r *rig) order(path string, action core.Action) {
	r.Helper()
	r.do(core.Ordered{Key: key(path), Action: action, Seen: core.SeenID(r.Record(path).Entry.State)})
	if r.reply.Outcome != store.Committed {
		r.Fatalf("deciding %s: %+v", path, r.reply)
	}
}

// federation is clusters whose links carry everything at once.
type federation struct {
	rigs  map[string]*rig
	graph cluster.Graph
}

// link takes links as "FROM:TO".
func link(rigs []*rig, links ...string) federation {
	f := federation{rigs: map[string]*rig{}}
	for _, text := range links {
		from, to, _ := strings.Cut(text, ":")
		f.graph = append(f.graph, cluster.Link{From: from, To: to})
	}
	for _, r := range rigs {
		f.rigs[r.Cluster] = r
		r.do(core.RulesChosen{Drift: r.Drift, Holds: r.Holds, Graph: f.graph})
	}
	return f
}

func (r *rig) wait(d time.Duration) {
	for range d / tick {
		r.now = r.now.Add(tick)
		r.do(core.Ticked{})
	}
}

const tick = 250 * time.Millisecond

// run lets this much time pass on every cluster.
func (f federation) run(d time.Duration) {
	for range d / tick {
		for _, l := range f.graph {
			f.rigs[l.To].pull(f.rigs[l.From])
		}
		for _, r := range f.rigs {
			r.wait(tick)
		}
	}
}

// shows checks a znode's settings, "" for none, and its hold.
func (r *rig) shows(path, doc, hold string) {
	r.Helper()
	var want []byte
	if doc != "" {
		want = []byte(doc)
	}
	got, held := r.store.Get(path).Data, r.Record(path).Entry.Hold
	if (got == nil) != (want == nil) || len(key(path).Settings(got).Diff(key(path).Settings(want))) > 0 || held != hold {
		r.Errorf("%s shows %s as %s, held for %q; want %s, held for %q", r.Cluster, path, got, held, doc, hold)
	}
}

func (r *rig) submit(ticket uint64, ops ...store.Op) {
	r.do(core.Submitted{Ticket: ticket, Term: r.actor, ID: ticket, Ops: ops, Deadline: r.now.Add(time.Hour)})
}

// releaseOne carries out the oldest delayed effect, and goes on delaying.
func (r *rig) releaseOne() {
	effect := r.delayed[0]
	r.delayed = r.delayed[1:]
	r.do(r.perform(effect))
}

func (r *rig) hasLogged(ticket uint64, path string) bool {
	return slices.Contains(r.Record(path).Requests, ticket)
}

func (r *rig) hasAnswered(tickets ...uint64) {
	r.Helper()
	if got := slices.DeleteFunc(slices.Clone(r.answered), func(ticket uint64) bool { return ticket == 0 }); !slices.Equal(got, tickets) {
		r.Errorf("it has answered %v, not %v", got, tickets)
	}
}
