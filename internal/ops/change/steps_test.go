package change

import (
	"context"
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
