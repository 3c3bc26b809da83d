// Package check watches a simulated federation and tests geosync's promises.
//
// It never runs the merge or the hold rules to learn what to expect. It works
// from the writes that were made, and from which writes each one came after.
// A record's seen is taken as a claim about that, and is tested too.
package check

import (
	"fmt"
	"slices"

	"geosync/internal/store"
	"geosync/policy/merge"
)

// Promise is one of the guarantees, by its number.
type Promise int

// The promises.
const (
	LogFirst Promise = iota + 1
	NeverRetracted
	OneWriter
	Convergence
	NoLostEdit
	DeletesStayDeleted
	NoSurpriseLoss
	_ // that brokers keep reading is the gateway's promise
	ReadYourWrites
	WriteConcern
	Access
)

func (p Promise) String() string {
	names := [...]string{
		"log first", "never retracted", "one writer", "convergence", "no lost edit", "deletes stay deleted", "no surprise data loss",
		"brokers keep reading", "read your writes", "write concern", "access",
	}
	return fmt.Sprintf("promise %d (%s)", int(p), names[p-1])
}

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	Detail  string
}

func (v *Violation) Error() string { return v.Promise.String() + ": " + v.Detail }

// Key is a znode that the simulation writes, and the one that must exist before it.
type Key struct{ Path, Parent string }

// The keys that the checks know by name.
const (
	Namespace = "/admin/policies/acme/orders" // of Topic
	Group     = "/admin/resourcegroups/gold"
)

// Site is the truth about one cluster, as of now.
type Site interface {
	// Doc returns a znode's data, or nil for no znode and for a container.
	Doc(path string) []byte
	// Direct reports whether a path's last change went straight to the store.
	Direct(path string) bool
	// Moment returns the checkpoint's sequence, and a path's stat.
	Moment(path string) (applied uint64, stat store.Stat)
	// Bypassed says what a bypass has done to a key, for as long as the journal has it.
	Bypassed(path string) (Bypassed, bool)
	// AtStake reports whether a topic in use lies under a key.
	AtStake(path string) bool
	// HasTopic reports whether the cluster has a copy of Topic.
	HasTopic() bool
	// Copy returns what its broker has of the mirrored topic.
	Copy() Copy
}

// Bypassed is a key that was written past the log.
type Bypassed struct {
	Base []byte // its document before that
	// WasDeleted says that this document was, whatever came after.
	WasDeleted bool
}

// Checker watches one run.
type Checker struct {
	// Violation is the first one, or nil.
	Violation *Violation
	// Met counts the situations that checks were put to, such as each kind of hold.
	Met map[string]int

	keys      []Key
	clusters  []*Cluster
	histories map[string]*history
	parsed    map[string]settings
	mirrored  mirrored
}

// New returns a checker of these keys.
func New(keys []Key) *Checker {
	c := &Checker{Met: map[string]int{}, keys: keys, histories: map[string]*history{}, parsed: map[string]settings{}}
	c.mirrored = mirrored{lives: map[merge.Stamp]bool{}, foundUnused: map[*Cluster]bool{}}
	for _, key := range keys {
		c.histories[key.Path] = &history{}
	}
	return c
}

// above returns the keys above one, the nearest first.
func (c *Checker) above(path string) (paths []string) {
	for _, key := range slices.Backward(c.keys) {
		if key.Path == path && key.Parent != "" {
			path = key.Parent
			paths = append(paths, path)
		}
	}
	return paths
}

// Fail notes a violation, unless there is one already.
func (c *Checker) Fail(promise Promise, format string, args ...any) {
	if c.Violation == nil {
		c.Violation = &Violation{promise, fmt.Sprintf(format, args...)}
	}
}

// Cluster watches one cluster.
type Cluster struct {
	Name string
	Site Site
	// Drops has the fields that its brokers leave out of every document that they write.
	Drops []string
	// TrustDeletes makes a delete that went straight to the store a real one.
	TrustDeletes bool
	// NoGateway makes a direct write one that a sync must wait for.
	NoGateway bool
	// Concerns says how many peers must have a write of each key: a number, majority or all.
	Concerns map[string]string
	Links    []Link
	// KeepsLocal makes LocalField one that neither leaves it nor enters it.
	KeepsLocal bool
	// Brake is how many deletes its peers may send before the rest are held, or 0 for any number.
	Brake int

	checker      *Checker
	latest       map[string]entry
	seq, applied uint64 // the most that was ever logged, and applied
	candidates   int
	served       int // the rank of the latest term that has served
	requests     map[uint64]*request
	steps        map[string][]step // every record of each key
	acknowledged map[string]set
	everHad      map[string]set     // the writes of each key that this log had, or a lost one
	unvouched    map[string]bool    // the keys that a rebuild left with a znode and no record
	direct       map[string]*direct // each key's latest
	// showedAtDelete has the keys that it showed when they were last deleted. A delete that overtakes its create is none to brake.
	showedAtDelete map[string]bool
	topic          topic
	deeds          deeds
	localValues    map[float64]bool // all that were ever written here
	approved       map[string]set   // the creates of each key that an operator ever approved
	separated      map[string]bool  // the keys that an operator ever asked to keep apart
}

// Add starts to watch a cluster.
func (c *Checker) Add(cluster *Cluster) {
	cluster.checker, cluster.latest, cluster.requests = c, map[string]entry{}, map[uint64]*request{}
	cluster.steps, cluster.acknowledged, cluster.direct = map[string][]step{}, map[string]set{}, map[string]*direct{}
	cluster.approved, cluster.separated = map[string]set{}, map[string]bool{}
	cluster.localValues, cluster.everHad, cluster.unvouched = map[float64]bool{}, map[string]set{}, map[string]bool{}
	cluster.showedAtDelete = map[string]bool{}
	c.clusters = append(c.clusters, cluster)
}

func (c *Cluster) fail(promise Promise, path, format string, args ...any) {
	c.checker.Fail(promise, "%s, %s: %s", c.Name, path, fmt.Sprintf(format, args...))
}

// request is a client's write.
type request struct {
	ops     []store.Op
	logged  map[string]uint64 // the sequence of each op's record
	past    map[string]set    // each op's write, and all that it came after
	refused bool
	// predatesLog: the log has been rebuilt since it came. mayBeLost: and not from a whole memory.
	predatesLog, mayBeLost bool
	// housekeeping: no operator meant it.
	housekeeping bool
}

// Submitted notes a client's write.
func (c *Cluster) Submitted(id uint64, ops []store.Op) {
	c.requests[id] = &request{ops: ops, logged: map[string]uint64{}, past: map[string]set{}}
}

// Answered tests what the client is told.
func (c *Cluster) Answered(id uint64, outcome store.Outcome) {
	r := c.requests[id]
	r.refused = outcome != store.Committed && outcome != store.InDoubt
	for _, op := range r.ops {
		switch seq := r.logged[op.Path]; {
		case outcome == store.InDoubt:
			c.checker.Met["write in doubt"]++
			c.topic.unanswered = c.topic.unanswered || op.Path == Namespace
		case r.mayBeLost:
		case r.refused && seq > 0:
			c.fail(NeverRetracted, op.Path, "write %d was refused, yet it is record %d", id, seq)
		case r.refused:
			c.checker.Met["refused write"]++
		case seq == 0 || seq > c.applied && !r.predatesLog:
			c.fail(NeverRetracted, op.Path, "write %d was acknowledged before it was logged and applied", id)
		default:
			c.checker.Met["committed write"]++
			c.checkConcern(id, op.Path)
		}
	}
}
