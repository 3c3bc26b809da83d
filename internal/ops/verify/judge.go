package verify

import (
	"geosync/internal/status"
)

// Cause says why a key is different. The names are a contract with scripts.
type Cause string

// The causes.
const (
	Drift      Cause = "drift"      // a znode disagrees with its own cluster's record
	Skipped    Cause = "skipped"    // the link has passed a change and not merged it
	Waiting    Cause = "waiting"    // the link is down, stopped or paused
	Diverged   Cause = "diverged"   // the same changes have given different documents
	Unreadable Cause = "unreadable" // an ACL hides the znode
)

// These explain a key, and are no differences.
const (
	equal    Cause = "equal"
	held     Cause = "held"
	ahead    Cause = "ahead" // the target has changes that the source has not, or a key of its own
	inFlight Cause = "in-flight"
)

// pair is a key at both ends of a link.
type pair struct {
	source, target sample
	// link was read before target, so target has all that it has passed.
	link status.Link
}

// verdict is a cause, and the end of the link that is wrong.
type verdict struct {
	cause    Cause
	atSource bool
}

func (v verdict) explained() bool { return v.cause == equal || v.cause == held || v.cause == ahead }

// judge says how a key stands now. It asks only for what the source had at
// first, so a key that never stops changing is still settled.
func judge(first, now pair) verdict {
	same := now.source.Stored == now.target.Stored
	lacks := now.target.State.Lacks(first.source.State)
	switch {
	case now.source.Hidden || now.target.Hidden:
		return verdict{Unreadable, now.source.Hidden}
	case stillDrifted(first.source, now.source):
		return verdict{Drift, true}
	case stillDrifted(first.target, now.target):
		return verdict{cause: Drift}
	case lacks && now.link.State == status.Up && now.link.Sequence >= first.source.Seq:
		return verdict{cause: Skipped}
	case lacks && (now.link.Flowing() || now.link.State == status.Connecting && now.link.Error == ""):
		return verdict{cause: inFlight}
	case lacks && !same:
		return verdict{cause: Waiting}
	case now.source.Logged == now.target.Logged:
		return verdict{cause: equal}
	case now.source.Apart || now.target.Apart:
		return verdict{cause: ahead}
	case now.source.Held || now.target.Held:
		return verdict{cause: held}
	case now.source.State.Lacks(now.target.State):
		return verdict{cause: ahead}
	case now.target.State.Lacks(now.source.State):
		return verdict{cause: equal} // it was, up to a change that came after the question
	default:
		return verdict{cause: Diverged}
	}
}

// stillDrifted: a znode trails its record in every write, but then the record moves on.
func stillDrifted(first, now sample) bool {
	return first.drifted() && now.drifted() && first.Seq == now.Seq
}

// wouldDelete reports whether merging the source's state would end the key on the target.
func (p pair) wouldDelete() bool {
	return p.target.Stored != "" && len(p.target.State.Join(p.source.State).Living()) == 0
}
