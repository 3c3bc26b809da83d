// Package synchronizer runs a sidecar's I/O around its core: it reads the log,
// stands for election, carries out the core's effects, and follows the links.
package synchronizer

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	tickInterval   = 250 * time.Millisecond
	answerDeadline = 5 * time.Second
)

// broker is what the synchronizer asks its own cluster's brokers.
type broker interface {
	Answer(ctx context.Context, key policy.Key, question policy.Question, namespaces iter.Seq[[]byte]) (policy.Answer, error)
	Describe(ctx context.Context) (policy.Brokers, error)
}

// Options connect a synchronizer to its cluster and its sources.
type Options struct {
	Cluster string
	// API is the URL at which the cluster's other sidecars reach this one.
	API      string
	Siblings Siblings
	Store    store.Store
	Log      wal.Log
	Broker   broker
	Switches breakglass.Switches
	// FlushMirror, if set, answers a wait for what is sighted or copied.
	FlushMirror func(ctx context.Context, copied bool) error
	// Lacking, if set, names a broker that may lack a change up to a sequence, and says whether waiting is in vain.
	Lacking func(seq uint64, unwatched int) (reason string, final bool)
	Scope   policy.Scope
	// MaxClockLead is how far ahead of this clock a peer's write may be.
	MaxClockLead time.Duration
	Logger       *slog.Logger
	Registerer   prometheus.Registerer
}

// Synchronizer is one sidecar's part in replication, as leader or as standby.
type Synchronizer struct {
	options       Options
	metrics       metrics
	nudge         chan struct{} // asks for a look at who leads
	hurried       chan struct{} // asks for a campaign
	exclusiveJobs chan exclusiveJob
	workers       sync.WaitGroup
	reading       chan struct{} // full while the switches are being read

	mu         sync.Mutex      // held for each step of the core, and never for I/O
	ctx        context.Context // of Run
	core       *core.Core
	stopTail   context.CancelFunc
	term       *term
	inbound    []Inbound
	switches   breakglass.State
	rules      *core.RulesChosen // by the file
	trouble    error             // why the last campaign or term failed
	troubledAt time.Time
	leader     leaderView
	proof      wal.Header     // has the secret of the latest term that is known to have served
	changed    wait.Broadcast // a waiting write should try again
	progress   wait.Broadcast // a Wait should look again
	exclusions map[exclusion]time.Time
	replies    map[uint64]chan core.Reply
	tickets    uint64
	// No link runs until the brokers are known, and fit for a peer's changes.
	knowsBrokers bool
	linksWait    error
}

// New returns a synchronizer that does nothing until Run.
func New(options Options) *Synchronizer {
	s := &Synchronizer{
		options: options, metrics: newMetrics(options.Registerer),
		core:  core.New(core.Options{Cluster: options.Cluster, Scope: options.Scope, MaxClockLead: options.MaxClockLead}),
		nudge: make(chan struct{}, 1), exclusions: map[exclusion]time.Time{}, replies: map[uint64]chan core.Reply{},
		stopTail: func() {}, hurried: make(chan struct{}, 1), exclusiveJobs: make(chan exclusiveJob),
		reading:   make(chan struct{}, 1),
		linksWait: errors.New("the brokers have yet to give their releases and defaults"),
	}
	s.registerDrift()
	return s
}

// Run works until ctx ends. It then gives up the log and the lease, so that a
// standby can take over at once.
func (s *Synchronizer) Run(ctx context.Context) {
	s.mu.Lock()
	s.ctx = ctx
	s.mu.Unlock()
	s.step(ctx, core.Started{})
	s.workers.Go(func() { s.options.Store.Watch(ctx, store.Listener{Changed: s.storeChanged, Gap: s.watchResumed}) })
	s.workers.Go(func() { s.watchLeader(ctx) })
	s.workers.Go(func() { s.watchBrokers(ctx) })
	s.workers.Go(func() { s.watchSwitches(ctx) })
	s.workers.Go(func() {
		for wait.Beat(ctx, tickInterval, nil) {
			s.step(ctx, core.Ticked{})
		}
	})
	s.campaign(ctx)
	s.workers.Wait()
}

// Now is this clock, unless that is far ahead of the broker's.
func (s *Synchronizer) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Clock(time.Now())
}

// Touch has the leader look at a key, whose znode may have changed.
func (s *Synchronizer) Touch(path string) { s.storeChanged(path, false) }

func (s *Synchronizer) storeChanged(path string, deleted bool) {
	key, ok := policy.ParseKey(path, s.options.Scope.OptIn...)
	if !ok {
		return
	}
	s.step(context.Background(), core.Touched{Key: key})
	if deleted {
		s.step(context.Background(), core.Vanished{Key: key})
	}
}

func (s *Synchronizer) watchResumed() { s.step(context.Background(), core.WatchResumed{}) }

// Rescan has the leader compare the store with the log.
func (s *Synchronizer) Rescan() { s.step(context.Background(), core.ScanAsked{}) }

// step gives the core an event, unless the reader or term that ctx stands for
// has been replaced.
func (s *Synchronizer) step(ctx context.Context, event core.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.stepLocked(event)
	}
}

func (s *Synchronizer) stepLocked(event core.Event) {
	for _, effect := range s.core.Step(time.Now(), event) {
		switch e := effect.(type) {
		case core.Tail:
			s.stopTail()
			ctx, cancel := context.WithCancel(s.ctx)
			s.stopTail = cancel
			s.workers.Go(func() { s.tail(ctx, e) })
		case core.StopTail:
			s.stopTail()
		case core.Reply:
			if reply, waiting := s.replies[e.Ticket]; waiting {
				reply <- e
			}
		default:
			s.term.perform(effect)
		}
	}
	switch event.(type) {
	case core.Applied, core.Observed, core.Conflicted:
		s.progress.Announce()
	}
}

// wakeWrites lets every waiting write try again. The caller holds mu.
func (s *Synchronizer) wakeWrites() { s.changed.Announce() }
