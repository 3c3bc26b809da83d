package topics

import (
	"cmp"
	"errors"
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
	// mirrorWidth is more, since those jobs mostly wait for the log, and can share its batches.
	mirrorWidth = 32
	// recheckPause comes before a second look, since a broker's cache can trail the store's hint.
	recheckPause = time.Second
)

// Each lane has its own workers, so that neither slow clean-ups nor keys that
// keep failing hold up new partitions.
const (
	freshLane = iota
	clearingLane
	retryLane
	mirrorLane
	scanLane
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
	failed   time.Time // of the last one
	added    time.Time // when its present work began

	// The mirror's jobs.
	look, looking look // for the next attempt, and the running one
	background    bool // only a scan has asked for it
	rechecking    bool
}

// isResting reports whether the job only waits to look again at something that needs no work.
func (j *job) isResting() bool { return j.rechecking || errors.Is(j.err, errHeld) }

// hasFailed reports whether the last attempt met a fault, and not just a hold or a loss that needs another look.
func (j *job) hasFailed() bool {
	return j.err != nil && !errors.Is(j.err, errHeld) && !errors.Is(j.err, errWaiting)
}

// look says what a mirror's job is to read beyond the cheap things.
type look struct {
	schemas bool
	// hinted: the local store has just changed. The topic is then loaded, if it has a new cursor.
	hinted bool
	// live loads a geo-replicated topic, since only that shows which subscriptions Pulsar replicates.
	live bool
	// scanned: a scan has asked for it.
	scanned bool
	// ticket is that of the first caller who waits for it, or 0. So later callers keep no earlier one waiting.
	ticket uint64
	// cursors were named by hints, and may have gone since.
	cursors []string
}

func (l look) and(other look) look {
	return look{
		schemas: l.schemas || other.schemas, hinted: l.hinted || other.hinted, live: l.live || other.live,
		scanned: l.scanned || other.scanned, cursors: append(l.cursors, other.cursors...),
		ticket: min(cmp.Or(l.ticket, other.ticket), cmp.Or(other.ticket, l.ticket)),
	}
}

// memory is what a job's attempts pass on. Only the running one touches it.
type memory struct {
	strays     bool                 // partitions were made while the topic was being deleted
	contested  bool                 // clients made topics again during a clean-up
	paused     bool                 // a namespace's clean-up has waited for the broker's reader
	deleting   bool                 // the broker was asked to delete the namespace, and has not said that it did
	noPolicies bool                 // a partitioned topic's policies are deleted
	schemas    map[admin.Topic]bool // of the topics that were met; false once deleted
	missed     map[string]time.Time // when each mirrored key was first found to have gone
	accepted   []string             // the digests of the schemas that the broker has just taken
	sighted    bool                 // the last attempt has logged all that the broker had
}

// queue decides which jobs run when. It does no I/O.
type queue struct {
	jobs    map[string]*job
	ready   [lanes][]*job
	paused  []*job
	running [lanes]int
	ended   int    // how many jobs have succeeded
	tickets uint64 // the last one given
}

func newQueue() *queue { return &queue{jobs: map[string]*job{}} }

// add asks for a look at a key. A job that backs off is tried at once.
func (q *queue) add(key policy.Key, clearing, adopted bool) {
	j := q.jobs[key.Path]
	if j == nil {
		j = &job{key: key, clearing: clearing, added: time.Now()}
		q.jobs[key.Path] = j
		q.enter(j)
	}
	j.adopted = j.adopted || adopted
	j.clearing = clearing
	j.due = time.Time{}
	j.again = j.running
}

// addLook asks for a look at a mirrored topic. One that waits in a scan moves ahead for any other reason.
func (q *queue) addLook(key policy.Key, l look, background bool) {
	j := q.jobs[key.Path]
	if j == nil {
		j = &job{key: key, background: background, added: time.Now()}
		q.jobs[key.Path] = j
		q.enter(j)
	} else if j.background && !background {
		j.background = false
		if !j.running && j.err == nil {
			q.enter(j)
		}
	}
	j.look = j.look.and(l)
	j.due, j.again, j.rechecking = time.Time{}, j.running, false
}

func (q *queue) newTicket() uint64 {
	q.tickets++
	return q.tickets
}

// awaits reports whether the look for a ticket has yet to log what it finds.
func (q *queue) awaits(path string, ticket uint64) bool {
	j := q.jobs[path]
	serves := func(l look) bool { return l.ticket != 0 && l.ticket <= ticket }
	return j != nil && (serves(j.look) || j.running && serves(j.looking))
}

func (q *queue) enter(j *job) {
	switch {
	case j.clearing:
		j.lane = clearingLane
	case j.attempts > 1:
		j.lane = retryLane
	case j.background:
		j.lane = scanLane
	case j.key.Kind.IsMirrored():
		j.lane = mirrorLane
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
		for len(q.ready[lane]) > 0 && q.running[lane] < widthOf(lane) {
			j := q.ready[lane][0]
			q.ready[lane] = q.ready[lane][1:]
			if j.lane != lane {
				continue // it has moved ahead
			}
			q.running[lane]++
			j.running, j.again = true, false
			j.memory.sighted = false
			j.looking, j.look = j.look, look{}
			started = append(started, j)
		}
	}
	return started
}

func widthOf(lane int) int {
	if lane == mirrorLane {
		return mirrorWidth
	}
	return laneWidth
}

func (q *queue) finish(j *job, err error, now time.Time) {
	q.running[j.lane]--
	j.running, j.err = false, err
	if err == nil {
		j.added = now
		q.ended++
	}
	switch {
	case err != nil: // it backs off even if its key changed meanwhile, which the attempt itself may have done
		if j.attempts == 0 {
			j.since = now
		}
		if j.memory.sighted {
			j.looking.ticket = 0
		}
		pause := min(firstPause<<min(j.attempts, 16), lastPause)
		if j.looking.ticket != 0 && len(j.memory.missed) > 0 { // its second look must not wait out older failures
			pause = min(pause, recheckPause)
		}
		j.failed, j.due = now, now.Add(pause)
		j.attempts++
		j.look, j.rechecking = j.look.and(j.looking), false
		q.paused = append(q.paused, j)
	case j.again:
		j.attempts = 0
		j.look.schemas = j.look.schemas || j.looking.hinted && j.looking.schemas
		q.enter(j)
	case j.looking.hinted:
		j.attempts, j.due = 0, now.Add(recheckPause)
		j.look, j.rechecking = look{schemas: j.looking.schemas}, true
		q.paused = append(q.paused, j)
	default:
		delete(q.jobs, j.key.Path)
	}
}
