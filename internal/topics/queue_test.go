package topics

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

var (
	epoch     = time.Unix(1000, 0)
	errBroker = errors.New("no broker")
)

func TestAFailingJobBacksOffUpToALimit(t *testing.T) {
	q, now, pause := newQueue(), epoch, firstPause
	q.add(invoices, false, false)
	for attempt := range 100 {
		started := q.start(now)
		if len(started) != 1 {
			t.Fatalf("attempt %d: %d jobs start", attempt, len(started))
		}
		q.finish(started[0], errBroker, now)
		if got, want := started[0].failing(now), now.Sub(epoch) >= lasting; got != want {
			t.Fatalf("after %s it is reported: %t", now.Sub(epoch), got)
		}
		now, pause = now.Add(pause), min(2*pause, lastPause)
		if len(q.start(now.Add(-1))) > 0 {
			t.Fatalf("attempt %d came early", attempt+1)
		}
	}
	q.add(invoices, false, false)
	if len(q.start(epoch)) != 1 {
		t.Error("a change of the key did not end its pause")
	}
}

func TestAChangeDuringAJobRunsItOnceMore(t *testing.T) {
	q := newQueue()
	q.add(invoices, false, false)
	j := q.start(epoch)[0]
	q.add(invoices, false, true)
	q.add(invoices, false, false)
	if len(q.start(epoch)) > 0 {
		t.Fatal("a key has two jobs at once")
	}
	q.finish(j, nil, epoch)
	again := q.start(epoch)
	if len(again) != 1 || !again[0].adopted {
		t.Fatalf("got %+v", again)
	}
	q.finish(again[0], nil, epoch)
	if len(q.jobs) > 0 {
		t.Errorf("left: %v", q.jobs)
	}
}

func TestStuckJobsHoldUpNoOther(t *testing.T) {
	q, now := newQueue(), epoch
	for i := range laneWidth {
		q.add(key(fmt.Sprint("acme/failing-", i)), false, false)
	}
	for range 2 {
		for _, j := range q.start(now) {
			q.finish(j, errBroker, now)
		}
		now = now.Add(lastPause)
	}
	for i := range 100 {
		q.add(key(fmt.Sprint("acme/large-", i)), true, false)
	}
	if stuck := q.start(now); len(stuck) != 2*laneWidth {
		t.Fatalf("%d jobs run", len(stuck))
	}
	q.add(invoices, false, false)
	if started := q.start(now); len(started) != 1 || started[0].key != invoices {
		t.Errorf("got %+v", started)
	}
}
