// Package sim runs the real core and followers of several clusters over a
// simulated log, clock and network and either kind of store, under faults, while
// package check tests the promises. A run has one thread, and follows from its seed alone.
//
// Clients wait for their writes' tokens, sync, and write under concerns, through
// the real tokens, rounds, rules and ledgers. No wait times out, so each must end
// once all has healed.
//
// The bypass, a rebuild and the mirror's decisions are the real ones too.
//
// It stands in for package synchronizer, syncs.Service, concern.Writer and the reconciler, which
// package federationtest runs for real, but in no repeatable order. It leaves out the gateway with its sync on a miss,
// paused links, reloads, reverted drift, failovers, oversized documents, a store that goes back
// past a rebuild, and what package memory leaves out.
//
//	go test ./synchronizer/sim -seeds 100000 -first 1    search
//	go test ./synchronizer/sim -seed 42                  replay one run, with its trace
package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"

	"geosync/cluster"
	"geosync/synchronizer/sim/check"
)

const (
	// stormLength is how long writes and faults go on.
	stormLength = 8 * time.Second
	// quietLength is longer than any timer that can bring up work.
	quietLength = 8 * time.Second
	// The rest are far above what a sound run takes.
	maxLength = 3 * time.Minute
	maxEvents = 500_000
)

// options choose a run.
type options struct {
	seed  uint64
	bug   bug
	trace io.Writer // or nil
}

// result is what came of a run.
type result struct {
	err   error
	fired [faultKinds]int
	met   map[string]int
}

type event struct {
	at  time.Duration
	run func()
}

// world is one run.
type world struct {
	options
	rand    *rand.Rand
	now     time.Duration
	queue   []event // the next one last
	sites   []*site
	graph   cluster.Graph
	checker *check.Checker
	ids     uint64
	// stops has what ends each coroutine.
	stops []func()

	enabled [faultKinds]bool
	fired   [faultKinds]int
	racing  bool // three clusters in a mesh are only slow, so that routes race
	// keepsHouse: one namespace is made once and keeps its lists, and its topic comes and goes.
	keepsHouse bool
	hasFilters bool
	mirrors    bool // another topic of that namespace
	// commonEdit is the kind of edit that most of a run's are, so that they meet.
	commonEdit   int
	calm         bool          // the storm is over
	stirred      time.Duration // the latest time at which anything changes
	directWrites int
	crowdWrites  int
	openWaits    int
	losses       int // rebuilds that may have lost writes
}

// run plays one seed.
func run(o options) (r result) {
	w := &world{options: o, rand: rand.New(rand.NewPCG(o.seed, 0)), checker: check.New(keys)}
	defer func() {
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else if w.checker.Violation != nil {
			r.err = w.checker.Violation
		}
		r.fired = w.fired
		r.met = w.checker.Met
		if r.err != nil {
			r.err = fmt.Errorf("seed %d, at %v: %w", o.seed, w.now, r.err)
		}
	}()
	defer func() {
		w.trace = nil
		for _, stop := range w.stops {
			stop()
		}
	}()
	w.chooseFaults()
	w.build()
	w.plan()
	for handled := 0; w.checker.Violation == nil; handled++ {
		next := w.queue[len(w.queue)-1]
		w.queue = w.queue[:len(w.queue)-1]
		w.now = next.at
		switch {
		case w.calm && w.now > w.stirred+quietLength && !slices.ContainsFunc(w.sites, (*site).leaderless):
			w.finish()
			return r
		case w.now > maxLength || handled > maxEvents:
			w.checker.Fail(check.Convergence, "the clusters never go quiet, each with a leader")
		default:
			next.run()
		}
	}
	return r
}

// plan schedules the storm, and its end.
func (w *world) plan() {
	w.planWork()
	if w.keepsHouse {
		w.planHousekeeping()
	}
	if w.mirrors {
		w.planMirroredTopic()
	}
	w.planOperators()
	w.planSyncs()
	w.planFaults()
	w.after(stormLength, w.heal)
}

// finish tests a run that has healed and gone quiet.
func (w *world) finish() {
	w.checker.Quiet()
	if w.openWaits > 0 {
		w.checker.Fail(check.ReadYourWrites, "%d waits never end", w.openWaits)
	}
	for _, s := range w.sites {
		if s.monitor.Concerns == nil {
			continue
		}
		for _, p := range s.sidecars {
			s.monitor.InSync(p.concernCount.inSync)
		}
	}
}

// after runs f later. Events of one instant keep their order.
func (w *world) after(delay time.Duration, f func()) {
	at := w.now + delay
	i := sort.Search(len(w.queue), func(i int) bool { return w.queue[i].at <= at })
	w.queue = slices.Insert(w.queue, i, event{at, f})
}

// stir notes that the run is not quiet before the delay has passed.
func (w *world) stir(delay time.Duration) { w.stirred = max(w.stirred, w.now+delay) }

func (w *world) newID() uint64 {
	w.ids++
	return w.ids
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
