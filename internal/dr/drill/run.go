package drill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/wait"
	"geosync/policy/canary"
)

// The steps that a measured time starts with.
const (
	stepFailOver = "fail over"
	stepHeal     = "heal"
)

// The pauses between two looks at a sidecar's memory, and two tries of its broker.
const (
	lookPause  = 10 * time.Millisecond
	retryPause = 200 * time.Millisecond
)

// lingerTime is how long a call under way may delay the clean-up.
const lingerTime = 5 * time.Second

// Drill is one rehearsal.
type Drill struct {
	Config   *configs.Config
	Client   *api.Client
	From, To string
	RTO, RPO *time.Duration // nil for no objective
	// Lifetime is the canary's, and so bounds the drill. Patience bounds each wait.
	Lifetime, Patience time.Duration
	Version            string
	// Begin and End hear of each step that runs.
	Begin, End func(Step)
}

// run is a drill under way.
type run struct {
	Drill
	plan
	report  Report
	began   time.Time
	step    *Step
	name    canary.Name
	expires time.Time // by this clock
	created bool      // or perhaps so

	heartbeat *heartbeat
	isolated  time.Time
	kept      int // messages that wait on the source

	leaders api.Leaders
}

type stage struct {
	name, title string
	do          func(context.Context) error
}

// Check is the first step alone, which changes nothing. Its report never passes,
// and has no failures if the drill can start.
func (d Drill) Check(ctx context.Context) Report {
	r := d.start()
	r.report.DryRun = true
	r.perform(ctx, r.stages()[0])
	return r.finish()
}

// Run rehearses. It cleans up after a failure too, and after ctx has ended.
func (d Drill) Run(ctx context.Context) Report {
	r := d.start()
	unexpired, cancel := context.WithTimeoutCause(ctx, d.Lifetime, errors.New("the canary expired; raise --expire-after"))
	defer cancel()
	ok := true
	for _, s := range r.stages() {
		if ok {
			ok = r.perform(unexpired, s)
		} else {
			r.skip(s)
		}
	}
	r.heartbeat.stop()
	clean := stage{"clean up", "Remove the canary from every cluster", r.cleanUp}
	if r.created {
		r.perform(context.WithoutCancel(ctx), clean)
	} else {
		r.skip(clean)
	}
	return r.finish()
}

func (d Drill) start() *run {
	r := &run{Drill: d, began: time.Now()}
	r.report = Report{
		Format: Format, Version: Version, From: d.From, To: d.To, Route: []string{}, Warnings: []string{},
		Started: r.began.UTC().Truncate(time.Millisecond), Geosync: d.Version, Config: d.Config.Fingerprint(),
		RTO: objective(d.RTO), RPO: objective(d.RPO),
	}
	return r
}

func objective(limit *time.Duration) *Objective {
	if limit == nil {
		return nil
	}
	return &Objective{Seconds: limit.Seconds()}
}

func (r *run) finish() Report {
	r.report.Seconds = seconds(time.Since(r.began))
	r.report.Judge()
	return r.report
}

func (r *run) perform(ctx context.Context, s stage) bool {
	began := time.Now()
	r.step = &Step{Name: s.name, Title: s.title, Outcome: Passed, StartSeconds: seconds(began.Sub(r.began)), Evidence: []string{}}
	r.Begin(*r.step)
	err := ctx.Err()
	if err == nil {
		err = s.do(ctx)
	}
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		err = errors.New("the drill was interrupted")
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	r.step.Seconds = seconds(time.Since(began))
	if err != nil {
		r.step.Outcome = Failed
		r.step.Error = err.Error()
	}
	r.report.Steps = append(r.report.Steps, *r.step)
	r.End(*r.step)
	return err == nil
}

func (r *run) skip(s stage) {
	r.report.Steps = append(r.report.Steps, Step{Name: s.name, Title: s.title, Outcome: Skipped, Evidence: []string{}})
}

func (r *run) note(format string, args ...any) {
	r.step.Evidence = append(r.step.Evidence, fmt.Sprintf(format, args...))
}

func (r *run) warn(format string, args ...any) {
	r.report.Warnings = append(r.report.Warnings, fmt.Sprintf(format, args...))
}

// until repeats a try until it succeeds, or patience ends.
func (r *run) until(ctx context.Context, pause time.Duration, try func(context.Context) error) error {
	return wait.Retry(ctx, r.Patience, pause, try)
}

func (r *run) cluster(name string) configs.Cluster {
	c, _ := r.Config.Cluster(name) // every name comes from the file
	return c
}

// outlasting ends a while after ctx. A broker goes on with a request that was cut
// off, and could then make something behind the clean-up's back.
func outlasting(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { wait.Sleep(later, lingerTime); cancel() })
	return later, func() { stop(); cancel() }
}

// call uses a route of a cluster's leader.
func call[In, Out any](ctx context.Context, r *run, cluster string, route api.Route[In, Out], in In) (out Out, err error) {
	if ctx.Err() != nil {
		return out, ctx.Err()
	}
	ctx, cancel := outlasting(ctx)
	defer cancel()
	return api.CallLeader(ctx, r.Client, &r.leaders, r.cluster(cluster), route, in)
}

// callRepeatedly repeats a call that is safe to repeat.
func callRepeatedly[In, Out any](ctx context.Context, r *run, cluster string, route api.Route[In, Out], in In) (out Out, err error) {
	err = r.until(ctx, retryPause, func(ctx context.Context) (err error) {
		out, err = call(ctx, r, cluster, route, in)
		return err
	})
	return out, err
}
