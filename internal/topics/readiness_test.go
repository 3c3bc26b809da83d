package topics

import (
	"errors"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
)

func TestAJobThatWaitsForItsTurnIsPendingAndNotFailing(t *testing.T) {
	r := &Reconciler{}
	r.term = r.newTerm(t.Context(), nil)
	key, _ := jobOf(admin.PersistentTopic("a/b", "t"))
	r.term.mirrors["a/b"] = &mirrored{lacking: map[string]map[string]bool{key.Path: {key.Path: true}}}
	queue := r.term.queue
	queue.addLook(key, look{}, false)
	for failures, at := range []time.Time{time.Now().Add(-time.Minute), time.Now()} {
		queue.finish(queue.start(at)[0], errors.New("refused"), at)
		all, err := r.Readiness([]string{"a/b"}, stubborn)
		if ready := all["a/b"]; err != nil || len(ready.Failures) != failures || len(ready.Pending) != 1-failures {
			t.Errorf("after attempt %d: %+v, %v", failures+1, ready, err)
		}
	}
}
