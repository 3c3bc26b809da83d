// Package check watches a simulated federation and tests geosync's promises.
//
// It never runs the merge or the hold rules to learn what to expect. It works
// from the writes that were made, and from which writes each one came after.
// A record's seen is taken as a claim about that, and is tested too.
package check

import (
	"fmt"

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

// Fail notes a violation, unless there is one already.
func (c *Checker) Fail(promise Promise, format string, args ...any) {
	if c.Violation == nil {
		c.Violation = &Violation{promise, fmt.Sprintf(format, args...)}
	}
}
