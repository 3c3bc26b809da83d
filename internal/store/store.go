// Package store defines what geosync needs from a cluster's configuration
// store. Paths are Pulsar's own, such as /admin/policies/acme: adapters add
// any chroot.
package store

import (
	"context"
	"errors"
)

// MaxDocumentBytes bounds the data that geosync writes to one znode, and the
// paths and data of one Apply. It keeps a request under ZooKeeper's default
// jute.maxbuffer, beyond which the server drops the connection.
const MaxDocumentBytes = 1_000_000

var (
	// ErrConflict means that an Apply changed nothing, because a znode was not
	// as its Change expected or may not be written. The lease still holds.
	ErrConflict = errors.New("a znode changed since it was read")
	// ErrDeposed means that the lease has ended, and that the call changed nothing.
	ErrDeposed = errors.New("this sidecar is no longer the leader")
	// ErrNoLeader means that nobody stands in the election.
	ErrNoLeader = errors.New("no sidecar is the leader")
)

// Store is one sidecar's connection to the store. It reconnects by itself.
type Store interface {
	// Campaign waits until the caller leads. Others read card through Leader.
	// Calls never overlap, and a new one withdraws what earlier ones left behind.
	Campaign(ctx context.Context, card []byte) (Lease, error)
	// Leader returns the card of the sidecar that leads now.
	Leader(ctx context.Context) ([]byte, error)
	// Ping fails unless the store answers a read.
	Ping(ctx context.Context) error
	Close()
}

// Lease is the store as one term sees it. Its methods may run side by side.
type Lease interface {
	Access
	// Lost closes when the lease is known to have ended.
	Lost() <-chan struct{}
	// Resign ends the lease. It does not wait long for a dead store.
	Resign()
}

// Access reads and writes znodes.
type Access interface {
	// Checkpoint returns what the last Apply of any lease stored, or nil.
	Checkpoint(ctx context.Context) ([]byte, error)
	// Read returns one Node per path, no older than the last Apply of any lease.
	Read(ctx context.Context, paths []string) ([]Node, error)
	// List returns the paths under root, down to depth levels below it.
	// It leaves out the children of a znode that may not be read.
	List(ctx context.Context, root string, depth int) ([]string, error)
	// Apply makes the changes and stores the checkpoint, all or nothing, and
	// only while the lease holds. It returns a Stat per change, zero for a
	// delete. A create's missing ancestors are made as containers. An error
	// other than ErrConflict and ErrDeposed leaves the outcome in doubt.
	Apply(ctx context.Context, changes []Op, checkpoint []byte) ([]Stat, error)
}

// Node is a znode as the leader finds it.
type Node struct {
	Exists    bool
	Data      []byte
	Stat      Stat
	Orphan    bool // it does not exist, and neither does its parent
	Hidden    bool // it exists, but its ACL keeps geosync from reading it; Data is nil
	Immutable bool // its ACL keeps geosync from setting its data
	// Pinned says that the ACL of its parent, or of the nearest ancestor that
	// exists, keeps geosync from deleting it or, if it is missing, creating it.
	Pinned bool
}

// Stat is ZooKeeper's record of a znode.
type Stat struct {
	Czxid, Mzxid, Ctime, Mtime  int64
	Version, Cversion, Aversion int32
	EphemeralOwner              int64
	DataLength, NumChildren     int32
	Pzxid                       int64
}

// ACL is one entry of a znode's access list.
type ACL struct {
	Perms      int32
	Scheme, ID string
}

// Verb is what an Op does.
type Verb uint8

// The verbs.
const (
	Create Verb = iota + 1
	Set
	Delete
)

// AnyVersion matches every version of a znode.
const AnyVersion = -1

// Op is one change of one znode.
type Op struct {
	Verb    Verb
	Path    string
	Data    []byte // Create and Set
	Version int32  // Set and Delete: the version expected, or AnyVersion
	ACL     []ACL  // Create; empty means open to everyone
	// Operator says that Data is from one of geosync's commands, and from no broker.
	Operator bool
}

// CheckpointPath returns the znode of a cluster's checkpoint.
func CheckpointPath(cluster string) string { return "/geosync/" + cluster + "/checkpoint" }
