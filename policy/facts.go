package policy

import "slices"

// Guard says when a setting that keeps less is held.
type Guard uint8

// The guards.
const (
	// WhereItDestroys holds it if it would destroy something here within the hour.
	WhereItDestroys Guard = iota
	// WhereInUse holds it over any topic in use.
	WhereInUse
	Nowhere
)

// Facts is all else that a decision depends on. None of it is stored.
// The rules say which facts they drew on, and the core asks the broker for just those.
type Facts struct {
	Answer
	Brokers Brokers
	// Peers are the clusters that this key's changes both reach and come from.
	Peers []string
	// Orphan: the parent key is not shown here.
	Orphan bool
	// ParentGoes: the parent is being cleared away here, to be made again.
	ParentGoes bool
	// HasChildren: a key or a znode under this one is shown here.
	HasChildren bool
	// ShutsOut, if set, says whether a topic's policies under this namespace leave this cluster out of its list.
	ShutsOut func() bool
	// Subscribed, if set, says whether a mirrored key's topic is deleted, and has a subscription that nobody has deleted.
	Subscribed func() bool
	// Approved: an operator has reviewed this very state.
	Approved bool
	// Waived lists the holds that are approved in advance for this key.
	Waived []string
	// Braked: peers are deleting too many keys.
	Braked    bool
	Retention Guard
	// Horizon is the latest time that a peer's write may have, in Unix milliseconds, or 0 for any.
	Horizon int64
	// Jumped: a peer's write has just come, and the key's stamps were not as far ahead before.
	Jumped bool
}

// guards reports whether a kind of hold still applies.
func (f Facts) guards(reason string) bool { return !f.Approved && !slices.Contains(f.Waived, reason) }

// Question is what a decision needs to know from this cluster's brokers.
type Question struct {
	// Stake asks for AtStake, HasTopics, Leftovers and Clearing.
	Stake bool
	// Plain asks, as AtStake, whether a plain topic has a partitioned one's name.
	Plain bool
	// Before and After, if they differ, ask for the Loss.
	Before, After Limits
	// References asks which of these are Missing.
	References []Reference
	// Topics asks which of these are Found.
	Topics []string
	// Copy asks, as Found, for the key's own topic or one of its partitions.
	Copy bool
}

// Answer is what the brokers say. Where they cannot, it is the worst that they might.
type Answer struct {
	// AtStake: a topic under the key holds messages, a subscription or a producer
	// here. For a resource group or a cluster record: a namespace here needs it.
	// For a subscription: it has a consumer or a backlog. For another mirrored key: its topic has messages or clients.
	AtStake bool
	// HasTopics: a user's topic lies under the key here, in use or not.
	HasTopics bool
	// Leftovers: nothing is at stake, and the broker has something to clear away with the key.
	Leftovers bool
	// Clearing: the broker is deleting the key's topics right now, which can make them seem at stake.
	Clearing bool
	Loss     Loss
	Missing  []Reference
	// Found has each of the topics that exists, with when it was made in Unix milliseconds, or 0. It is nil for no answer.
	Found map[string]int64
}

// Worst returns the answer to count on when the brokers give none.
func (q Question) Worst() Answer {
	return Answer{AtStake: true, HasTopics: true, Loss: UnknownLoss(q.Before, q.After), Missing: q.References}
}

// Covers reports whether an answer to q is also one to other.
func (q Question) Covers(other Question) bool {
	return (q.Stake || !other.Stake) && (q.Copy || !other.Copy) && (q.Plain == other.Plain || !other.Plain && !other.Stake) &&
		(other.Before == other.After || q.Before == other.Before && q.After == other.After) &&
		containsAll(q.References, other.References) && containsAll(q.Topics, other.Topics)
}

func containsAll[T comparable](all, some []T) bool {
	if len(some) == 0 {
		return true
	}
	has := make(map[T]bool, len(all))
	for _, item := range all {
		has[item] = true
	}
	return !slices.ContainsFunc(some, func(item T) bool { return !has[item] })
}
