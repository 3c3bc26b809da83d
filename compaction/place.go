package compaction

import (
	"geosync/policy"
)

type inheritance struct {
	seq      uint64 // of the namespace's record
	policies []byte
}

// Place returns a key's place on the cluster whose log this is.
func (s *Snapshot) Place(key policy.Key, cluster string, scope policy.Scope) policy.Place {
	p := policy.Place{Key: key, Cluster: cluster, Scope: scope}
	if len(s.held)+s.apart > 0 {
		p = policy.Locate(key, cluster, scope, func(path string) policy.Entry {
			if !s.IsHeld(path) && !s.slot(path).is(isApart) {
				return policy.Entry{} // it decides nothing for the keys under it
			}
			return s.Get(path).Entry
		})
	}
	if key.Kind.IsTopicPolicies() {
		p.Namespace = s.inherited(key.Parent())
	}
	return p
}

// inherited remembers its last answer, since a namespace may be large, and its topics come together.
func (s *Snapshot) inherited(namespace string) []byte {
	seq := s.Sequence(namespace)
	last := s.lastInherited.Load()
	if last == nil || last.seq != seq {
		last = &inheritance{seq, policy.Inherited(s.Doc(namespace))}
		s.lastInherited.Store(last)
	}
	return last.policies
}

// ShutsOut reports whether the policies of one of a namespace's topics leave a cluster out of its list.
func (s *Snapshot) ShutsOut(namespace policy.Key, cluster string) bool {
	for path := range s.Under(namespace.TopicPoliciesPrefix()) {
		if policy.LeavesOut(s.Doc(path), cluster) {
			return true
		}
	}
	return false
}
