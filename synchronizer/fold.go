package synchronizer

import (
	"geosync/compaction"
	"geosync/wal"
)

// Snapshot returns a copy of the fold of this cluster's log, as far as it is read.
func (s *Synchronizer) Snapshot() *compaction.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Snapshot()
}

// Folds returns the Snapshot, and the folds of logs that have lost records
// since they were read here.
func (s *Synchronizer) Folds() []*compaction.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Folds()
}

// Record returns a key's latest record, or the zero Record.
func (s *Synchronizer) Record(path string) wal.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Record(path)
}

// LatestChanges returns the last few records that changed a doc, oldest first.
func (s *Synchronizer) LatestChanges() []wal.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.LatestChanges()
}

// Under returns, in order, the keys whose paths start so.
func (s *Synchronizer) Under(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Under(prefix)
}

// HasChildren reports whether a key under this one is shown.
func (s *Synchronizer) HasChildren(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.HasChildren(path)
}

// Tombstones returns the paths of the keys that the log knows and does not show.
func (s *Synchronizer) Tombstones() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.core.Tombstones()
}
