package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

const (
	// patience bounds any one wait, at full size on a slow machine.
	patience = 10 * time.Minute
	// settleLimit bounds the wait between two turns.
	settleLimit = 20 * time.Second
	// zooKeeperHeap holds several million znodes.
	zooKeeperHeap = "4g"
)

// stage is a set of clusters that several parts share.
type stage struct {
	*bench
	dir       string
	labs      []*lab.Lab
	processes []*lab.Process
	debug     map[*lab.Sidecar]string // where each serves its profiles
	profiles  map[string]int          // how many were taken under each name
}

// runStage removes all that the stage leaves, but for its logs after a failure or an interruption.
func (b *bench) runStage(ctx context.Context, name string, run func(*stage, context.Context) error) error {
	dir, err := os.MkdirTemp("", "geosync-bench-")
	if err != nil {
		return err
	}
	b.logf("starting clusters for: %s", name)
	s := &stage{bench: b, dir: dir, debug: map[*lab.Sidecar]string{}, profiles: map[string]int{}}
	stageCtx, cancel := context.WithCancel(ctx)
	err = run(s, stageCtx)
	cancel()
	for _, l := range s.labs {
		l.Close()
		if kept := dir + "-logs-" + filepath.Base(l.Dir()); err != nil && os.Rename(filepath.Join(l.Dir(), "logs"), kept) == nil {
			b.logf("logs are kept in %s", kept)
		}
	}
	if ctx.Err() != nil {
		err = nil // whatever the stage was waiting for, and run reports the interruption
	} else if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
		b.logf("failed: %v", err)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// federation prepares clusters in a lab of their own, and starts nothing.
func (s *stage) federation(ctx context.Context, like lab.ClusterOptions, names []string, links ...string) (*lab.Federation, error) {
	l, err := lab.New(filepath.Join(s.dir, strconv.Itoa(len(s.labs))))
	if err != nil {
		return nil, err
	}
	l.FullJIT = true
	l.QuickCompiler = s.quickCompiler
	l.Lifetime = 2*time.Hour + s.idle
	s.labs = append(s.labs, l)
	o := lab.FederationOptions{Links: links}
	for _, name := range names {
		like.Name = name
		// A broker's own timer would start compactions in anybody's turn. The leader's rule still holds.
		like.Settings = map[string]string{"brokerServiceCompactionMonitorIntervalInSeconds": "86400"}
		o.Clusters = append(o.Clusters, like)
	}
	f, err := l.NewFederation(ctx, o)
	if err != nil {
		return nil, err
	}
	for _, c := range f.Clusters {
		c.ZooKeeper.Members[0].Heap = zooKeeperHeap
		s.processes = append(s.processes, c.ZooKeeper.Members[0].Process, c.Brokers[0].Process)
		for _, sidecar := range c.Sidecars {
			s.processes = append(s.processes, sidecar.Process)
			if err := s.offerProfiles(sidecar); err != nil {
				return nil, err
			}
		}
	}
	_, err = f.Binary(ctx) // so that no start includes the build
	return f, err
}

// side is one contender's turn. It returns a figure for each measure that it takes.
type side func(context.Context) ([]float64, error)

// figures holds, for each side and each of its measures, a value per repeat.
type figures [][][]float64

// interleave gives the sides their turns, each once the work of the last has died down.
func (s *stage) interleave(ctx context.Context, repeats int, sides ...side) (figures, error) {
	all := make(figures, len(sides))
	for repeat := range repeats {
		for _, i := range turns(repeat, len(sides)) {
			if err := s.settle(ctx); err != nil {
				return nil, err
			}
			values, err := sides[i](ctx)
			if err != nil {
				return nil, err
			}
			if repeat == 0 {
				all[i] = make([][]float64, len(values))
			}
			for measure, value := range values {
				all[i][measure] = append(all[i][measure], value)
			}
		}
	}
	return all, nil
}

// compare is interleave after a round that warms up and does not count.
func (s *stage) compare(ctx context.Context, repeats int, sides ...side) (figures, error) {
	if err := rehearse(ctx, sides...); err != nil {
		return nil, err
	}
	return s.interleave(ctx, repeats, sides...)
}

// settle goes on after settleLimit: a product that never rests should still get its figures.
func (s *stage) settle(ctx context.Context) error {
	const busyCores = 0.3
	if !awaitQuiet(ctx, s.processes, busyCores, 250*time.Millisecond, settleLimit) && ctx.Err() == nil {
		s.logf("the clusters are still busy after %s; going on", settleLimit)
	}
	return ctx.Err()
}

func statusOf(ctx context.Context, sidecar *lab.Sidecar) (s status.Sidecar, err error) {
	err = sidecar.API.Call(ctx, http.MethodGet, "/v1/status", nil, &s)
	return s, err
}

// awaitStatus polls a sidecar until its status passes a test.
func awaitStatus(ctx context.Context, sidecar *lab.Sidecar, what string, ok func(status.Sidecar) bool) (s status.Sidecar, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err = lab.Until(ctx, patience, sidecar.Name+" "+what, func(ctx context.Context) (err error) {
		if !sidecar.Running() {
			cancel(errors.New("it has exited"))
		}
		s, err = statusOf(ctx, sidecar)
		if err != nil {
			return err
		}
		return require(ok(s), "its status is %+v", s)
	})
	return s, err
}

func leads(s status.Sidecar) bool { return s.Role == status.Leader && s.Ready }

// relink has the running sidecars take these links.
func relink(f *lab.Federation, links ...string) error {
	err := f.SetLinks(links...)
	for _, c := range f.Clusters {
		for _, sidecar := range c.Sidecars {
			if err == nil && sidecar.Running() {
				err = syscall.Kill(sidecar.PID(), syscall.SIGHUP)
			}
		}
	}
	return err
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// eachAtOnce returns the first error, which also cancels the other calls.
func eachAtOnce[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

func atOnce(ctx context.Context, jobs ...func(context.Context) error) error {
	return eachAtOnce(ctx, jobs, func(ctx context.Context, job func(context.Context) error) error { return job(ctx) })
}
