// Package guard looks after a cluster's log while its sidecar leads: it repairs
// unsafe settings, compacts the log, mends the holes that a compaction leaves, and condemns
// it on proof of any other loss. A broker that does not answer proves nothing.
//
// Every 2s it looks for a terminated topic and for deleted ledgers. Whenever the broker
// may have dropped messages, it reads the log whole. A deleted topic and a stranger's
// message are noticed by the leader's own reader instead.
package guard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/store/dial"
	"geosync/internal/wait"
	"geosync/wal"
)

const (
	watchInterval    = 2 * time.Second
	policyInterval   = 5 * time.Second
	overrideInterval = 15 * time.Second
	answerDeadline   = 4 * time.Second
	// retryPause keeps a compaction or a check that fails from loading the broker.
	retryPause = 30 * time.Second
)

// Options connect a guard to its cluster.
type Options struct {
	Cluster string
	Broker  *admin.Client
	Log     wal.Source
	// Hosts are the servers on which it may look for BookKeeper's metadata.
	Hosts      []string
	Dialer     dial.Dialer
	Status     func() status.Sidecar
	Snapshot   func() *compaction.Snapshot
	Mend       func(ctx context.Context, log string, head uint64, paths []string) error
	Condemn    func(log, reason string)
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Guard is safe for concurrent use.
type Guard struct {
	options Options
	metrics metrics
	ledgers *ledgers
	busy    chan struct{} // held for a compaction or a check
	mended  int           // records, counted under busy

	mu       sync.Mutex
	findings map[string][]status.Finding // by the task that found them
	layout   *admin.Layout               // the latest that this leader has seen
	checked  shape                       // when the log was last found whole
	counted  count                       // by that check
	rawSince time.Time                   // the time of the oldest raw message, or zero
}

// New returns a guard that does nothing until Lead.
func New(options Options) *Guard {
	g := &Guard{
		options: options, ledgers: &ledgers{broker: options.Broker, allowed: options.Hosts, dialer: options.Dialer},
		busy: make(chan struct{}, 1), findings: map[string][]status.Finding{},
	}
	g.metrics = newMetrics(g)
	return g
}

// Lead works for one term of its sidecar, which ends with ctx.
func (g *Guard) Lead(ctx context.Context) {
	defer g.ledgers.close()
	var tasks sync.WaitGroup
	tasks.Go(func() { g.repeat(ctx, "ledgers", watchInterval, g.watch) })
	tasks.Go(func() { g.repeat(ctx, "bookies", watchInterval, g.storing()) })
	tasks.Go(func() { g.repeat(ctx, "policies", policyInterval, g.repairing(g.policies)) })
	tasks.Go(func() { g.repeat(ctx, "overrides", overrideInterval, g.repairing(g.overrides)) })
	tasks.Go(func() { g.repeat(ctx, "compaction", watchInterval/4, g.tending()) })
	tasks.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.layout = nil
	clear(g.findings)
}

// task does one round on the log of this id. An error keeps the last findings.
type task func(ctx context.Context, log string) ([]status.Finding, error)

func (g *Guard) repeat(ctx context.Context, name string, interval time.Duration, do task) {
	log := g.options.Status().Log.ID // a term has one
	for wait.Beat(ctx, interval, nil) {
		findings, err := do(ctx, log)
		if name == "ledgers" && errors.Is(err, auth.ErrDenied) { // one task is enough to say it
			findings = []status.Finding{{
				Check: "access", Problem: "the log is not guarded: " + err.Error(),
				Fix: "give the sidecar a credential whose role is in the brokers' superUserRoles",
			}}
			err = nil
		}
		if err != nil {
			g.options.Logger.Debug("the guard got no answer", "task", name, "error", err)
			continue
		}
		g.mu.Lock()
		before := g.findings[name]
		g.findings[name] = findings
		g.mu.Unlock()
		for _, finding := range findings {
			if !slices.Contains(before, finding) {
				g.options.Logger.Warn(finding.Problem, "fix", finding.Fix)
			}
		}
	}
}

// Findings returns what the leader has found and could not repair. It waits on no I/O.
func (g *Guard) Findings() (findings []status.Finding) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.findings)) {
		findings = append(findings, g.findings[name]...)
	}
	return findings
}

// watch looks for a terminated topic and for deleted ledgers.
func (g *Guard) watch(ctx context.Context, log string) ([]status.Finding, error) {
	ctx, cancel := context.WithTimeout(ctx, answerDeadline)
	defer cancel()
	layout, err := g.options.Broker.LogLayout(ctx)
	if err != nil {
		return nil, err
	}
	g.observe(layout)
	lost, err := g.loss(ctx, layout)
	if lost != "" {
		g.condemn(log, lost)
	}
	return nil, err
}

// loss returns why the log is lost, if the layout or BookKeeper's metadata proves it.
func (g *Guard) loss(ctx context.Context, layout admin.Layout) (string, error) {
	if layout.Terminated {
		return "its topic is terminated, by an operator or by a migration, and takes no more records", nil
	}
	missing, err := g.ledgers.missing(ctx, needed(layout))
	if err != nil || len(missing) == 0 {
		return "", err
	}
	// A broker stops listing a ledger before it deletes it.
	layout, err = g.options.Broker.LogLayout(ctx)
	if err != nil {
		return "", err
	}
	for _, id := range needed(layout) {
		if slices.Contains(missing, id) {
			return fmt.Sprintf("its ledger %d has been deleted from BookKeeper's metadata", id), nil
		}
	}
	return "", nil
}

func (g *Guard) observe(layout admin.Layout) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.layout = &layout
	if measure(layout, count{}, status.Log{}).RawMessages == 0 {
		g.rawSince = time.Time{}
	} else if g.rawSince.IsZero() {
		g.rawSince = time.Now()
	}
}

func (g *Guard) condemn(log, reason string) {
	g.options.Logger.Error("the log is lost", "reason", reason)
	g.options.Condemn(log, reason)
}
