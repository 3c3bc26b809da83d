package check

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"geosync/policy/hold"
)

// Quiet tests a federation that has healed and has nothing left to do.
func (c *Checker) Quiet() {
	for _, key := range c.keys {
		for _, cluster := range c.clusters {
			e := cluster.latest[key.Path] // a key above may have changed since its record
			e.living = c.livesFor(key.Path, e, e.known, cluster.latest)
			cluster.latest[key.Path] = e
		}
		for i, cluster := range c.clusters {
			cluster.checkSettled(key)
			cluster.noteFilters(key.Path)
			for _, other := range c.clusters[:i] {
				cluster.checkAgrees(other, key.Path)
			}
		}
	}
	for _, cluster := range c.clusters {
		cluster.checkGrants()
		cluster.checkCopy()
	}
}

func (c *Cluster) checkSettled(key Key) {
	e := c.latest[key.Path]
	if doc := c.Site.Doc(key.Path); !bytes.Equal(doc, e.Doc) {
		c.fail(NeverRetracted, key.Path, "in the end the log holds %q and the store %q", e.Doc, doc)
	}
	for _, source := range c.sources(key.Path) {
		if source.latest[key.Path].past&^e.past != 0 {
			c.fail(Convergence, key.Path, "a write that %s has logged never came", source.Name)
		}
	}
	if e.Hold != "" && !c.mayHold(key, e) {
		c.fail(Convergence, key.Path, "it stays held (%s) as %q, and no rule says so", e.Hold, e.Doc)
	}
}

func (c *Cluster) checkAgrees(other *Cluster, path string) {
	a := c.latest[path]
	b := other.latest[path]
	switch {
	case !slices.Equal(a.State.Seen, b.State.Seen):
	case !reflect.DeepEqual(a.State, b.State):
		c.fail(Convergence, path, "%s has the same writes and another state", other.Name)
	case a.Hold == "" && b.Hold == "" && !a.Apart && !b.Apart && a.living == b.living && !maps.Equal(c.checker.read(a.Doc), c.checker.read(b.Doc)):
		c.fail(Convergence, path, "it shows %q, and %s, with the same writes, %q", a.Doc, other.Name, b.Doc)
	}
}

// mayHold reports whether a rule accounts for every way in which a document
// differs from its writes. Otherwise holding everything would pass for safe.
func (c *Cluster) mayHold(key Key, e entry) bool {
	h := c.checker.histories[key.Path]
	atStake := c.Site.AtStake(key.Path)
	switch {
	case e.Hold == hold.Vanished:
		return c.TrustDeletes && e.Doc == nil
	case e.Hold == hold.Revocation:
		return slices.ContainsFunc(c.upstream(key.Path), (*Cluster).mayBeUnclear)
	case e.Frozen:
		return true
	case e.Hold == hold.Brake:
		return c.Brake > 0 && e.living == 0 && e.Doc != nil
	case e.living == 0 || hold.Clearing(e.Hold): // no simulated broker deletes topics
		hasChild := slices.ContainsFunc(c.checker.keys, func(k Key) bool { return k.Parent == key.Path && c.Site.Doc(k.Path) != nil })
		return e.Doc != nil && (atStake || hasChild)
	case key.Parent != "" && (c.Site.Doc(key.Parent) == nil || hold.Clearing(c.latest[key.Parent].Hold)):
		return true
	case e.waiting() != 0 && c.mayHoldJoin(key.Path, e):
		return true
	}
	want := outcomeOf(h.rivals(e.past), e.living)
	shown := c.checker.read(e.Doc)
	next := want.sample()
	lacksGroup := c.Site.Doc(Group) == nil && slices.ContainsFunc(want[group], func(value string) bool { return value != "" })
	listsWait := isNamespace(key.Path) && (!next.servable() || shown.lists(c.Name) && !next.lists(c.Name) || e.living.size() > 1)
	if e.Doc == nil {
		return listsWait || lacksGroup || atStake && !isNamespace(key.Path) // partitions would hide a topic of the same name
	}
	expires := atStake && slices.ContainsFunc(want[ttl], func(value string) bool { return settings{ttl: value}.expiresSooner(shown) })
	waits := func(name string) bool {
		lowers := name == partitions && atStake && number(next[name]) < number(shown[name])
		return lowers || isList(name) && (listsWait || lacksGroup) || name == ttl && expires || name == group && lacksGroup
	}
	// Where clocks decide, the shown value may be one of the writes', and yet not the winner.
	misses := want.misses(shown)
	return (len(misses) > 0 || expires || lacksGroup) && !slices.ContainsFunc(misses, func(name string) bool { return !waits(name) })
}

// mayHoldJoin reports whether a rule keeps creates from being shown.
func (c *Cluster) mayHoldJoin(path string, e entry) bool {
	isClosed := func(above string) bool { return c.latest[above].Doc != nil && c.latest[above].waiting() != 0 }
	if slices.ContainsFunc(c.checker.above(path), isClosed) {
		return true
	}
	if !isJoinable(path) {
		return false
	}
	h := c.checker.histories[path]
	awaits := func(other *Cluster) bool {
		return other != c && h.madeOn(e.living, other.Name) != 0 && other.latest[path].Hold != "" && other.latest[path].Hold != hold.JoinElsewhere
	}
	lives := c.checker.livesFor(path, e, 0, c.latest)
	next := outcomeOf(h.rivals(e.past), lives).sample()
	leaves := c.checker.read(e.Doc).lists(c.Name) && !next.lists(c.Name)
	isCopy := e.known != 0 && e.known&lives == 0 // of what is now kept apart
	listsWait := isNamespace(path) && (leaves || e.Hold == hold.Union && e.living.size() > 1)
	return isCopy || listsWait || c.Site.AtStake(path) || slices.ContainsFunc(c.checker.clusters, awaits)
}
