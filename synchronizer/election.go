package synchronizer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/core"
)

const (
	firstPause = 50 * time.Millisecond
	maxPause   = 500 * time.Millisecond
	// stoppedPause is long, since every try adds a barrier to the log.
	stoppedPause = 3 * time.Second
)

// Card is what a candidate tells the other sidecars, through the store.
type Card struct {
	API  string `json:"api"`
	Term string `json:"term"`
	// Token and the term's secret together admit forwarded writes. So a sender must be
	// able to read both the store and the log, as neither a broker's client nor a peer can.
	Token string `json:"token"`
}

// RandomID names a term or a log.
func RandomID() string { return strings.ToLower(rand.Text()[:13]) }

// campaign stands for election again and again. Resigning after any failure
// gives a healthier sidecar its turn.
func (s *Synchronizer) campaign(ctx context.Context) {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		candidate := Card{API: s.options.API, Term: s.options.Cluster + "/" + RandomID(), Token: rand.Text()}
		data, _ := json.Marshal(candidate) // strings always encode
		lease, err := s.options.Store.Campaign(ctx, data)
		if err != nil {
			s.mu.Lock()
			s.noteTrouble(fmt.Errorf("cannot join the election in the store: %w", err))
			s.mu.Unlock()
		} else if t := s.lead(ctx, candidate, lease); t.served || t.err == nil {
			pause = firstPause
		} else if needsOperator(t.err) {
			pause = stoppedPause
		}
		select {
		case <-time.After(pause):
		case <-s.hurried:
		case <-ctx.Done():
			return
		}
	}
}

func needsOperator(err error) bool {
	return errors.As(err, new(core.Stopped)) || errors.Is(err, breakglass.ErrBypassed) || errors.Is(err, admin.ErrSharedStore) || errors.Is(err, admin.ErrWrongName)
}

// noteTrouble logs a failure unless it is the last one again. The caller holds mu.
func (s *Synchronizer) noteTrouble(err error) {
	if s.ctx.Err() == nil && (s.trouble == nil || s.trouble.Error() != err.Error()) {
		s.options.Logger.Warn("not taking writes", "reason", err)
	}
	s.trouble = err
	s.troubledAt = time.Now()
}

// lead runs one term, and returns once nothing of it is left.
func (s *Synchronizer) lead(ctx context.Context, candidate Card, lease store.Lease) *term {
	t := &term{Synchronizer: s, card: candidate, secret: rand.Text(), lease: lease}
	// Only the core ends a term, so that every write in it gets its reply.
	t.ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.mu.Lock()
	s.term = t
	s.stepLocked(core.Elected{Actor: candidate.Term, LogID: RandomID(), Secret: t.secret})
	s.mu.Unlock()

	var job exclusiveJob
	select {
	case <-t.ctx.Done():
		select {
		case job = <-s.exclusiveJobs:
		default:
		}
	case job = <-s.exclusiveJobs:
		s.step(t.ctx, core.Failed{Err: errors.New("the log is being rebuilt")})
	case <-lease.Lost():
		s.step(t.ctx, core.Failed{Err: errors.New("the session with the store was lost")})
	case <-ctx.Done():
		s.step(t.ctx, core.Failed{Err: errors.New("the leader is shutting down")})
	}
	t.jobs.Wait()
	if t.writer != nil {
		t.writer.Close() // first, or the successor would have to evict it
	}
	if job.run != nil {
		job.done <- job.run(lease)
		s.mu.Lock()
		t.err, s.trouble = nil, nil // the next term tells what is left of it
		s.mu.Unlock()
	}
	lease.Resign()
	t.readers.Wait()
	return t
}

// exclusiveJob is work that needs the lease, and no term.
type exclusiveJob struct {
	run  func(store.Lease) error
	done chan error
}

// Exclusively runs work while this sidecar holds the lease and no term is under
// way. It ends a term that this sidecar leads, and otherwise waits for its turn.
func (s *Synchronizer) Exclusively(ctx context.Context, work func(store.Lease) error) error {
	job := exclusiveJob{work, make(chan error, 1)}
	s.hurry()
	select {
	case s.exclusiveJobs <- job:
		return <-job.done
	case <-ctx.Done():
		return errors.New("this sidecar was not elected in time")
	}
}

// hurry cuts short the pause before the next campaign.
func (s *Synchronizer) hurry() { wait.Signal(s.hurried) }
