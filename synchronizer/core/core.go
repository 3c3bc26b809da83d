// Package core makes every decision of a sidecar: events go in, and effects
// come out. It has no goroutine, clock, randomness or I/O, and nothing in it
// depends on map order, so a simulator can run it and replay any run.
//
// A term goes through these steps, and any doubt ends it:
//
//	read the checkpoint, acquire the log, append a barrier, read up to it,
//	apply the records above the checkpoint, serve
//
// It serves in batches: observe the znodes, plan, append, apply. While one
// batch is applied, the next may get as far as its append.
package core

import (
	"errors"
	"fmt"
	"time"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/wal"
)

// Options say which cluster the core serves.
type Options struct {
	Cluster string
	Scope   policy.Scope
	Drift
	Holds policy.Holds
	// MaxClockLead is how far ahead of this clock a peer's write may be before it is held, or 0.
	MaxClockLead time.Duration
	// BurstRecords replaces burstRecords, unless it is 0.
	BurstRecords int
}

// Drift says what becomes of a write that went straight to the store.
type Drift struct {
	// RevertEdits puts a document back, instead of replicating its edit.
	RevertEdits bool
	// TrustDeletes replicates a delete that the watch saw, and holds one that it did
	// not, instead of putting the znode back. A cluster with no gateway has no other way to delete.
	TrustDeletes bool
}

// Core is one sidecar, as standby and as leader.
type Core struct {
	Options
	brokers     policy.Brokers
	graph       cluster.Graph
	now         time.Time
	brokerClock brokerClock
	effects     []Effect

	snapshot *compaction.Snapshot
	trail    *wal.Trail
	// pieceTimes dates each key's latest piece, whose record may have been cut short.
	pieceTimes map[string]int64
	tailErr    error // why the log is not being read, if it is not
	lostFolds  lostFolds
	latest     []wal.Message

	// vanished has the keys whose delete is the last that an unbroken watch saw of
	// them, until it is logged. It outlives terms, since the watch does.
	vanished map[string]bool
	touches  uint64
	drifted  Drifted
	sharers  []string

	term *term // nil in a standby
}

// New returns a standby that has read nothing.
func New(options Options) *Core {
	return &Core{
		Options: options, snapshot: compaction.NewSnapshot(), trail: wal.NewTrail(wal.Cursor{}),
		tailErr: errors.New("no contact with the broker yet"), vanished: map[string]bool{}, pieceTimes: map[string]int64{},
	}
}

func (c *Core) emit(effect Effect) { c.effects = append(c.effects, effect) }

// Step takes one event, and returns what is to be done about it.
func (c *Core) Step(now time.Time, event Event) []Effect {
	c.now, c.effects = now, nil
	c.noteWatchEvent(event)
	switch e := event.(type) {
	case Started:
		c.emit(Tail{From: c.trail.Resume()})
	case Tailed:
		c.tailed(e.Message)
	case TailPolled:
		if _, err := c.trail.Reached(e.Head); err != nil {
			c.restartTail(err)
		} else if !errors.As(c.tailErr, new(Stopped)) {
			c.tailErr = nil
		}
	case TailBroke:
		c.restartTail(e.Err)
	case BrokersLearned:
		c.brokers = e.Brokers
		c.brokerClock = brokerClock{e.Brokers.Clock, now}
	case RulesChosen:
		c.Drift = e.Drift
		c.sharers = e.SharedWith
		c.Holds = e.Holds
		c.graph = e.Graph
	case Ordered:
		if c.serving() {
			c.term.order(e)
		} else {
			c.emit(Reply{Ticket: e.Ticket, Result: refusal("this sidecar does not lead")})
		}
	case Lacking:
		if c.serving() {
			c.term.askToMend(e)
		} else {
			c.emit(Reply{Ticket: e.Ticket, Result: refusal("this sidecar does not lead")})
		}
	case Elected:
		c.term = newTerm(c, e)
		c.emit(ReadCheckpoint{})
	case Submitted:
		if !c.serving() || c.term.actor != e.Term {
			c.emit(Reply{Ticket: e.Ticket, Result: refusal("the leader has changed"), Retry: true})
		} else {
			c.term.submit(e)
		}
	default:
		if c.term != nil {
			c.term.step(event)
		}
	}
	c.lostFolds.forget(c.snapshot)
	if c.term != nil {
		c.term.dispatch()
	}
	return c.effects
}

func (c *Core) noteWatchEvent(event Event) {
	switch e := event.(type) {
	case Touched:
		c.touches++
		delete(c.vanished, e.Key.Path)
	case Vanished:
		if !c.snapshot.IsTombstone(e.Key.Path) {
			c.vanished[e.Key.Path] = true
		}
	case WatchResumed:
		clear(c.vanished)
	}
}

func (c *Core) serving() bool { return c.term != nil && c.term.phase == serving }

func refusal(format string, args ...any) store.Result {
	return store.Result{Outcome: store.Refused, Reason: fmt.Sprintf(format, args...)}
}

// Stopped is a fault that no later term will get past without an operator.
type Stopped struct{ error }

func (s Stopped) Unwrap() error { return s.error }

func stopped(format string, args ...any) error { return Stopped{fmt.Errorf(format, args...)} }

// lost is a Stopped that only a new log gets past.
func (c *Core) lost(format string, args ...any) error {
	return stopped("the log is lost: %w; `geosync log rebuild --cluster %s` starts a new one", fmt.Errorf(format, args...), c.Cluster)
}

func (c *Core) replicates(key policy.Key) bool {
	_, ok := policy.ParseKey(key.Path, c.Scope.OptIn...)
	return ok
}

// keysOf drops the paths that do not replicate.
func (c *Core) keysOf(paths []string) []policy.Key {
	keys := make([]policy.Key, 0, len(paths))
	for _, path := range paths {
		if key, ok := policy.ParseKey(path, c.Scope.OptIn...); ok {
			keys = append(keys, key)
		}
	}
	return keys
}
