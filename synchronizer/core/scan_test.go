package core_test

import (
	"fmt"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/core"
)

const gold = "/admin/resourcegroups/gold"

func TestAScanAdoptsAKeyWhoseWriteIsDoomed(t *testing.T) {
	for earlier := range 8 { // only some batches of writes take a part of the scan along
		r := newRig(t, core.Options{Cluster: "east"})
		doom := func(path string) {
			r.do(core.Submitted{Term: r.actor, Ops: []store.Op{{Verb: store.Set, Path: path, Version: 9}}, Deadline: r.now.Add(time.Second)})
		}
		for range earlier {
			doom(tenant)
		}
		r.must(r.store.Write(op(store.Create, gold, "{}")))
		r.delays = is[core.Observe]
		doom(tenant)
		r.do(core.WatchResumed{})
		doom(gold)
		r.release()
		if r.Record(gold).Entry.Doc == nil {
			t.Errorf("after %d batches, the znode is not logged", earlier)
		}
	}
}

func TestAScanCoversARecordThatIsInFlight(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	r.must(r.store.Write(op(store.Create, gold, "{}")))
	r.delays = is[core.Append]
	r.do(core.Touched{Key: key(gold)})
	r.must(r.store.Write(op(store.Delete, gold, "")))
	r.do(core.WatchResumed{})
	r.release()
	r.shows(gold, "{}", "")
}

func TestAScanMissesNoKeyOfManyBatches(t *testing.T) {
	const each = 1300
	var paths []string
	for i := range each {
		paths = append(paths, fmt.Sprintf("/admin/policies/t%04d", i), fmt.Sprintf("/admin/partitioned-topics/t0000/n/persistent/%04d", i))
	}
	r := newRig(t, core.Options{Cluster: "east"})
	for _, container := range []string{"", "/t0000", "/t0000/n", "/t0000/n/persistent"} {
		r.must(r.store.Write(op(store.Create, "/admin/partitioned-topics"+container, "")))
	}
	for _, path := range paths {
		r.must(r.store.Write(op(store.Create, path, "{}")))
	}
	r.do(core.WatchResumed{}) // only the listing has them
	for _, path := range paths {
		r.must(r.store.Write(op(store.Delete, path, "")))
	}
	r.do(core.WatchResumed{}) // only the log has them
	for _, path := range paths {
		if r.store.Get(path).Data == nil {
			t.Fatalf("%s was not logged and put back", path)
		}
	}
}
