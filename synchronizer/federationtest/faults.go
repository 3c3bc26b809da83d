package federationtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/synchronizer/memory"
)

// SessionTimeout is how long the store keeps the lease of a sidecar that is silent.
const SessionTimeout = 5 * time.Second

// baseLatency is what every call takes, so that no loop can keep the clock from moving.
const baseLatency = time.Millisecond

// Fault is a kind of thing that goes wrong.
type Fault string

// The faults.
const (
	Latency     Fault = "latency"
	LostLease   Fault = "lost lease"
	Killed      Fault = "killed sidecar"
	Frozen      Fault = "frozen sidecar"
	Partition   Fault = "partition"
	Compaction  Fault = "compaction"
	Restore     Fault = "restored store"
	DirectWrite Fault = "direct write"
	WatchGap    Fault = "gap in the watch"

	// These are for Arm.
	TornAppend  Fault = "append that fails after a prefix"
	LostApply   Fault = "apply whose answer is lost"
	LostForward Fault = "forwarded write whose answer is lost"
)

// Faults lists them all.
func Faults() []Fault {
	return []Fault{Latency, LostLease, Killed, Frozen, Partition, Compaction, Restore, DirectWrite, WatchGap, TornAppend, LostApply, LostForward}
}

var (
	errKilled   = errors.New("the sidecar was killed")
	errInjected = errors.New("the connection was lost")
)

// Arm has a fault strike the next call that it fits.
func (c *Cluster) Arm(fault Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.armed[fault] = true
}

func (s *Sidecar) strikes(fault Fault) bool {
	c := s.cluster
	c.mu.Lock()
	armed := c.armed[fault]
	delete(c.armed, fault)
	c.mu.Unlock()
	if armed {
		c.federation.fire(fault, s.Name)
	}
	return armed
}

// Point is a moment in a leader's batch.
type Point string

// The points.
const (
	BeforeAppend Point = "before the append"
	BeforeApply  Point = "before the apply"
	AfterApply   Point = "after the apply"
)

// Trap calls a function once, on the next sidecar to come to a point with a key's change.
func (c *Cluster) Trap(point Point, spring func(*Sidecar)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traps[point] = spring
}

func (s *Sidecar) reach(point Point) {
	c := s.cluster
	c.mu.Lock()
	spring := c.traps[point]
	delete(c.traps, point)
	c.mu.Unlock()
	if spring != nil {
		spring(s)
	}
}

// Slow adds up to so much to each call of the cluster's sidecars.
func (c *Cluster) Slow(by time.Duration) {
	c.latency.Store(int64(by))
	if by > 0 {
		c.federation.fire(Latency, c.Name)
	}
}

// Isolate silences all reading of logs between this cluster and the others, until Reconnect.
func (c *Cluster) Isolate() {
	c.border.shut()
	c.federation.fire(Partition, c.Name)
}

// Reconnect undoes Isolate.
func (c *Cluster) Reconnect() {
	c.border.open()
	c.federation.logger.Info("reconnected", "at", c.Name)
}

// Compact compacts the log, and returns how many messages that removed.
func (c *Cluster) Compact() (removed int) {
	c.Log.Do(func(l *memory.Log) { removed = l.Compact() })
	if removed > 0 {
		c.federation.fire(Compaction, c.Name)
	}
	return removed
}

// Backup returns all that the store holds.
func (c *Cluster) Backup() (backup memory.Backup) {
	c.Store.Do(func(s *memory.Store) { backup = s.Backup })
	return backup
}

// Restore puts a backup in place.
func (c *Cluster) Restore(backup memory.Backup) {
	c.Store.Do(func(s *memory.Store) { s.Restore(backup) })
	c.federation.fire(Restore, c.Name)
}

// WriteDirectly changes the store behind the sidecars' backs.
func (c *Cluster) WriteDirectly(op store.Op) (err error) {
	c.Store.Do(func(s *memory.Store) { err = s.Write(op) })
	if err == nil {
		c.federation.fire(DirectWrite, c.Name+" "+op.Path)
	}
	return err
}

// LoseLease ends the sidecar's lease, if it has one.
func (s *Sidecar) LoseLease() {
	if s.store.expire() {
		s.cluster.federation.fire(LostLease, s.Name)
	}
}

// HideLostLease keeps the store from telling the sidecar that a lease has ended.
func (s *Sidecar) HideLostLease() (tell func()) {
	s.store.told.shut()
	return s.store.told.open
}

// Kill ends the sidecar with no handover. Its lease lasts for SessionTimeout.
func (s *Sidecar) Kill() {
	s.killed.Store(true)
	s.cancel()
	s.thawed.open()
	s.cluster.federation.fire(Killed, s.Name)
	time.AfterFunc(SessionTimeout, func() { s.store.expire() })
}

// Freeze holds up the sidecar's calls and their answers until Thaw, whatever their
// deadlines. Meanwhile it keeps no lease for longer than SessionTimeout.
func (s *Sidecar) Freeze() {
	thawed := s.thawed.shut()
	s.cluster.federation.fire(Frozen, s.Name)
	go func() {
		for wait.Until(s.running, SessionTimeout, thawed) && s.thawed.isShut() {
			s.store.expire()
		}
	}()
}

// Thaw undoes Freeze.
func (s *Sidecar) Thaw() { s.thawed.open() }

// DropWatch has the sidecar's watch miss all changes, and then report a gap when resume is called.
func (s *Sidecar) DropWatch() (resume func()) {
	s.store.deaf.Store(true)
	s.cluster.federation.fire(WatchGap, s.Name)
	return s.store.resumeWatch
}

// travel is one way of a call. It fails if the sidecar is killed by the end of it.
func (s *Sidecar) travel() error {
	time.Sleep(baseLatency + rand.N(time.Duration(s.cluster.latency.Load())+1))
	return s.alive()
}

// alive waits while the sidecar is frozen.
func (s *Sidecar) alive() error {
	_ = s.thawed.pass(context.Background()) // that never ends
	if s.killed.Load() {
		return errKilled
	}
	return nil
}

// gate holds up those who would pass while it is shut. The zero gate is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while it is open
}

func (g *gate) shut() (opened <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
	return g.opened
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

func (g *gate) isShut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened != nil
}

func (g *gate) pass(ctx context.Context) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened == nil {
		return nil
	}
	select {
	case <-opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
