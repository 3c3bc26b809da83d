package topics

import (
	"fmt"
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

var lookedAt = topicJob("t")

func topicJob(name string) policy.Key {
	key, _ := jobOf(admin.PersistentTopic("a/b", name))
	return key
}

// leading returns a reconciler whose one job has been failing for long, and goes on as attempt says.
func leading(t *testing.T, attempt func(*job) error) *Reconciler {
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
				queue.finish(j, attempt(j), time.Now())
			}
		})
	})
	return r
}

func TestALookWaitsUntilALossIsLoggedThoughTheJobGoesOnFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sure := time.Now().Add(policy.DeleteTime)
		r := leading(t, func(j *job) error {
			j.memory.missed = map[string]time.Time{lookedAt.Path: {}}
			j.memory.sighted = time.Now().After(sure)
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
		r := leading(t, func(*job) error { return errBroker })
		unmirrored, _ := jobOf(admin.PersistentTopic("a/other", "t"))
		unseen, err := r.Look(t.Context(), []policy.Key{invoices, lookedAt, unmirrored})
		if err != nil || !slices.Equal(unseen, []policy.Key{lookedAt}) {
			t.Errorf("got %v, %v", unseen, err)
		}
	})
}

func TestALookDuringABypassNamesWhatItCannotSee(t *testing.T) {
	r := &Reconciler{options: Options{Replica: emptyReplica{}}}
	unseen, err := r.Look(t.Context(), []policy.Key{invoices, namespaceKey("a/b"), lookedAt})
	if err != nil || !slices.Equal(unseen, []policy.Key{lookedAt}) {
		t.Errorf("got %v, %v", unseen, err)
	}
}

func TestALookWaitsItsTurnWhileTheJobsAheadSucceed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := leading(t, func(*job) error { return nil })
		r.locked(func() {
			for i := range 100 * mirrorWidth { // for 25 s
				r.term.queue.addLook(topicJob(fmt.Sprint(i)), look{}, false)
			}
		})
		if unseen, err := r.Look(t.Context(), []policy.Key{topicJob("last")}); err != nil || len(unseen) > 0 {
			t.Errorf("got %v, %v", unseen, err)
		}
	})
}

func TestALookAtANamespaceWaitsForTheTopicsThatItsScanFinds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		found := topicJob("new")
		var r *Reconciler
		r = leading(t, func(j *job) error {
			if !isScan(j.key) {
				return errBroker
			}
			r.term.queue.addLook(found, look{ticket: j.looking.ticket}, true)
			return nil
		})
		unseen, err := r.Look(t.Context(), []policy.Key{namespaceKey("a/b")})
		if err != nil || !slices.Equal(unseen, []policy.Key{found}) {
			t.Errorf("got %v, %v", unseen, err)
		}
	})
}

func TestLaterCallersKeepNoEarlierOneWaiting(t *testing.T) {
	q := newQueue()
	first, second := q.newTicket(), q.newTicket()
	q.addLook(lookedAt, look{ticket: first}, false)
	j := q.start(time.Now())[0]
	q.addLook(lookedAt, look{ticket: second}, false)
	q.finish(j, nil, time.Now())
	if q.awaits(lookedAt.Path, first) || !q.awaits(lookedAt.Path, second) {
		t.Errorf("the job is %+v", j)
	}
}

func TestOnlyAFlushOfCopiesFailsForOneThatCannotBeMade(t *testing.T) {
	for _, c := range []struct {
		outcome       error
		copied, fails bool
	}{{errBroker, true, true}, {errBroker, false, false}, {errHeld, true, false}} {
		synctest.Test(t, func(t *testing.T) {
			r := leading(t, func(j *job) error {
				j.memory.sighted = true
				return c.outcome
			})
			if err := r.Flush(t.Context(), c.copied); (err != nil) != c.fails {
				t.Errorf("%+v: got %v", c, err)
			}
		})
	}
}
