package holds

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/wal"
)

func key(name string) policy.Key {
	k, _ := policy.ParseKey(keyname.Path(name))
	return k
}

var west = policy.Place{Key: key("acme/orders"), Cluster: "west"}

// write returns e after a cluster's write at a time. An empty doc deletes.
func write(t *testing.T, e policy.Entry, cluster string, at int64, doc string) policy.Entry {
	t.Helper()
	var data []byte
	if doc != "" {
		data = []byte(doc)
	}
	e, err := policy.Place{Key: west.Key, Cluster: cluster}.Write(e, data, policy.Author{Stamp: merge.Stamp{Time: at, Actor: cluster + "/1"}})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func receive(own, theirs policy.Entry) policy.Entry {
	own.State = own.State.Join(theirs.State)
	own, _ = west.Decide(own, policy.Facts{Answer: policy.Answer{AtStake: true}})
	return own
}

func TestAHoldSaysWhatIsAtStake(t *testing.T) {
	own := write(t, policy.Entry{}, "west", 1, `{"replication_clusters":["west"]}`)
	const onEast = `{"replication_clusters":["east"]}`
	for want, c := range map[string]struct {
		theirs policy.Entry
		usage  *admin.Usage
	}{
		"would delete 14 topics (38 GB) on west":                                             {write(t, own, "east", 7, ""), &admin.Usage{Topics: 14, Bytes: 38e9}},
		"would delete 1 topic (at least 1 MB) on west":                                       {write(t, own, "east", 7, onEast), &admin.Usage{Topics: 1, Bytes: 999_999, Partial: true}},
		"would delete an unknown number of topics on west":                                   {write(t, own, "east", 7, ""), nil},
		"would merge it with one of the same name and start geo-replication to east on west": {write(t, policy.Entry{}, "east", 7, onEast), nil},
	} {
		h := Describe(west, receive(own, c.theirs), Stakes{Usage: c.usage})
		if h.Effect != want || h.From != "east" || !h.Time.Equal(time.UnixMilli(7)) || !h.Approvable || h.Key != "acme/orders" {
			t.Errorf("got %+v, want %q from east at 7 ms", h, want)
		}
	}
}

type verdict policy.Verdict

func (verdict) Has(string) (has, known bool)             { return true, true }
func (v verdict) Judge(policy.Withdrawal) policy.Verdict { return policy.Verdict(v) }
func (verdict) IsOverdue(policy.Withdrawal) bool         { return false }

func TestARevocationSaysWhetherItWaitsForAnOperator(t *testing.T) {
	own := write(t, policy.Entry{}, "west", 1, `{"auth_policies":{"destination_auth":{"persistent://acme/orders/t":{"app":["produce"]}}}}`)
	own = write(t, own, "west", 2, `{}`)
	for v, want := range map[policy.Verdict]string{policy.Pending: "it ends by itself", policy.Unclear: "it waits for you"} {
		settled := west.SettleGrants(own, verdict(v), nil, policy.Author{Stamp: merge.Stamp{Time: 3, Actor: "west/1"}})
		h := Describe(west, receive(settled, settled), Stakes{})
		if !strings.Contains(h.Effect, want) || h.Unclear != (v == policy.Unclear) {
			t.Errorf("got %+v, want %q", h, want)
		}
	}
}

func TestMatches(t *testing.T) {
	const topic = "persistent://acme/orders/invoices"
	for pattern, want := range map[string][]string{
		"*": {"acme", "acme/orders", topic, "shop"}, "acme": {"acme"}, "acme/orders": {"acme/orders"}, topic: {topic},
		"acme/*": {"acme/orders", topic}, "ac*": {"acme", "acme/orders", topic}, "[": nil,
		"acme/orders/*": {topic}, "persistent://acme/orders/in*": {topic}, "non-persistent://acme/orders/*": nil,
	} {
		var got []string
		for _, name := range []string{"acme", "acme/orders", topic, "shop"} {
			if Matches(pattern, key(name)) {
				got = append(got, name)
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q chooses %q, want %q", pattern, got, want)
		}
	}
}

func TestSeenChangesWithAnyHold(t *testing.T) {
	a, b, moved := Hold{Path: "/a", Seen: "1"}, Hold{Path: "/b", Seen: "2"}, Hold{Path: "/b", Seen: "3"}
	ids := map[string]bool{}
	for _, list := range [][]Hold{nil, {a}, {a, b}, {a, moved}, {a, b, moved}} {
		ids[Seen(list)] = true
	}
	if len(ids) != 5 || Seen([]Hold{a}) != a.Seen {
		t.Errorf("got %v", ids)
	}
}

func TestConflictsNameTheWinnerAndHideSecrets(t *testing.T) {
	doc := func(password string) string {
		return `{"replication_clusters":["west"],"properties":{"password":"` + password + `"}}`
	}
	base := write(t, policy.Entry{}, "west", 1, doc("a"))
	own := write(t, base, "west", 5, doc("b"))
	edit := func(cluster string, at int64) *Edit { return &Edit{`"<redacted>"`, cluster, time.UnixMilli(at).UTC()} }
	for theirs, winner := range map[string]*Edit{doc("c"): edit("east", 9), "": nil} {
		record := wal.Record{Header: wal.Header{Log: "log", Term: "west/1", Seq: 1}, Path: west.Key.Path, Entry: receive(own, write(t, base, "east", 9, theirs))}
		fold := compaction.NewSnapshot()
		fold.Add(record, record.Encode().Payload)
		want := []Conflict{{Key: "acme/orders", Path: west.Key.Path, Field: "properties/password", Loser: *edit("west", 5), Winner: winner}}
		if got := Conflicts(fold, ""); !reflect.DeepEqual(got, want) {
			t.Errorf("against %q: got %+v, want %+v", theirs, got, want)
		}
	}
}
