package history

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

var ordersKey = keyname.At("/admin/policies/acme/orders")

// story returns the entries that lead through these docs, of which "" is none. Each is dated by its place.
func story(docs ...string) (entries []entry, last []byte) {
	for i, text := range docs {
		var doc []byte
		if text != "" {
			doc = []byte(text)
		}
		before, after := ordersKey.Settings(last), ordersKey.Settings(doc)
		e := entry{key: ordersKey, verb: wal.Updated, made: merge.Stamp{Time: int64(i), Actor: "east"}, before: after.Diff(before), after: before.Diff(after)}
		if last == nil {
			e.verb = wal.Created
		} else if doc == nil {
			e.verb = wal.Deleted
		}
		entries, last = append(entries, e), doc
	}
	return entries, last
}

func TestUndoTakesBackOnlyTheChosenChanges(t *testing.T) {
	const bucket, secret = `"managedLedgerOffloadBucket"`, `"s3ManagedLedgerOffloadCredentialSecret"`
	offload := func(b, s string) string {
		return fmt.Sprintf(`{"offload_policies":{%s:%q,%s:%q}}`, bucket, b, secret, s)
	}
	for name, c := range map[string]struct {
		docs       []string
		from, to   int64
		want, left string
	}{
		"a later edit of another setting": {[]string{`{"a":1}`, `{"a":2}`, `{"a":2,"b":1}`}, 1, 1, `{"a":1,"b":1}`, ""},
		"a setting that was edited again": {[]string{`{"a":1}`, `{"a":2,"b":1}`, `{"a":3,"b":1}`}, 1, 1, `{"a":3}`, "a updated"},
		"one that was put back since":     {[]string{`{"a":1}`, `{"a":2}`, `{"a":1}`}, 1, 1, `{"a":1}`, ""},
		"several":                         {[]string{`{"a":1}`, `{"a":2}`, `{"a":3}`}, 1, 2, `{"a":1}`, ""},
		"a delete, and an edit before it": {[]string{`{"a":1}`, `{"a":2}`, ""}, 1, 2, `{"a":1}`, ""},
		"a key that was made again":       {[]string{`{"a":1}`, "", `{"b":1}`}, 1, 1, `{"b":1}`, " created"},
		"a delete and a create":           {[]string{`{"a":1}`, "", `{"b":1}`}, 1, 2, `{"a":1}`, ""},
		"a key that was deleted since":    {[]string{`{"a":1}`, `{"a":2}`, ""}, 1, 1, "", " deleted"},
		"a create":                        {[]string{`{"a":1}`}, 0, 0, "", ""},
		"a create that was built on":      {[]string{`{"a":1}`, `{"a":2}`}, 0, 0, `{"a":2}`, " updated"},
		"a bucket whose secret is newer": {
			[]string{offload("a", "x"), offload("b", "x"), offload("b", "y")}, 1, 1, offload("b", "y"), "offload_policies/managedLedgerOffloadBucket updated",
		},
	} {
		entries, doc := story(c.docs...)
		after, left := undo(ordersKey, doc, entries, func(e entry) bool { return c.from <= e.made.Time && e.made.Time <= c.to })
		var names []string
		for _, l := range left {
			names = append(names, l.Field+" "+l.Action)
		}
		_, want := story(c.want)
		if (after == nil) != (want == nil) || !maps.Equal(ordersKey.Settings(after), ordersKey.Settings(want)) || strings.Join(names, ", ") != c.left {
			t.Errorf("%s: got %s, and left %q", name, after, names)
		}
	}
}

func TestEachWriteInARecordKeepsItsOwnTime(t *testing.T) {
	east := policy.Place{Key: ordersKey, Cluster: "east"}
	var e policy.Entry
	for i, doc := range []string{`{"a":1}`, `{"a":2}`, `{"a":2,"b":1}`} {
		e, _ = east.Write(e, []byte(doc), policy.Author{Stamp: merge.Stamp{Time: int64(10 * (i + 1)), Actor: "east/1"}, Made: 5})
	}
	c := newChronicler("west", policy.Scope{})
	tell := func(e policy.Entry, change wal.Change) (told []string) {
		for _, one := range c.entries(ordersKey, wal.Record{Header: wal.Header{Time: 99}, Entry: e, Change: &change}) {
			told = append(told, fmt.Sprint(one.made.Time, one.by, one.before))
		}
		return told
	}
	cleared, gone := e, east.Forget(e, policy.Author{Stamp: merge.Stamp{Time: 40, Actor: "east/1"}})
	cleared.Hold = hold.Sweep
	got := fmt.Sprint(
		tell(e, wal.Change{Verb: wal.Created}),
		tell(e, wal.Change{Verb: wal.Updated, By: "an approver", Undo: merge.Units{"/a": "1", "/b": "", "/deleted": "true"}}),
		tell(cleared, wal.Change{Verb: wal.Updated, Undo: merge.Units{"/replication_clusters/west": ""}}),
		tell(gone, wal.Change{Verb: wal.Deleted, Undo: merge.Units{"/a": "2", "/replication_clusters/west": "true"}, Ended: gone.State.Seen[0]}),
		tell(e, wal.Change{Verb: wal.Deleted}), // it vanished unseen
	)
	if want := "[5map[]] [20map[/a:1] 30map[/b:]] [] [40map[/a:2]] [99map[]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
