package memory

import (
	"maps"
	"path"
	"slices"
	"strings"

	"geosync/internal/store"
)

// Store is one configuration store, with its election.
type Store struct {
	Backup
	revision   store.Revision
	restores   int
	candidates []*Lease // the leader first
	changes    []change // for watches
}

// change is one key's, or with no path a restore.
type change struct {
	path    string
	deleted bool
}

// Backup is all that a store holds. Its maps are never changed in place.
type Backup struct {
	nodes      map[string]store.Node
	children   map[string]int
	checkpoint []byte
	direct     map[string]bool
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{Backup: Backup{nodes: map[string]store.Node{"/": {Exists: true}}, children: map[string]int{}, direct: map[string]bool{}}}
}

// Lease is a candidate's place in the election.
type Lease struct {
	store    *Store
	restores int
	Card     []byte
}

// Stand adds a candidate behind all others.
func (s *Store) Stand(card []byte) *Lease {
	lease := &Lease{s, s.restores, card}
	s.candidates = append(s.candidates, lease)
	return lease
}

// Leader returns the first candidate, or nil.
func (s *Store) Leader() *Lease {
	if len(s.candidates) == 0 {
		return nil
	}
	return s.candidates[0]
}

// Restore puts a backup in place, which ends every session.
func (s *Store) Restore(backup Backup) {
	s.Backup = backup
	s.candidates = nil
	s.restores++
	s.changes = append(s.changes, change{})
}

// Get returns a znode.
func (b Backup) Get(p string) store.Node {
	node := b.nodes[p]
	node.Orphan = !node.Exists && !b.nodes[path.Dir(p)].Exists
	node.HasChildren = b.children[p] > 0
	node.Open = node.Exists
	node.OpenParent = !node.Orphan
	return node
}

// Direct reports whether the last change of a path, even a delete, was made
// without a lease.
func (b Backup) Direct(p string) bool { return b.direct[p] }

// Write makes a change without a lease.
func (s *Store) Write(op store.Op) error {
	_, err := s.commit([]store.Op{op}, true)
	return err
}

func (s *Store) commit(ops []store.Op, direct bool) ([]store.Stat, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	s.revision++
	next := Backup{maps.Clone(s.nodes), maps.Clone(s.children), s.checkpoint, maps.Clone(s.direct)}
	stats := make([]store.Stat, len(ops))
	for i, op := range ops {
		if !next.apply(op, s.revision) {
			return nil, store.ErrConflict
		}
		stats[i] = next.nodes[op.Path].Stat
		next.direct[op.Path] = direct
	}
	s.Backup = next
	for _, op := range ops {
		s.changes = append(s.changes, change{op.Path, op.Verb == store.Delete})
	}
	return stats, nil
}

func (b Backup) apply(op store.Op, revision store.Revision) bool {
	node, parent := b.nodes[op.Path], path.Dir(op.Path)
	switch {
	case node.Exists == (op.Verb == store.Create):
		return false
	case op.Verb == store.Create:
		if !b.nodes[parent].Exists {
			b.apply(store.Op{Verb: store.Create, Path: parent}, revision)
		}
		b.children[parent]++
		node = store.Node{Exists: true, Stat: store.Stat{Created: revision}}
	case op.Version != store.AnyVersion && op.Version != node.Stat.Version:
		return false
	case op.Verb == store.Set:
		node.Stat.Version++
		node.Stat.Edited = true
	case b.children[op.Path] > 0:
		return false
	default:
		b.children[parent]--
		delete(b.nodes, op.Path)
		return true
	}
	node.Data, node.Stat.Modified = op.Data, revision
	b.nodes[op.Path] = node
	return true
}

// Stands reports whether the candidate is still in the election.
func (l *Lease) Stands() bool { return slices.Contains(l.store.candidates, l) }

// MayRead fails once the store has been restored. Until then even a deposed
// leader reads on, unlike on a store.Lease, so that simulations meet more late appends.
func (l *Lease) MayRead() error {
	if l.restores != l.store.restores {
		return store.ErrDeposed
	}
	return nil
}

// Resign leaves the election.
func (l *Lease) Resign() {
	l.store.candidates = slices.DeleteFunc(l.store.candidates, func(other *Lease) bool { return other == l })
}

// Checkpoint returns what the last Apply stored, or nil.
func (b Backup) Checkpoint() []byte { return b.checkpoint }

// Read returns one znode per path.
func (b Backup) Read(paths []string) []store.Node {
	nodes := make([]store.Node, len(paths))
	for i, p := range paths {
		nodes[i] = b.Get(p)
	}
	return nodes
}

// List returns the paths under root, down to depth levels below it.
func (b Backup) List(root string, depth int) []string {
	var paths []string
	for p := range b.nodes {
		if rest, ok := strings.CutPrefix(p, root+"/"); ok && strings.Count(rest, "/") < depth {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

// Apply is store.Lease.Apply.
func (l *Lease) Apply(ops []store.Op, checkpoint []byte) ([]store.Stat, error) {
	if l.store.Leader() != l {
		return nil, store.ErrDeposed
	}
	stats, err := l.store.commit(ops, false)
	if err == nil {
		l.store.checkpoint = checkpoint
	}
	return stats, err
}
