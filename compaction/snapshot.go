// Package compaction folds a log into the latest record of each key. That is
// also what the broker's compaction keeps, so a fold gives the same snapshot
// from a raw log and from a compacted one.
package compaction

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/btree"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/wal"
)

// maxRecent is how many of the latest records After finds without a search.
const maxRecent = 1 << 15

type heldKey struct {
	policy.Key
	reason string
	bytes  int // of its state
}

type recent struct {
	path string
	seq  uint64
}

// Snapshot is the fold of one log. It is not safe for concurrent use.
type Snapshot struct {
	slots                            *btree.Map[string, slot]
	children                         *btree.Map[string, int] // shown keys under each parent
	packers                          map[policy.Kind]*packer
	head                             wal.Header
	checksum                         uint64
	held                             map[string]heldKey
	reasons                          map[string]int        // keys held for each
	withdrawing                      map[string]policy.Key // the namespaces with withdrawn grants
	conflicts, shown, apart, unknown int
	mirrored                         int // of the shown ones
	brakedMirrored, remains          int
	// recent has every record after floor. Clones share it, so it is never overwritten.
	recent        []recent
	floor         uint64
	lastInherited *atomic.Pointer[inheritance]
	decoded       *decoded // nil until a record is added
	scratch       []byte
}

// NewSnapshot returns the fold of an empty log.
func NewSnapshot() *Snapshot {
	return &Snapshot{
		slots: &btree.Map[string, slot]{}, children: &btree.Map[string, int]{},
		packers: map[policy.Kind]*packer{}, held: map[string]heldKey{}, reasons: map[string]int{},
		withdrawing: map[string]policy.Key{}, lastInherited: new(atomic.Pointer[inheritance]),
	}
}

// Clone returns a copy, which another goroutine may use. Its cost depends on the
// held keys alone: the rest is shared until either side changes it.
func (s *Snapshot) Clone() *Snapshot {
	clone := *s
	clone.slots = s.slots.Copy()
	clone.children = s.children.Copy()
	clone.recent = slices.Clip(s.recent)
	clone.held = maps.Clone(s.held)
	clone.reasons = maps.Clone(s.reasons)
	clone.decoded = nil
	clone.scratch = nil
	clone.packers = map[policy.Kind]*packer{}
	clone.lastInherited = new(atomic.Pointer[inheritance])
	clone.withdrawing = maps.Clone(s.withdrawing)
	return &clone
}

func (s *Snapshot) slot(path string) slot {
	found, _ := s.slots.Get(path)
	return found
}

// Add folds in a record and its payload. Barriers and repeats change nothing.
func (s *Snapshot) Add(r wal.Record, payload []byte) {
	old := s.slot(r.Path)
	if r.Seq <= old.seq {
		return
	}
	key, known := policy.ParseKey(r.Path, policy.Optional()...)
	flags := byte(isUnknown)
	if known {
		flags = flagsOf(key, r)
	}
	next := s.put(key.Kind, r, flags, payload)
	s.checksum += digest(r.Path, r.Seq) - digest(r.Path, old.seq)
	if s.decoded == nil {
		s.decoded = new(decoded)
	}
	s.decoded.add(r)
	if r.Seq > s.head.Seq {
		s.head = r.Header
	}
	if len(s.recent) == maxRecent {
		for _, dropped := range s.recent[:maxRecent/2] {
			s.floor = max(s.floor, dropped.seq)
		}
		s.recent = s.recent[maxRecent/2:]
	}
	s.recent = append(s.recent, recent{r.Path, r.Seq})
	s.unknown += delta(old.is(isUnknown), next.is(isUnknown))
	if !known {
		return
	}
	s.conflicts += delta(old.is(isConflicted), next.is(isConflicted))
	s.apart += delta(old.is(isApart), next.is(isApart))
	s.remains += delta(old.is(isRemains), next.is(isRemains))
	delete(s.withdrawing, r.Path)
	if len(r.Entry.Withdrawals()) > 0 {
		s.withdrawing[r.Path] = key
	}
	if more := delta(old.is(isShown), next.is(isShown)); more != 0 {
		s.shown += more
		if key.Kind.IsMirrored() {
			s.mirrored += more
		}
		parent := key.Pins()
		if count, _ := s.children.Get(parent); count+more == 0 {
			s.children.Delete(parent)
		} else {
			s.children.Set(parent, count+more)
		}
	}
	if was, held := s.held[r.Path]; held {
		s.reasons[was.reason]--
		s.countBraked(key, was.reason, -1)
		delete(s.held, r.Path)
	}
	if r.Entry.Hold != "" {
		s.held[r.Path] = heldKey{key, r.Entry.Hold, r.Entry.State.Bytes()}
		s.reasons[r.Entry.Hold]++
		s.countBraked(key, r.Entry.Hold, 1)
	}
}

func (s *Snapshot) countBraked(key policy.Key, reason string, more int) {
	if reason == hold.Brake && key.Kind.IsMirrored() {
		s.brakedMirrored += more
	}
}

func flagsOf(key policy.Key, r wal.Record) (flags byte) {
	if r.Entry.Doc != nil {
		flags |= isShown
	}
	if len(r.Entry.Conflicts(key)) > 0 {
		flags |= isConflicted
	}
	if r.Entry.Apart || len(r.Entry.ApartClusters()) > 0 || passesOverALife(r.Entry) {
		flags |= isApart
	}
	if r.Does(wal.Deleted) {
		flags |= isRemains
	}
	return flags
}

// passesOverALife is true of a key that was decided while a cluster kept one above it apart.
func passesOverALife(e policy.Entry) bool {
	return e.Hold == "" && len(e.State.Living()) > len(e.Accepted)
}

func (s *Snapshot) put(kind policy.Kind, r wal.Record, flags byte, payload []byte) slot {
	next := slot{seq: r.Seq}
	rest, pathAt := cutPath(s.scratch[:0], payload, r.Path)
	if cap(rest) <= maxModelBytes {
		s.scratch = rest
	}
	if s.slots.Len() >= packFrom {
		if s.packers[kind] == nil {
			s.packers[kind] = &packer{}
		}
		rest, next.model = s.packers[kind].pack(rest)
	}
	// One object for each key halves the collector's work.
	both := r.Path + string([]byte{flags, pathAt}) + string(rest)
	next.data = both[len(r.Path):]
	s.slots.Set(both[:len(r.Path)], next)
	return next
}

// delta returns what to add to a count when a key's flag goes from was to is.
func delta(was, is bool) int {
	switch {
	case was == is:
		return 0
	case is:
		return 1
	default:
		return -1
	}
}

// Checksum returns what sum becomes when the key's record here is replaced by
// one with this sequence. Sums add up in any order, so they survive compaction.
func (s *Snapshot) Checksum(sum uint64, path string, seq uint64) uint64 {
	return sum - digest(path, s.slot(path).seq) + digest(path, seq)
}

func digest(path string, seq uint64) uint64 {
	if seq == 0 {
		return 0
	}
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(append(make([]byte, 0, 256), path...), seq))
	return binary.BigEndian.Uint64(sum[:])
}

// Head returns the header of the latest record, which is zero if there is none.
func (s *Snapshot) Head() wal.Header { return s.head }

// Whole reports whether no key's latest record is missing. It tells the truth
// only at the head of a log that was read from its start.
func (s *Snapshot) Whole() bool { return s.checksum == s.head.Checksum }

// Get returns a key's latest record, or the zero Record. What it refers to is shared, and must not be changed.
func (s *Snapshot) Get(path string) wal.Record {
	found := s.slot(path)
	if r := s.decoded.get(path, found.seq); r != nil {
		return *r
	}
	payload := found.payload(path)
	if payload == nil {
		return wal.Record{}
	}
	r, _ := wal.Decode(wal.Message{Key: path, Payload: payload}) // it was decoded or encoded here once
	return r
}

// Doc returns a key's doc, or nil.
func (s *Snapshot) Doc(path string) []byte { return s.Get(path).Entry.Doc }

// Payload returns a key's latest record as it is stored, or nil.
func (s *Snapshot) Payload(path string) []byte { return s.slot(path).payload(path) }

// Sequence returns that of a key's latest record, or 0.
func (s *Snapshot) Sequence(path string) uint64 { return s.slot(path).seq }

// Conflicted returns, in order, the keys with an edit that lost.
func (s *Snapshot) Conflicted() []string { return s.flagged(isConflicted, s.conflicts) }

// Apart returns, in order, the keys that some cluster keeps apart, or did when they were decided.
func (s *Snapshot) Apart() []string { return s.flagged(isApart, s.apart) }

// Remains returns, in order, the deleted keys whose latest record still has their settings.
func (s *Snapshot) Remains() []string { return s.flagged(isRemains, s.remains) }

// Unknown returns, in order, the keys of kinds that only a later release knows. Their
// records count toward the checksum, and no other method lists them but After.
func (s *Snapshot) Unknown() []string { return s.flagged(isUnknown, s.unknown) }

func (s *Snapshot) flagged(flag byte, count int) (paths []string) {
	for path, slot := range s.slots.Scan {
		if len(paths) == count {
			break
		}
		if slot.is(flag) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Shown reports whether the key's record has a doc.
func (s *Snapshot) Shown(path string) bool { return s.slot(path).is(isShown) }

// IsTombstone reports whether the key has a record, and no doc in it.
func (s *Snapshot) IsTombstone(path string) bool {
	found := s.slot(path)
	return found.seq > 0 && !found.is(isShown|isUnknown)
}

// HasChildren reports whether a key under this one is shown.
func (s *Snapshot) HasChildren(path string) bool {
	_, has := s.children.Get(path)
	return has
}

// Paths returns, in order, the keys that pass a test of their sequence and
// of whether they are shown.
func (s *Snapshot) Paths(keep func(seq uint64, shown bool) bool) []string {
	var paths []string
	for path, slot := range s.slots.Scan {
		if !slot.is(isUnknown) && keep(slot.seq, slot.is(isShown)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// From yields, in order, the keys from this path on.
func (s *Snapshot) From(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.slots.Ascend(path, func(path string, slot slot) bool { return slot.is(isUnknown) || yield(path) })
	}
}

// Under yields, in order, the keys whose paths start so.
func (s *Snapshot) Under(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := range s.From(prefix) {
			if !strings.HasPrefix(path, prefix) || !yield(path) {
				return
			}
		}
	}
}

// Namespaces yields the doc of each namespace that is shown.
func (s *Snapshot) Namespaces(yield func([]byte) bool) {
	for path, slot := range s.slots.Scan {
		if key, _ := policy.ParseKey(path, policy.Optional()...); key.Kind == policy.Namespace && slot.is(isShown) && !yield(s.Doc(path)) {
			return
		}
	}
}

// After returns, in no order, the keys whose latest record comes after this one.
func (s *Snapshot) After(seq uint64) (paths []string) {
	if seq < s.floor {
		for path, slot := range s.slots.Scan {
			if slot.seq > seq {
				paths = append(paths, path)
			}
		}
		return paths
	}
	// Mostly they are the last of the recent ones, so the search can stop early.
	left := s.head.Seq - min(seq, s.head.Seq)
	for i := len(s.recent) - 1; i >= 0 && left > 0; i-- {
		r := s.recent[i]
		if r.seq <= seq {
			continue
		}
		left--
		if s.slot(r.path).seq == r.seq {
			paths = append(paths, r.path)
		}
	}
	slices.Reverse(paths)
	return paths
}

// IsHeld reports whether the key's record has a hold.
func (s *Snapshot) IsHeld(path string) bool { return s.held[path].reason != "" }

// Reason returns that of a key's hold, or "".
func (s *Snapshot) Reason(path string) string { return s.held[path].reason }

// HeldBytes returns the size of a held key's state.
func (s *Snapshot) HeldBytes(path string) int { return s.held[path].bytes }

// Withdrawing returns, in order, the namespaces with withdrawn grants that are not held.
func (s *Snapshot) Withdrawing() []policy.Key {
	keys := slices.SortedFunc(maps.Values(s.withdrawing), policy.Key.Compare)
	return slices.DeleteFunc(keys, func(key policy.Key) bool { return s.IsHeld(key.Path) })
}

// Held returns the held keys that pass a test, parents first.
func (s *Snapshot) Held(keep func(policy.Key) bool) []policy.Key {
	var keys []policy.Key
	for _, key := range s.held {
		if keep(key.Key) {
			keys = append(keys, key.Key)
		}
	}
	slices.SortFunc(keys, policy.Key.Compare)
	return keys
}

// HeldFor returns how many keys are held for a reason.
func (s *Snapshot) HeldFor(reason string) int { return s.reasons[reason] }

// Braked returns how many keys the brake holds, of those that are mirrored or of the others.
func (s *Snapshot) Braked(mirrored bool) int {
	if mirrored {
		return s.brakedMirrored
	}
	return s.reasons[hold.Brake] - s.brakedMirrored
}

// HeldCounts returns how many keys are held for each reason, which may be none.
func (s *Snapshot) HeldCounts() map[string]int { return maps.Clone(s.reasons) }

// ShownCount returns how many keys have a doc, of those that are mirrored or of the others.
func (s *Snapshot) ShownCount(mirrored bool) int {
	if mirrored {
		return s.mirrored
	}
	return s.shown - s.mirrored
}

// Counts returns how many keys there are, tombstones included, how many are
// held, and how many have edits that lost.
func (s *Snapshot) Counts() (keys, holds, conflicts int) {
	return s.slots.Len(), len(s.held), s.conflicts
}
