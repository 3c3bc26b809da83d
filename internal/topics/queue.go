package topics

import (
	"slices"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 30 * time.Second
	// laneWidth is how many jobs of one lane run at once.
	laneWidth = 4
)

// Each lane has its own workers, so that neither slow clean-ups nor keys that
// keep failing hold up new partitions.
const (
	freshLane = iota
	clearingLane
	retryLane
	lanes
)

// job is a key to look at. A key has at most one, so jobs are bounded by keys.
type job struct {
	key      policy.Key
	adopted  bool // an operator wrote the count, so no broker acted on it
	memory   memory
	clearing bool
	attempts int
	due      time.Time
	lane     int
	running  bool
	again    bool // the key changed while it ran
	err      error
	since    time.Time // of the first failure
}

// memory is what a job's attempts pass on. Only the running one touches it.
type memory struct {
	strays     bool                 // partitions were made while the topic was being deleted
	contested  bool                 // clients made topics again during a clean-up
	noPolicies bool                 // a partitioned topic's policies are deleted
	schemas    map[admin.Topic]bool // of the topics that were met; false once deleted
}

// queue decides which jobs run when. It does no I/O.
type queue struct {
	jobs    map[string]*job
	ready   [lanes][]*job
	paused  []*job
	running [lanes]int
}

func newQueue() *queue { return &queue{jobs: map[string]*job{}} }

// add asks for a look at a key. A job that backs off is tried at once.
func (q *queue) add(key policy.Key, clearing, adopted bool) {
	j := q.jobs[key.Path]
	if j == nil {
		j = &job{key: key, clearing: clearing}
		q.jobs[key.Path] = j
		q.enter(j)
	}
	j.adopted = j.adopted || adopted
	j.clearing = clearing
	j.due = time.Time{}
	j.again = j.running
}

func (q *queue) enter(j *job) {
	switch {
	case j.clearing:
		j.lane = clearingLane
	case j.attempts > 1:
		j.lane = retryLane
	default:
		j.lane = freshLane
	}
	q.ready[j.lane] = append(q.ready[j.lane], j)
}

// start returns the jobs to run now.
func (q *queue) start(now time.Time) (started []*job) {
	q.paused = slices.DeleteFunc(q.paused, func(j *job) bool {
		if !j.due.After(now) {
			q.enter(j)
		}
		return !j.due.After(now)
	})
	for lane := range lanes {
		for ; len(q.ready[lane]) > 0 && q.running[lane] < laneWidth; q.running[lane]++ {
			j := q.ready[lane][0]
			q.ready[lane] = q.ready[lane][1:]
			j.running, j.again = true, false
			started = append(started, j)
		}
	}
	return started
}

func (q *queue) finish(j *job, err error, now time.Time) {
	q.running[j.lane]--
	j.running, j.err = false, err
	switch {
	case err != nil:
		if j.attempts == 0 {
			j.since = now
		}
		j.due = now.Add(min(firstPause<<min(j.attempts, 16), lastPause))
		j.attempts++
		q.paused = append(q.paused, j)
	case j.again:
		j.attempts = 0
		q.enter(j)
	default:
		delete(q.jobs, j.key.Path)
	}
}
