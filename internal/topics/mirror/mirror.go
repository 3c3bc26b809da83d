// Package mirror decides, for one topic at a time, what a difference between a broker
// and the log means, and what the broker is to be told. It does no I/O. See docs/design.md.
package mirror

import (
	"slices"
	"time"

	"geosync/policy"
	"geosync/policy/merge"
)

// Scope is what the configuration and the failovers say of a namespace.
type Scope struct {
	Kinds []policy.Kind
	// Group has the clusters of its failover group, if it is in one. Active has
	// the clients, and has had them Since, in Unix milliseconds.
	Group  []string
	Active string
	Since  int64
	// Migration is the one that is under way from or to this cluster, if any.
	Migration policy.Migration
}

// During returns the scope of a namespace that has a migration. Its end hands over like a failover.
func (s Scope) During(m policy.Migration, cluster string) Scope {
	switch {
	case m.Ended > s.Since:
		s.Group, s.Active, s.Since = append(slices.Clone(s.Group), m.From, m.To), m.To, m.Ended
	case m.Ended == 0 && (cluster == m.From || cluster == m.To):
		s.Kinds, s.Migration = policy.MirroredKinds(), m
	}
	return s
}

// Leaves reports whether a cluster's brokers may be deleting what its clients have drained.
func (s Scope) Leaves(cluster string) bool {
	return s.Migration.From == cluster && s.Migration.Marked != 0
}

// Equal reports whether all is decided alike under both.
func (s Scope) Equal(other Scope) bool {
	return slices.Equal(s.Kinds, other.Kinds) && slices.Equal(s.Group, other.Group) && s.Active == other.Active && s.Since == other.Since &&
		s.Migration.From == other.Migration.From && s.Migration.To == other.Migration.To && s.Migration.Marked == other.Migration.Marked
}

// owner returns the cluster whose delete ends a life. A failover hands over all that was there.
func (s Scope) owner(life merge.Stamp) string {
	if life.Time < s.Since && slices.Contains(s.Group, life.Cluster()) {
		return s.Active
	}
	return life.Cluster()
}

// Presence is how a namespace stands on this cluster.
type Presence uint8

// The presences.
const (
	// Away: its clients are elsewhere, so what goes here says nothing of their needs.
	Away Presence = iota
	Served
	// Going: it is being deleted, and that may yet fail.
	Going
	Deleted
	// Abandoned: this leader has seen it deleted by the only cluster that it listed, so no peer serves it.
	Abandoned
)

// Form is what a topic's name stands for.
type Form uint8

// The forms.
const (
	Plain Form = iota
	Partitioned
	Partition
)

// Object is one key of a topic.
type Object struct {
	Key   policy.Key
	Entry policy.Entry
	// Found is what the broker has, or nil.
	Found []byte
	// MissedAt is when it was first found to have gone, or zero.
	MissedAt time.Time
	// Own says that the broker has had no change of it but the mirror's since the last look.
	Own bool
	// Refused says that the broker has just taken a schema for incompatible.
	Refused bool
}

// Topic is all that is known of a plain topic, a partitioned one or a partition.
type Topic struct {
	Scope
	Cluster  string
	Presence Presence
	// Replicated says that Pulsar geo-replicates it from and to this cluster.
	Replicated bool
	// Taking says that its clients are about to come here.
	Taking bool
	// HasPolicies says that the brokers let topics have policies.
	HasPolicies bool

	Form Form
	// Exists says that the broker has the topic, or the first partition of a partitioned one.
	Exists bool
	Made   int64 // in Unix milliseconds
	// Whole is the entry of the partitioned topic that it is, or belongs to.
	Whole policy.Entry
	// Objects are in the order of their kinds.
	Objects []Object
	// Uploaded says that an approved upload has had its try.
	Uploaded bool
	// Swept says the same of deleting policies that have outlived the topic. Where a broker keeps those, they go once a namesake comes.
	Swept bool
	Now   time.Time
}

func (t Topic) mirrors(o Object) bool { return slices.Contains(t.Kinds, o.Key.Kind) }

// object returns the zero Object if the topic has no such key.
func (t Topic) object(kind policy.Kind, part string) Object {
	for _, o := range t.Objects {
		if o.Key.Kind == kind && o.Key.Part == part {
			return o
		}
	}
	return Object{}
}

// owned returns the lives that end if the object goes here. Where the active
// cluster has one, a standby's namesake is only a copy that somebody made by hand.
func (t Topic) owned(e policy.Entry) merge.Lives {
	living := e.State.Living()
	of := func(cluster string) merge.Lives {
		return slices.DeleteFunc(slices.Clone(living), func(life merge.Stamp) bool { return t.owner(life) != cluster })
	}
	switch {
	case len(of(t.Active)) == 0:
		return of(t.Cluster)
	case t.Active == t.Cluster:
		return living
	default:
		return nil
	}
}

func isAlive(e policy.Entry) bool { return len(e.State.Living()) > 0 }
