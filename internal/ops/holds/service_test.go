package holds

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// replica counts its orders, and carries out none.
type replica struct {
	fold   *compaction.Snapshot
	orders int
}

func (r *replica) Snapshot() *compaction.Snapshot { return r.fold }
func (r *replica) Record(path string) wal.Record  { return r.fold.Get(path) }

func (r *replica) Order(context.Context, core.Ordered) store.Result {
	r.orders++
	return store.Result{}
}

// serviceOf has one record, and no broker that answers.
func serviceOf(key policy.Key, entry policy.Entry) (Service, *replica) {
	record, r := wal.Record{Header: wal.Header{Seq: 1}, Path: key.Path, Entry: entry}, &replica{fold: compaction.NewSnapshot()}
	r.fold.Add(record, record.Encode().Payload)
	return Service{Cluster: "west", Config: func() *configs.Config { return &configs.Config{} }, Broker: silent{}, Replica: r}, r
}

type silent struct{ Broker }

func (silent) Describe(context.Context) (policy.Brokers, error) { return policy.Brokers{}, io.EOF }

func (silent) Usage(context.Context, policy.Key) (admin.Usage, error) { return admin.Usage{}, io.EOF }

func TestADryRunChecksAndOrdersNothing(t *testing.T) {
	own := write(t, policy.Entry{}, "west", 1, `{"replication_clusters":["west"]}`)
	held := receive(own, write(t, own, "east", 7, ""))
	service, replica := serviceOf(west.Key, held)
	seen, stale := map[string]string{west.Key.Path: core.SeenID(held.State)}, map[string]string{west.Key.Path: "0"}
	for want, decision := range map[string]Decision{
		"would delete an unknown number": {Approve: true, Seen: seen, DryRun: true},
		"would be made anew":             {Seen: seen, DryRun: true},
		"has moved on":                   {Approve: true, Seen: stale, DryRun: true},
	} {
		if got, err := service.Decide(t.Context(), decision); err != nil || !strings.Contains(got[0].Effect+got[0].Error, want) {
			t.Errorf("got %+v, %v; want %q", got, err, want)
		}
	}
	if got, err := service.Separate(t.Context(), Separation{Seen: seen, DryRun: true}); err != nil || !strings.Contains(got[0].Error, "only a first join") {
		t.Errorf("separating a delete: %+v, %v", got, err)
	}
	if replica.orders > 0 {
		t.Errorf("dry runs gave %d orders", replica.orders)
	}
}

func TestAListingShowsWhatThePreferredValuesAndARejectionWouldDo(t *testing.T) {
	key, _ := policy.ParseKey("/admin/policies/acme/orders")
	create := func(cluster string, time int64, ttl string) policy.Entry {
		doc := `{"replication_clusters":["west"],"properties":{"` + cluster + `":"1"},"message_ttl_in_seconds":` + ttl + `}`
		entry, _ := policy.Place{Key: key}.Write(policy.Entry{}, []byte(doc), policy.Author{Stamp: merge.Stamp{Time: time, Actor: cluster + "/a"}})
		return entry
	}
	entry := create("west", 1, "864000")
	entry.State = entry.State.Join(create("east", 2, "5").State)
	entry, _ = policy.Place{Key: key, Cluster: "west"}.Decide(entry, policy.Facts{Answer: policy.Answer{AtStake: true}})
	service, _ := serviceOf(key, entry)
	for prefer, lowers := range map[string]bool{"": false, "west": false, "east": true} {
		list, _ := service.List(t.Context(), Query{Prefer: prefer})
		h := list[0]
		if strings.Contains(fmt.Sprint(h.Fields), "864000 5") != lowers || h.Seen != core.SeenID(entry.State) || !strings.Contains(h.Rejection, "anew") {
			t.Errorf("preferring %q: %+v", prefer, h)
		}
	}
}

func TestOfManyHoldsOnlyExamplesAreDescribed(t *testing.T) {
	svc, r := serviceOf(key("acme"), policy.Entry{Doc: []byte("{}"), Hold: "brake"})
	for i := range status.ManyHolds {
		record := wal.Record{Header: wal.Header{Seq: uint64(i + 2)}, Path: key(fmt.Sprint("t", i)).Path, Entry: policy.Entry{Doc: []byte("{}"), Hold: "delete"}}
		r.fold.Add(record, record.Encode().Payload)
	}
	all, _ := svc.List(t.Context(), Query{})
	outline, _ := svc.List(t.Context(), Query{Examples: 3})
	described := 0
	for i, h := range outline {
		if h.Key != all[i].Key || h.Seen != all[i].Seen || h.Reason != all[i].Reason {
			t.Errorf("got %+v, want %+v", h, all[i])
		}
		if h.Effect != "" {
			described++
		}
	}
	if len(outline) != status.ManyHolds+1 || described != 4 {
		t.Errorf("%d of %d are described", described, len(outline))
	}
}
