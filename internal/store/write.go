package store

import (
	"context"
	"path"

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
	// Doomed: the store itself would refuse it; see Result.Index and Verdict.
	Doomed
	// Refused: geosync did not take it; see Result.Reason.
	Refused
	// InDoubt: it may have been logged, and if so it will be applied.
	InDoubt
	// Split: the ops cannot commit together, but each can be sent alone.
	Split
	// Unlogged: the one op concerns a container or an ephemeral znode, so the
	// client's own session is to carry it out.
	Unlogged
)

// Verdict is ZooKeeper's error code for a doomed op.
type Verdict int32

// The verdicts that a leader gives.
const (
	NoNode     Verdict = -101
	BadVersion Verdict = -103
	NodeExists Verdict = -110
	NotEmpty   Verdict = -111
)

// Verdict returns the store's own reason to refuse an op on the node, or 0.
// A missing parent is a container, which the store makes, unless it is this key.
func (n Node) Verdict(op Op, parentKey string) Verdict {
	switch {
	case op.Verb == Create && n.Exists:
		return NodeExists
	case op.Verb == Create && n.Orphan && path.Dir(op.Path) == parentKey:
		return NoNode
	case op.Verb == Create:
		return 0
	case !n.Exists:
		return NoNode
	case op.Version != AnyVersion && op.Version != n.Stat.Version:
		return BadVersion
	case op.Verb == Delete && n.Stat.NumChildren > 0:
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
	Index   int     // Doomed: the first op that fails
	Verdict Verdict // Doomed
	Reason  string  // Refused and InDoubt: for the operator
}
