package check

import (
	"fmt"

	"geosync/internal/store"
)

// Site is the truth about one cluster, as of now.
type Site interface {
	// Doc returns a znode's data, or nil for no znode and for a container.
	Doc(path string) []byte
	// Direct reports whether a path's last change went straight to the store.
	Direct(path string) bool
	// Moment returns the checkpoint's sequence, and a path's stat.
	Moment(path string) (applied uint64, stat store.Stat)
	// Bypassed says what each bypass in turn has done to a key, for as long as the journal has it.
	Bypassed(path string) []Bypassed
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
	unvouched    map[string]uint64  // the keys whose znode a rebuild left ahead of this record, or with none
	direct       map[string]*direct // each key's latest
	// showedAtDelete has the keys that it showed when they were last deleted. A delete that overtakes its create is none to brake.
	showedAtDelete map[string]bool
	topic          topic
	clientActions  clientActions
	localValues    map[float64]bool // all that were ever written here
	approved       map[string]set   // the creates of each key that an operator ever approved
	separated      map[string]bool  // the keys that an operator ever asked to keep apart
}

// Add starts to watch a cluster.
func (c *Checker) Add(cluster *Cluster) {
	cluster.checker = c
	cluster.latest = map[string]entry{}
	cluster.requests = map[uint64]*request{}
	cluster.steps = map[string][]step{}
	cluster.acknowledged = map[string]set{}
	cluster.direct = map[string]*direct{}
	cluster.approved = map[string]set{}
	cluster.separated = map[string]bool{}
	cluster.localValues = map[float64]bool{}
	cluster.everHad = map[string]set{}
	cluster.unvouched = map[string]uint64{}
	cluster.showedAtDelete = map[string]bool{}
	c.clusters = append(c.clusters, cluster)
}

func (c *Cluster) fail(promise Promise, path, format string, args ...any) {
	c.checker.Fail(promise, "%s, %s: %s", c.Name, path, fmt.Sprintf(format, args...))
}
