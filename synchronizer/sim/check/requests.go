package check

import (
	"slices"

	"geosync/internal/store"
	"geosync/wal"
)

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

// newRequest returns the client's op that a record logs, if it logs one.
func (t *Term) newRequest(r wal.Record) (store.Op, *request) {
	if len(r.Requests) == 0 {
		return store.Op{}, nil
	}
	id := r.Requests[len(r.Requests)-1]
	request := t.requests[id]
	if request.logged[r.Path] > 0 {
		if slices.Contains(r.Requests[:len(r.Requests)-1], id) {
			t.fail(NeverRetracted, r.Path, "write %d was logged twice", id)
		}
		return store.Op{}, nil
	}
	request.logged[r.Path] = r.Seq
	if request.refused {
		t.fail(NeverRetracted, r.Path, "write %d was refused, yet it is record %d", id, r.Seq)
	}
	i := slices.IndexFunc(request.ops, func(op store.Op) bool { return op.Path == r.Path })
	return request.ops[i], request
}
