package store

import (
	"context"
	"path"
	"slices"

	"geosync/policy/merge"
)

// Writer takes a client's writes of replicated keys: log first, store second.
type Writer interface {
	// Write commits ops together. It waits for a leader, and sees the write
	// through a change of leader, until ctx ends; then it returns at once.
	Write(ctx context.Context, ops []Op) Result
}

// Outcome says how a write ended.
type Outcome uint8

// The outcomes. Only Committed and InDoubt can leave a record.
const (
	// Committed: logged and applied.
	Committed Outcome = iota + 1
	// Impossible: the store itself would refuse it; see Result.Index and Verdict.
	Impossible
	// Refused: geosync did not take it; see Result.Reason.
	Refused
	// InDoubt: it may have been logged, and if so it will be applied.
	InDoubt
	// Split: the ops cannot commit together, but each can be sent alone.
	Split
	// Unlogged: the one op touches no document, so the client's own session is to carry it out.
	Unlogged
	// Unproven: an Op that is so has met a key that is not open to all, or no leader. Prove it, and write again.
	Unproven
)

// AnyUnproven reports whether one of the ops is so.
func AnyUnproven(ops []Op) bool {
	return slices.ContainsFunc(ops, func(op Op) bool { return op.Unproven })
}

// Admits reports whether the op is proven, or one that anybody may try on the node.
func (n Node) Admits(op Op) bool {
	return !op.Unproven || op.Verb == Set && n.Open || op.Verb != Set && n.OpenParent
}

// Verdict is why an op is impossible.
type Verdict uint8

// The verdicts.
const (
	NotFound Verdict = iota + 1
	WrongVersion
	AlreadyExists
	NotEmpty
)

// Verdict returns the store's own reason to refuse an op on the node, or 0.
// A missing parent stands in the way only if it is parentKey.
func (n Node) Verdict(op Op, parentKey string) Verdict {
	switch {
	case op.Verb == Create && n.Exists:
		return AlreadyExists
	case op.Verb == Create && n.Orphan && path.Dir(op.Path) == parentKey:
		return NotFound
	case op.Verb == Create:
		return 0
	case !n.Exists:
		return NotFound
	case op.Version != AnyVersion && op.Version != n.Stat.Version:
		return WrongVersion
	case op.Verb == Delete && n.HasChildren:
		return NotEmpty
	default:
		return 0
	}
}

// Result is the answer to a write.
type Result struct {
	Outcome Outcome
	Stats   []Stat // Committed: one per op, zero for a delete
	// Seen is what each op's key has seen, the write included. A write that is
	// Committed past the log has none.
	Seen    [][]merge.Stamp
	Index   int     // Impossible: the first op that fails
	Verdict Verdict // Impossible
	Reason  string  // Refused and InDoubt: for the operator
}
