package check

import (
	"maps"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/hold"
)

// topic is what is known of a cluster's copy of Topic.
type topic struct {
	// used has the grants that were shown while this copy was there.
	used map[string]bool
	// orphans says that a grant was kept, or still shown, as a copy went; no broker then takes it out.
	orphans bool
	// unanswered says that a broker once gave no word on it, or got none on a write to its namespace.
	unanswered bool
	// markerTaken says that a second write took out the marker of the latest withdrawal here.
	markerTaken bool
	// lostVerdict says that a log was lost which may have told what a withdrawal was.
	lostVerdict bool
}

// Collects notes a write by which a broker sets out to delete its copy of Topic.
func (c *Cluster) Collects(id uint64) {
	c.requests[id].housekeeping = true
	c.topic.used = nil
}

// Collected notes that the copy has gone.
func (c *Cluster) Collected() {
	c.topic.used = nil
	c.topic.orphans = c.topic.orphans || c.ShowsTopicGrants() || len(c.checker.topicGrants(c.latest[Namespace].Doc)) > 0
}

// ShowsTopicGrants reports whether the store has a grant on Topic.
func (c *Cluster) ShowsTopicGrants() bool {
	return len(c.checker.topicGrants(c.Site.Doc(Namespace))) > 0
}

// noteLateGrants allows for a grant whose write was on its way as the copy went.
func (c *Cluster) noteLateGrants(before, after []byte) {
	had := c.checker.topicGrants(before)
	adds := slices.ContainsFunc(c.checker.topicGrants(after), func(name string) bool { return !slices.Contains(had, name) })
	c.topic.orphans = c.topic.orphans || adds && !c.Site.HasTopic()
}

// Searched notes the broker's word on Topic, or that it gave none.
func (t *Term) Searched(answered bool) {
	t.missedTopic = answered && !t.Site.HasTopic()
	t.topic.unanswered = t.topic.unanswered || !answered
}

func (c *Cluster) noteMarker(e entry) {
	for _, w := range e.Withdrawals() {
		if w.Cluster == c.Name && w.Stage == policy.Unsure && !w.Unclear {
			c.topic.markerTaken = w.Taken
		}
	}
}

// mayBeUnclear reports whether a term ended before it could tell what became of the topic, or a look failed or came late.
func (c *Cluster) mayBeUnclear() bool {
	return c.candidates > 1 || c.topic.unanswered || c.topic.markerTaken
}

func (c *Checker) topicGrants(doc []byte) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.read(doc))), func(name string) bool { return !isTopicGrant(name) })
}

// checkKeeps tests that a topic which lives on here loses only the grants that were revoked.
func (t *Term) checkKeeps(path string, local, e entry) {
	if path != Namespace {
		return
	}
	h := t.checker.histories[path]
	shown := t.checker.topicGrants(e.Doc)
	for _, name := range t.checker.topicGrants(local.Doc) {
		if !slices.Contains(shown, name) && t.topic.used[name] && !t.missedTopic && !h.removes(e.past, name) && !h.keepsWithout(e.past, name) {
			t.fail(Access, path, "record %d takes %s from a topic that lives on here, and nobody revoked it", e.seq, name)
		}
	}
	t.topic.used = map[string]bool{}
	for _, name := range shown {
		t.topic.used[name] = t.Site.HasTopic()
	}
}

// removes reports whether one of the writes removes a setting.
func (h history) removes(writes set, name string) bool {
	for _, w := range h.each(writes) {
		if value, edited := w.edits[name]; edited && value == "" {
			return true
		}
	}
	return false
}

// keepsWithout reports whether one of the writes is an operator's choice of a document that lacks a setting.
func (h history) keepsWithout(writes set, name string) bool {
	for _, w := range h.each(writes) {
		if w.kept && w.edits[name] == "" {
			return true
		}
	}
	return false
}

// checkGrants tests the grants on Topic once all is quiet.
func (c *Cluster) checkGrants() {
	e := c.latest[Namespace]
	shown := c.checker.topicGrants(c.latest[Namespace].Doc)
	want := outcomeOf(c.checker.histories[Namespace].rivals(e.past), e.known)
	undecided := e.Frozen || slices.ContainsFunc(c.upstream(Namespace), func(origin *Cluster) bool {
		return origin.latest[Namespace].Hold == hold.Revocation || origin.topic.lostVerdict
	})
	isJoinedElsewhere := slices.ContainsFunc(c.upstream(Namespace), func(origin *Cluster) bool {
		theirs := origin.latest[Namespace].known
		return theirs&e.known != 0 && theirs&e.waiting() != 0
	})
	livesOn := slices.ContainsFunc(c.checker.clusters, func(other *Cluster) bool {
		return other.Site.HasTopic() || other.topic.orphans || other.latest[Namespace].Frozen || !other.Hears(c, Namespace) || !c.Hears(other, Namespace)
	})
	for _, name := range slices.Sorted(maps.Keys(want)) {
		isShown := slices.Contains(shown, name)
		isRevoked := !slices.ContainsFunc(want[name], func(value string) bool { return value != "" })
		switch {
		case !isTopicGrant(name):
		case undecided:
			c.checker.Met["revocation that is left to an operator"]++
		case isShown && isRevoked && isJoinedElsewhere:
			c.checker.Met["revocation that waits with a join"]++
		case isShown && isRevoked:
			c.fail(Access, Namespace, "%s was revoked, and is still there", name)
		case isShown && !livesOn:
			c.fail(Access, Namespace, "the topic is gone everywhere, and %s is still there", name)
		case isRevoked:
			c.checker.Met["topic's grant that was revoked"]++
		case !isShown && !livesOn:
			c.checker.Met["grant that went with the last copy of its topic"]++
		case isShown && c.Site.HasTopic() && c.checker.Met[grantTakenOut] > 0:
			c.checker.Met["grant that outlived another copy of its topic"]++
		}
	}
}

// grantTakenOut is a situation.
const grantTakenOut = "grant that a broker took out on its own"

// grantOf names the setting that a unit of Topic's grants stands for.
func grantOf(unit string) string { return topicGrants + unit[strings.LastIndex(unit, "/")+1:] }
