package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// inBurst returns a leader that has stopped reading its log.
func inBurst(t *testing.T) *rig {
	r := newRig(t, core.Options{Cluster: "east", BurstRecords: 3})
	r.write(store.Create, tenant, "{}")
	for i := range 4 {
		r.write(store.Create, fmt.Sprint(orders, i), both)
	}
	if r.reader != nil {
		t.Fatal("it still reads its own records back")
	}
	return r
}

func TestReadingResumesAfterABurstWhereItWouldBe(t *testing.T) {
	r := inBurst(t)
	if got := len(r.LatestChanges()); got != 5 {
		t.Errorf("it knows of %d changes", got)
	}
	r.delays = is[core.Tail]
	r.wait(2 * time.Second)
	whole, _ := r.log.Read(wal.Position{})
	if len(r.delayed) != 1 || r.delayed[0].(core.Tail).From != whole.Head() {
		t.Errorf("it asks for %+v, and the log ends at %v", r.delayed, whole.Head())
	}
}

func TestALeaderThatIsDeposedInABurstReadsOn(t *testing.T) {
	r := inBurst(t)
	r.elect()
	r.write(store.Create, billing, both)
}

func TestAStrayMessageInABurstIsNoticedAtTheNextAppend(t *testing.T) {
	r := inBurst(t)
	r.must(r.writer.Append([]wal.Message{{Key: "stray", Payload: []byte("stray")}}))
	r.delays = func(effect core.Effect) bool { return is[core.Tail](effect) && effect.(core.Tail).Pause }
	r.submit(1, op(store.Create, billing, both))
	if r.ended == nil || !strings.Contains(r.ended.Error(), "not written by geosync") {
		t.Errorf("the term ended with %v", r.ended)
	}
}
