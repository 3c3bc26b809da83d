package topics

import (
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

func key(name string) policy.Key {
	k, _ := policy.ParseKey(keyname.Path(name))
	return k
}

var invoices = key("persistent://acme/orders/invoices")

// history returns a key's entry after writes such as `east {"partitions":2}`.
// A cluster's name alone is a delete.
func history(t *testing.T, k policy.Key, writes ...string) (e policy.Entry) {
	t.Helper()
	for i, write := range writes {
		cluster, text, _ := strings.Cut(write, " ")
		var doc []byte
		if text != "" {
			doc = []byte(text)
		}
		var err error
		by := policy.Author{Stamp: merge.Stamp{Time: int64(i + 1), Actor: cluster + "/1"}}
		e, err = (policy.Place{Key: k, Cluster: cluster}).Write(e, doc, by)
		if err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func TestOnlyAPeersCountIsWanted(t *testing.T) {
	const served = `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`
	const two, four = ` {"partitions":2}`, ` {"partitions":4}`
	for name, c := range map[string]struct {
		writes    []string
		namespace string
		adopted   bool
		want      want
	}{
		"created by a peer":        {[]string{"east" + two}, served, false, want{count: 2}},
		"grown by a peer":          {[]string{"west" + two, "east" + four}, served, false, want{4, true}},
		"created here":             {[]string{"west" + two}, served, false, want{}},
		"grown here":               {[]string{"east" + two, "west" + four}, served, false, want{}},
		"grown here by put":        {[]string{"east" + two, "west" + four}, served, true, want{4, true}},
		"only its properties here": {[]string{"east" + two, `west {"partitions":2,"properties":{"a":"b"}}`}, served, false, want{count: 2}},
		"being deleted here":       {[]string{"east" + two, `west {"partitions":2,"deleted":true}`}, served, true, want{}},
		"deleted":                  {[]string{"east" + two, "east"}, served, true, want{}},
		"no count":                 {[]string{`east {"partitions":-1}`}, served, true, want{}},
		"not served":               {[]string{"east" + two}, `{"replication_clusters":["east"]}`, false, want{}},
		"namespace being deleted":  {[]string{"east" + two}, `{"replication_clusters":["west"],"deleted":true}`, false, want{}},
	} {
		if got := wanted("west", invoices, history(t, invoices, c.writes...), isListed("west", policy.Entry{Doc: []byte(c.namespace)}), c.adopted); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	clearing := policy.Entry{Doc: []byte(served), Hold: hold.Sweep}
	if got := wanted("west", invoices, history(t, invoices, "east"+two), isListed("west", clearing), false); got != (want{}) {
		t.Errorf("in a namespace that is being swept: %+v", got)
	}
}

func TestFateOfATopicUnderAnApprovedNamespace(t *testing.T) {
	living := history(t, invoices, `west {"partitions":2}`)
	deleted := history(t, invoices, `west {"partitions":2}`, "east")
	held := func(e policy.Entry, reason string) policy.Entry {
		e.Doc, e.Hold = living.Doc, reason
		return e
	}
	for i, c := range []struct {
		entry policy.Entry
		want  fate
	}{
		{deleted, gone}, {held(deleted, hold.Delete), approve}, {held(deleted, hold.Brake), approve},
		{held(deleted, hold.Sweep), awaited}, {held(deleted, hold.Cleanup), awaited},
		{living, remove}, {held(living, hold.Partitions), remove},
	} {
		if got := fateOf(c.entry); got != c.want {
			t.Errorf("case %d: got %d, want %d", i, got, c.want)
		}
	}
}

func TestBookiesMatterOnlyWhereServedAndKnown(t *testing.T) {
	e := policy.Entry{Doc: []byte(`{"replication_clusters":["west"],"persistence":{"bookkeeperEnsemble":3}}`)}
	if got := judge("west", wal.Record{Entry: e}).fault(2); !strings.Contains(got, "needs 3 bookies and this cluster has 2") {
		t.Errorf("with too few: %q", got)
	}
	if got := judge("west", wal.Record{Entry: e}).fault(3) + judge("west", wal.Record{Entry: e}).fault(0) + judge("east", wal.Record{Entry: e}).fault(1); got != "" {
		t.Errorf("with enough, an unknown number, or no service: %q", got)
	}
}
