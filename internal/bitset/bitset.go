// Package bitset keeps a set of numbers, such as records' sequences, in little memory.
package bitset

// Set takes little more than a bit for each of numbers that lie close together, however large they are.
type Set map[uint64]uint64

// Add puts a number in the set.
func (s Set) Add(n uint64) { s[n/64] |= 1 << (n % 64) }

// Has reports whether a number is in the set.
func (s Set) Has(n uint64) bool { return s[n/64]&(1<<(n%64)) != 0 }
