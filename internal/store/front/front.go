// Package front is what the gateways of both stores share: the way to the log, the rounds of syncOnMiss, and their reports.
package front

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/store"
	"geosync/internal/wait"
)

// Options connect a gateway to its sidecar. Writer and Logged are required.
type Options struct {
	Writer store.Writer
	// Logged says whether a path, without any chroot, replicates.
	Logged func(path string) bool
	// Deleted lists paths that were deleted at some time, for a broker that has been away long.
	Deleted func() []string
	// MissWait, if above zero, is how long CatchUp may delay the news that a
	// replicated key does not exist. CatchUp fails at once if it cannot work now.
	MissWait time.Duration
	CatchUp  func(context.Context) error
	// Confirm, if set, waits until the write concern of a key's last write is met.
	Confirm func(ctx context.Context, path string) error
	// Unfit, if set, says why the store is not to be shown to new clients just now.
	Unfit      func() error
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Stats is a snapshot of a gateway's clients.
type Stats struct {
	Sessions int
	Long     int // sessions that were told a long timeout
	Brokers  int // sessions that are known to be a broker's
	// Watchless holds the addresses of brokers that have no watch.
	Watchless []string
}

// Front is safe for concurrent use.
type Front struct {
	Metrics
	options  Options
	rounds   rounds
	limiters sync.Map // by message, which is always a constant
}

// New registers the metrics.
func New(options Options) *Front {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Front{Metrics: newMetrics(options.Registerer), options: options}
}

// Commit runs a write, and returns a result that fits it.
func (f *Front) Commit(ctx context.Context, ops []store.Op) store.Result {
	start := time.Now()
	result := f.options.Writer.Write(ctx, ops)
	if result.Outcome == store.Unproven && store.AnyUnproven(ops) {
		return result
	}
	f.duration.Observe(time.Since(start).Seconds())
	isVerdict := result.Verdict >= store.NotFound && result.Verdict <= store.NotEmpty
	// A standby's Writer relays these from another process.
	switch {
	case result.Outcome == store.Split && len(ops) == 1: // it would be split for ever
		result = store.Result{Outcome: store.Refused, Reason: "the write is too large"}
	case result.Outcome == store.Unlogged && len(ops) > 1:
		result.Outcome = store.Split
	case outcomeLabels[result.Outcome] == "",
		result.Outcome == store.Committed && len(result.Stats) != len(ops),
		result.Outcome == store.Impossible && (result.Index < 0 || result.Index >= len(ops) || !isVerdict):
		result = store.Result{Outcome: store.InDoubt, Reason: "the leader's answer does not fit the write"}
	}
	f.Count(result.Outcome)
	switch result.Outcome {
	case store.Refused:
		f.Warn("a write was refused", "path", ops[0].Path, "ops", len(ops), "reason", result.Reason)
	case store.InDoubt:
		f.Warn("a write is in doubt", "path", ops[0].Path, "ops", len(ops), "reason", result.Reason)
	}
	return result
}

// Warn logs each message at most once a second, since clients set the pace.
func (f *Front) Warn(message string, args ...any) {
	limiter, _ := f.limiters.LoadOrStore(message, &wait.Limiter{Most: 1, Per: time.Second})
	suppressed, ok := limiter.(*wait.Limiter).Allow(time.Now())
	if !ok {
		return
	}
	if suppressed > 0 {
		args = append(args, "suppressed", suppressed)
	}
	f.options.Logger.Warn(message, args...)
}
