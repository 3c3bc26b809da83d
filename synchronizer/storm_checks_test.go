package synchronizer_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	fed "geosync/synchronizer/federationtest"
	"geosync/wal"
)

func isTopic(key string) bool { return strings.HasPrefix(key, "persistent://") }

// story is a key's records on every cluster, for a failure's message.
func (s *storm) story(key string) string {
	var text strings.Builder
	for _, c := range s.Clusters {
		for _, r := range c.History(key) {
			fmt.Fprintf(&text, "\n  %s record %d at %s: hold %q, %s", r.Term, r.Seq, time.UnixMilli(r.Time).UTC().Format("04:05.000"), r.Entry.Hold, r.Entry.Doc)
		}
	}
	return text.String()
}

func (s *storm) compare() error {
	first := s.Clusters[0]
	for _, key := range s.keys {
		for _, c := range s.Clusters[1:] {
			if want, got := first.Doc(key), c.Doc(key); got != want && fed.Canonical(got) != fed.Canonical(want) {
				return fmt.Errorf("%s shows %s as %q, and %s as %q%s", first.Name, key, want, c.Name, got, s.story(key))
			}
		}
	}
	return nil
}

// approveAndCompare acts as an operator who approves every hold. It returns nil once
// none is left, no change is on its way, and the stores are equal.
func (s *storm) approveAndCompare() (unsettled error) {
	time.Sleep(time.Second)
	for _, c := range s.Clusters {
		leader := c.Leader()
		for _, key := range leader.Snapshot().Held(func(policy.Key) bool { return true }) {
			entry, name := leader.Record(key.Path).Entry, keyname.Of(key.Path)
			unsettled = fmt.Errorf("%s holds %s for %q%s", c.Name, name, entry.Hold, s.story(name))
			if hold.Approvable(entry.Hold) {
				s.asked[place{c, name}] = true
				// If the hold has moved on, the next round sees to it.
				leader.Order(s.t.Context(), core.Ordered{Key: key, Action: core.Approve, Seen: core.SeenID(entry.State)})
			}
		}
	}
	if unsettled != nil {
		return unsettled
	}
	return s.compare()
}

func (s *storm) checkQuiet() {
	appends := func() (counts []int) {
		for _, c := range s.Clusters {
			counts = append(counts, len(c.Appends()))
		}
		return counts
	}
	time.Sleep(2 * time.Second) // equal stores may still differ in what their keys have seen
	before := appends()
	time.Sleep(11 * time.Second) // two rounds of the holds
	if after := appends(); !slices.Equal(before, after) {
		s.t.Errorf("the logs are not quiet: their appends went from %v to %v", before, after)
	}
	if err := s.compare(); err != nil {
		s.t.Error(err)
	}
}

func (s *storm) checkWrites() {
	outcomes := map[store.Outcome]int{}
	for _, w := range s.writes {
		outcomes[w.result.Outcome]++
		logged := w.mark != "" && slices.ContainsFunc(w.cluster.History(w.key), func(r wal.Record) bool {
			return strings.Contains(string(r.Entry.Doc), strconv.Quote(w.mark))
		})
		switch outcome := w.result.Outcome; {
		case outcome == store.Committed && (w.mark != "" && !logged || !s.isSeenEverywhere(w)):
			s.t.Errorf("%s acknowledged write %q of %s, and it is lost%s", w.cluster.Name, w.mark, w.key, s.story(w.key))
		case outcome != store.Committed && outcome != store.InDoubt && logged:
			s.t.Errorf("%s refused write %q of %s with %+v, and logged it%s", w.cluster.Name, w.mark, w.key, w.result, s.story(w.key))
		}
	}
	s.t.Logf("%d writes committed, %d were impossible, %d refused and %d in doubt",
		outcomes[store.Committed], outcomes[store.Impossible], outcomes[store.Refused], outcomes[store.InDoubt])
	if outcomes[store.Committed] == 0 || outcomes[store.Impossible] == 0 {
		s.t.Error("the storm needs both acknowledged and refused writes")
	}
}

// isSeenEverywhere reports whether each cluster's latest record of the key has seen the write.
func (s *storm) isSeenEverywhere(w stormWrite) bool {
	return !slices.ContainsFunc(s.Clusters, func(c *fed.Cluster) bool {
		return c.Leader().Record(keyname.Path(w.key)).Entry.State.Lacks(merge.State{Seen: w.result.Seen[0]})
	})
}

func (s *storm) checkTopicsInUse() {
	for _, c := range s.Clusters {
		for _, deletion := range c.Broker.Deletions() {
			key := policy.WholeTopic(deletion.Name)
			if (deletion.InUse || deletion.Forced) && !s.asked[place{c, key}] {
				s.t.Errorf("%s deleted %+v unasked%s", c.Name, deletion, s.story(key))
			}
		}
	}
}
