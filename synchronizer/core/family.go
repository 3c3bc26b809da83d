package core

import (
	"slices"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

func (c *Core) place(key policy.Key) policy.Place { return c.snapshot.Place(key, c.Cluster, c.Scope) }

// awaitsAncestor reports whether a peer's life of a key above has yet to be decided.
// It may turn out to be a held join, which nothing under it is to cross.
func (t *term) awaitsAncestor(k *task) bool {
	return len(k.incoming.Seen) > 0 && slices.ContainsFunc(k.key.Ancestors(), func(path string) bool {
		above := t.agenda.tasks[path]
		if above == nil || len(above.incoming.Seen) == 0 || !t.snapshot.Shown(path) {
			return false
		}
		logged := t.snapshot.Get(path).Entry.State
		return len(logged.Join(above.incoming).Living().Without(logged.Living())) > 0
	})
}

// isDelete reports whether a peer's state has no life that concerns this cluster.
func (t *term) isDelete(change cluster.Change) bool {
	own := t.snapshot.Get(change.Key.Path).Entry
	return !own.Apart && len(t.place(change.Key).Living(policy.Entry{State: change.State, Accepted: own.Accepted})) == 0
}

func (t *term) isClearing(path string) bool { return hold.Clearing(t.snapshot.Reason(path)) }

// isRemade reports whether a key is being cleared away for a peer's new one.
func (t *term) isRemade(path string) bool {
	return t.isClearing(path) && len(t.place(keyname.At(path)).Living(t.snapshot.Get(path).Entry)) > 0
}

// parentChange is a key whose record changes how the keys under it are decided.
type parentChange struct {
	key policy.Key
	all bool // and not just the held ones
}

func (t *term) changesChildren(d *draft) (parentChange, bool) {
	if !d.Key.IsJoinable() {
		return parentChange{}, false
	}
	e := d.record.Entry
	before, after := d.Below(d.logged), d.Below(e)
	remade := hold.Clearing(e.Hold) && len(d.Living(e)) > 0
	return parentChange{d.Key, remade || !slices.Equal(before.Apart, after.Apart)}, remade || !before.Equal(after)
}

// wakeBelow queues the keys that a change of their parent concerns.
func (t *term) wakeBelow(change parentChange) {
	for _, prefix := range change.key.Subtrees() {
		for path := range t.snapshot.Under(prefix) {
			if change.all || t.snapshot.IsHeld(path) {
				t.redecide(path)
			}
		}
	}
}

func (t *term) redecide(path string) {
	if key, ok := policy.ParseKey(path, t.Scope.OptIn...); ok {
		t.agenda.add(key).due = true
	}
}

// wakeApart finishes any separation or rejoin that an earlier term left half done.
func (t *term) wakeApart() {
	for _, key := range t.keysOf(t.snapshot.Apart()) {
		t.redecide(key.Path)
		t.wakeBelow(parentChange{key, true})
	}
}

// wake queues the held keys next to those that have just appeared or gone.
func (t *term) wake(changed []policy.Key) {
	if len(changed) == 0 {
		return
	}
	paths, parents := map[string]bool{}, map[string]bool{}
	for _, key := range changed {
		paths[key.Path], parents[key.Parent()] = true, true
	}
	resolves := slices.ContainsFunc(changed, policy.Key.IsReferredTo)
	for _, key := range t.snapshot.Held(func(key policy.Key) bool {
		related := parents[key.Path] || paths[key.Parent()] || resolves && t.snapshot.Reason(key.Path) == hold.Missing
		return related && t.replicates(key)
	}) {
		t.agenda.add(key)
	}
}

// isSubscribed reports whether a key's topic is deleted, and one of its subscriptions is not.
func (t *term) isSubscribed(key policy.Key) bool {
	if slices.ContainsFunc(key.TopicPaths(), t.willLive) {
		return false
	}
	for _, prefix := range key.SubscriptionPrefixes() {
		for path := range t.snapshot.Under(prefix) {
			if t.willLive(path) && policy.WholeTopic(keyname.At(path).Topic) == key.Topic {
				return true
			}
		}
	}
	return false
}

// willLive counts the peers' changes that wait.
func (t *term) willLive(path string) bool {
	state := t.snapshot.Get(path).Entry.State
	if k := t.agenda.tasks[path]; k != nil {
		state = state.Join(k.incoming)
	}
	return len(state.Living()) > 0
}
