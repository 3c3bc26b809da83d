package topics

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/internal/wait"
	"geosync/policy"
)

type emptyReplica struct{ replica }

func (emptyReplica) Applied() uint64 { return 0 }

var lookedAt, _ = jobOf(admin.PersistentTopic("a/b", "t"))

// leading returns a reconciler whose one job has been failing for long, and goes on as attempt says.
func leading(t *testing.T, attempt func(*memory) error) *Reconciler {
	r := &Reconciler{options: Options{Replica: emptyReplica{}}}
	r.term = r.newTerm(t.Context(), nil)
	r.term.followed = 1
	r.term.mirrors["a/b"] = &mirrored{standing: standing{Scope: mirror.Scope{Kinds: policy.MirroredKinds()}, presence: mirror.Served}}
	queue := r.term.queue
	queue.addLook(lookedAt, look{}, false)
	j := queue.start(time.Now())[0]
	j.attempts = 100
	j.memory.sighted = true
	queue.finish(j, errHeld, time.Now())
	go wait.Every(t.Context(), tickInterval, func() {
		r.locked(func() {
			for _, j := range queue.start(time.Now()) {
				queue.finish(j, attempt(&j.memory), time.Now())
			}
		})
	})
	return r
}

func TestALookWaitsUntilALossIsLoggedThoughTheJobGoesOnFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sure := time.Now().Add(policy.DeleteTime)
		r := leading(t, func(m *memory) error {
			m.missed = map[string]time.Time{lookedAt.Path: {}}
			m.sighted = time.Now().After(sure)
			return errBroker
		})
		unseen, err := r.Look(t.Context(), []policy.Key{lookedAt})
		if err != nil || len(unseen) > 0 || time.Now().Before(sure) {
			t.Errorf("%s before it is sure: %v, %v", time.Until(sure), unseen, err)
		}
	})
}

func TestALookNamesTheTopicsThatTheBrokerDoesNotAnswerFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := leading(t, func(*memory) error { return errBroker })
		unmirrored, _ := jobOf(admin.PersistentTopic("a/other", "t"))
		unseen, err := r.Look(t.Context(), []policy.Key{invoices, lookedAt, unmirrored})
		if err != nil || !slices.Equal(unseen, []policy.Key{lookedAt}) {
			t.Errorf("got %v, %v", unseen, err)
		}
	})
}

func TestALookStopsNoRestoreDuringABypass(t *testing.T) {
	r := &Reconciler{options: Options{Replica: emptyReplica{}}}
	if unseen, err := r.Look(t.Context(), []policy.Key{lookedAt}); err != nil || len(unseen) > 0 {
		t.Errorf("got %v, %v", unseen, err)
	}
}
