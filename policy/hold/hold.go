// Package hold names the rules that keep a znode apart from its replicated
// state. The names are stored in records, and shown to scripts.
package hold

// The reasons for a hold.
const (
	Delete     = "delete"      // topics or keys lie under it here
	Join       = "join"        // it was created apart on two clusters
	Leave      = "leave"       // its cluster lists drop this cluster
	Union      = "union"       // its merged lists would start geo-replication
	Partitions = "partitions"  // the count would fall
	Retention  = "retention"   // messages, subscriptions or topics would be kept for less long
	Shadow     = "plain-topic" // its partitions would hide a topic of that name
	Brake      = "brake"       // it is one of too many deletes
	Frozen     = "frozen"      // the log was rebuilt, and the store may be ahead
	Opaque     = "not-json"    // no rule can judge bytes that it cannot parse
	Vanished   = "vanished"    // its znode went while no sidecar watched
	Schema     = "schema"      // the broker refuses a version as incompatible

	// These end by themselves, and an approval ends them sooner.
	Clock         = "clock"          // it was written under a clock that is far ahead
	JoinElsewhere = "join-elsewhere" // another cluster holds its first join
	Revocation    = "revocation"     // a topic's grant was revoked, or went with a copy of the topic

	// No approval ends these.
	Parent    = "parent"           // its parent is not shown here, or waits in a first join
	Invalid   = "invalid-clusters" // its cluster lists would stop service
	Missing   = "missing"          // it refers to something that this cluster lacks
	Store     = "store"            // the store refuses it, and one znode must not block a link
	Undecided = "undecided"        // the rules have yet to look at it
	Cleanup   = "clean-up"         // its delete is approved, and its topics are going
	Sweep     = "sweep"            // it is deleted, and what the broker keeps of it is going
	Upload    = "upload"           // an incompatible schema is approved, and is being uploaded
)

// Separated is no hold, but stands in the place of one for a key that is kept apart.
const Separated = "separated"

// Approvable reports whether an operator's approval ends a hold.
func Approvable(reason string) bool {
	switch reason {
	case Parent, Invalid, Missing, Store, Undecided, Cleanup, Sweep, Upload:
		return false
	default:
		return true
	}
}

// Clearing reports whether the key goes once the broker has deleted its topics.
func Clearing(reason string) bool { return reason == Cleanup || reason == Sweep }

// Routine lists the holds that can be approved in advance.
func Routine() []string { return []string{Delete, Leave, Union, Partitions, Retention} }
