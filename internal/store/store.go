// Package store defines what geosync needs from a cluster's configuration
// store: keys with versions, an election, and a watch. Paths are Pulsar's own,
// such as /admin/policies/acme; an adapter maps them to its own.
package store

import (
	"context"
	"errors"
	"time"
)

// A store's capacity bounds the data of one key, and the Bytes of all ops of one Apply.
const (
	// MinCapacity is what every store takes.
	MinCapacity = 1_000_000
	// MaxCapacity is the most that geosync uses. Brokers read no more.
	MaxCapacity = 10 << 20
)

var (
	// ErrConflict means that a key was not as its Op expected, or may not be written. The write
	// changed nothing but what Landed says, and any lease still holds.
	ErrConflict = errors.New("a key changed since it was read")
	// ErrDeposed means that the lease has ended, and that the call changed nothing.
	ErrDeposed = errors.New("this sidecar is no longer the leader")
	// ErrNoGuard means that ApplyWhile changed nothing, because its guard is missing.
	ErrNoGuard = errors.New("the key that guards the write does not exist")
	// ErrNoLeader means that nobody stands in the election.
	ErrNoLeader = errors.New("no sidecar is the leader")
)

// Partial is an ErrConflict after which these changes stand. A delete's Stat is zero.
type Partial map[string]Stat

func (Partial) Error() string { return ErrConflict.Error() }
func (Partial) Unwrap() error { return ErrConflict }

// Landed returns the changes that stand after an ErrConflict, by path.
func Landed(err error) map[string]Stat {
	landed, _ := errors.AsType[Partial](err)
	return landed
}

// Store is one sidecar's connection to the store. It reconnects by itself.
type Store interface {
	Reader
	// Campaign waits until the caller leads. Others read card through Leader.
	// Calls never overlap, and a new one withdraws what earlier ones left behind.
	// Once any has stood, the cluster's Home exists.
	Campaign(ctx context.Context, card []byte) (Lease, error)
	// MakeHome makes that before any has.
	MakeHome(ctx context.Context) error
	// Leader returns the card of the sidecar that leads now.
	Leader(ctx context.Context) ([]byte, error)
	// DeposeAll withdraws every candidate, the leader last. No change of theirs lands afterwards, though a checkpoint may.
	DeposeAll(ctx context.Context) error
	// ApplyWhile makes changes with no lease, provided that the key guard exists. After
	// an error any prefix of them may stand. If the guard goes meanwhile, they are in doubt.
	ApplyWhile(ctx context.Context, guard string, changes []Op) ([]Stat, error)
	// Watch reports changes under /admin until ctx ends. A Store has one at a time.
	Watch(ctx context.Context, listener Listener)
	// Flush returns true once the watch has reported all changes so far, or a gap.
	Flush(ctx context.Context) bool
	// Capacity finds out how much this store takes.
	Capacity(ctx context.Context) (int, error)
	// Ping fails unless the store answers a read.
	Ping(ctx context.Context) error
	Close()
}

// Listener hears of a store's changes, in order. Its functions must not block.
type Listener struct {
	// Changed gets each key that is created, set or deleted, if geosync may read it.
	Changed func(path string, deleted bool)
	// Gap says that anything may have changed before now. It also comes first.
	Gap func()
}

// Watched is a store that is only read, such as the brokers' local one.
type Watched interface {
	// Run reports changes until ctx ends, and is called once.
	Run(ctx context.Context, listener Listener)
	// Flush reports whether it does so just now.
	Flush(ctx context.Context) bool
	// Read returns nil for no key.
	Read(ctx context.Context, path string) ([]byte, error)
	Children(ctx context.Context, path string) ([]string, error)
}

// Reader reads a store. Its methods may run side by side.
type Reader interface {
	// Checkpoint returns what the last Apply of any lease stored, or nil.
	Checkpoint(ctx context.Context) ([]byte, error)
	// Read returns one Node per path, no older than the last Apply of any lease.
	Read(ctx context.Context, paths []string) ([]Node, error)
	Walker
}

// Walker lists keys.
type Walker interface {
	// Walk visits the paths in a tree, in parts and in no order.
	// It leaves out what lies under a key that may not be read.
	Walk(ctx context.Context, tree Tree, visit func(paths []string) error) error
}

// Tree is the paths under Root, down to Depth levels below it.
type Tree struct {
	Root  string
	Depth int
	// Spares, if set, names the keys on the last level but one whose children a walk may leave out.
	Spares func(parent string) bool
}

// Lease is the store as one term sees it. Read returns no data that was written after the lease
// ended, or a term that has not yet heard of a bypass would log bypassed writes.
type Lease interface {
	Reader
	// Apply makes the changes, each only if its key is as expected, and then stores the checkpoint.
	// So that is a lower bound: after an error any subset of the changes may stand without it.
	// None lands once a later lease has begun. It returns a Stat per change, zero for a delete.
	// A create needs no parent. An error other than ErrConflict and ErrDeposed leaves the outcome in doubt.
	Apply(ctx context.Context, changes []Op, checkpoint []byte) ([]Stat, error)
	// Lost closes when the lease is known to have ended.
	Lost() <-chan struct{}
	// Resign ends the lease. It does not wait long for a dead store.
	Resign()
}

// Node is a key as the store has it.
type Node struct {
	Exists      bool
	Data        []byte
	Stat        Stat
	HasChildren bool
	Ephemeral   bool // it goes with a client's session, so it is no document
	Orphan      bool // it does not exist, and neither does its parent
	// What the store's permissions keep geosync from doing.
	Hidden    bool // reading it; it exists, and Data is nil
	Immutable bool // setting its data
	Pinned    bool // deleting it or, if it is missing, creating it
	// What they let anybody do.
	Open       bool // all to it; it exists
	OpenParent bool // all to its parent, which exists and can have children
}

// Revision orders the changes of one key, and in some stores of all. It is above 0, and a restore may turn it back.
type Revision int64

// Stat dates a key.
type Stat struct {
	// Version changes with each write of the key.
	Version  int64
	Modified Revision
	// Created is 0 in a store whose revisions do not order the changes of different keys.
	Created               Revision
	CreatedAt, ModifiedAt int64 // Unix milliseconds, by the store's clock
	Edited                bool  // it has been set since it was made
	// Record is that of the last Op that a lease made on the key, in a store whose Apply can land in part.
	Record uint64
	// Native is the store's own form of all this, if its gateway needs that.
	Native []byte
}

// clockSkewMillis is how far apart the clocks of a store's servers are taken to be.
const clockSkewMillis = 250

// MadeAfter reports whether the key is sure to be younger than the last write of another.
func (s Stat) MadeAfter(other Stat) bool {
	if s.Created > 0 {
		return other.Modified > 0 && s.Created > other.Modified
	}
	return other.Modified > 0 && s.CreatedAt > other.ModifiedAt+clockSkewMillis
}

// Verb is what an Op does.
type Verb uint8

// The verbs.
const (
	Create Verb = iota + 1
	Set
	Delete
)

// AnyVersion matches every version of a key.
const AnyVersion = -1

// Op is one change of one key.
type Op struct {
	Verb    Verb
	Path    string
	Data    []byte // Create and Set
	Version int64  // Set and Delete: the version expected, or AnyVersion
	// Record is the sequence of the record whose doc it applies, or 0.
	Record uint64
	// Attrs is whatever else a client creates a key with, such as who may read it.
	// Only the adapter reads it, and nil is the store's default.
	Attrs []byte
	// Unproven says that the store has not been asked whether its client may make it.
	Unproven bool
	// Orphan says that a create's parent is likely to be missing. It only spares a failed try.
	Orphan bool
	// Operator says that Data is from one of geosync's commands, and from no broker.
	Operator bool
	// By names the caller or the broker, for people.
	By string
	// Repeats, if above 0, says that its client may have missed the answer to a write
	// that was made at least this long ago, and be doing that again.
	Repeats time.Duration
}

// Bytes bounds what the op counts toward a store's capacity.
func (op Op) Bytes() int {
	const attrsGrowth = 4 // an adapter may spell them out
	return OpOverheadBytes + len(op.Path) + len(op.Data) + attrsGrowth*len(op.Attrs)
}

// OpOverheadBytes is what an op adds to an Apply besides its path, data and attrs.
const OpOverheadBytes = 128

// Home returns the path under which a cluster's sidecars keep their own keys.
func Home(cluster string) string { return "/geosync/" + cluster }

// CheckpointPath returns the key of a cluster's checkpoint.
func CheckpointPath(cluster string) string { return Home(cluster) + "/checkpoint" }

// ElectionPath returns the parent of the ephemeral key that each of a cluster's sidecars stands for election with.
func ElectionPath(cluster string) string { return Home(cluster) + "/election" }
