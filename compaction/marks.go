package compaction

// Marks is a set of a log's records, by sequence. Those that were written together take little more than a bit each.
type Marks map[uint64]uint64

// Add puts a record in the set.
func (m Marks) Add(seq uint64) { m[seq/64] |= 1 << (seq % 64) }

// Has reports whether a record is in the set.
func (m Marks) Has(seq uint64) bool { return m[seq/64]&(1<<(seq%64)) != 0 }
