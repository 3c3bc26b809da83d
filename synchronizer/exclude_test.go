package synchronizer

import (
	"fmt"
	"testing"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/merge"
)

func TestAnExcludedTenantWaitsAndKeepsTheCursorBack(t *testing.T) {
	w := withheld{changes: map[string]cluster.Change{}}
	for _, step := range []struct {
		seq             uint64 // of a new delivery, or 0
		names, excluded []string
		want            string
	}{
		{1, []string{"drill"}, nil, "[drill] 1 true"},
		{2, []string{"acme", "drill/b"}, []string{"drill"}, "[acme] 1 true"},
		{0, nil, []string{"drill"}, "[] 1 false"},
		{3, []string{"drill", "drill/a"}, []string{"drill"}, "[] 1 true"},
		{0, nil, nil, "[drill drill/a drill/b] 3 true"},
		{0, nil, nil, "[] 3 false"},
	} {
		var d cluster.Delivery
		d.Cursor.Seq = step.seq
		for _, name := range step.names {
			key, _ := policy.ParseKey("/admin/policies/" + name)
			d.Changes = append(d.Changes, cluster.Change{Key: key, State: merge.State{}.Create(nil, nil, 0, merge.Stamp{Time: 1, Actor: "east/1"})})
		}
		d, due := w.release(d, step.seq > 0, step.excluded)
		var names []string
		for _, change := range d.Changes {
			names = append(names, change.Key.Path[len("/admin/policies/"):])
		}
		if got := fmt.Sprint(names, " ", d.Cursor.Seq, " ", due); got != step.want {
			t.Fatalf("%+v gives %s", step, got)
		}
	}
}
