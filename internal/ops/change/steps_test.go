package change

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/synchronizer/memory"
)

type writerOf struct{ *memory.Store }

func (w writerOf) Write(_ context.Context, ops []store.Op) store.Result {
	if w.Store.Write(ops[0]) != nil {
		return store.Result{Outcome: store.Impossible}
	}
	return store.Result{Outcome: store.Committed, Stats: make([]store.Stat, 1)}
}

func TestAStepOutlastsEditsOfOtherSettings(t *testing.T) {
	key := keyname.At("/admin/resourcegroups/gold")
	for now, want := range map[string]string{`{"a":2,"b":1}`: `{"a":1,"b":1}`, `{"a":3}`: `{"a":3}`} {
		s := memory.NewStore()
		if err := s.Write(store.Op{Verb: store.Create, Path: key.Path, Data: []byte(now)}); err != nil {
			t.Fatal(err)
		}
		step, _ := NewStep(key, []byte(`{"a":2}`), []byte(`{"a":1}`))
		changes, _ := Maker{Store: s.Reader(), Writer: writerOf{s}, Wrote: func(policy.Key) {}}.Take(t.Context(), []*Step{step}, false)
		if got := string(s.Get(key.Path).Data); got != want || (changes[0].Action == Skip) != (now == want) {
			t.Errorf("%s has become %s: %+v", now, got, changes)
		}
	}
}

func TestAStepThatMeetsAnotherEditStillEndangersNoTopic(t *testing.T) {
	key := keyname.At("/admin/policies/acme/orders")
	// The step is safe only while allowed_clusters names east, which the other edit has ended.
	step, _ := NewStep(key,
		[]byte(`{"replication_clusters":["east","west"],"allowed_clusters":["east","west"]}`),
		[]byte(`{"replication_clusters":["west"],"allowed_clusters":["east","west"]}`))
	const now = `{"replication_clusters":["east","west"]}`
	s := memory.NewStore()
	if err := s.Write(store.Op{Verb: store.Create, Path: key.Path, Data: []byte(now)}); err != nil {
		t.Fatal(err)
	}
	maker := Maker{
		Cluster: "east", Store: s.Reader(), Writer: writerOf{s}, Wrote: func(policy.Key) {},
		AtStake: func(context.Context, policy.Key) (bool, error) { return true, nil },
	}
	changes, _ := maker.Take(t.Context(), []*Step{step}, false)
	if got := string(s.Get(key.Path).Data); got != now || !strings.Contains(changes[0].Note, "topics are in use on east") {
		t.Errorf("it has become %s: %+v", got, changes)
	}
}

func TestAStepThatMeetsAnotherEditIsCheckedAgain(t *testing.T) {
	key := keyname.At("/admin/policies/acme")
	step, _ := NewStep(key, []byte(`{}`), []byte(`{"adminRoles":["ops"]}`))
	step.Check = func(before, _ []byte) error { return fmt.Errorf("not over %s", before) }
	const now = `{"allowedClusters":["east"]}`
	s := memory.NewStore()
	if err := s.Write(store.Op{Verb: store.Create, Path: key.Path, Data: []byte(now)}); err != nil {
		t.Fatal(err)
	}
	maker := Maker{Cluster: "east", Store: s.Reader(), Writer: writerOf{s}, Wrote: func(policy.Key) {}}
	changes, _ := maker.Take(t.Context(), []*Step{step}, false)
	if got := string(s.Get(key.Path).Data); got != now || changes[0].Note != "not over "+now {
		t.Errorf("it has become %s: %+v", got, changes)
	}
}
