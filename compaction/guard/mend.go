package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"geosync/compaction"
	"geosync/internal/wait"
	"geosync/wal"
)

const (
	// mendAtOnce keeps peers' changes from queueing behind a whole log.
	mendAtOnce = 1000
	mendPoll   = 50 * time.Millisecond
	// mendPatience is how long the leader may take to log any one of those.
	mendPatience = time.Minute
)

var errUnmended = errors.New("the leader cannot log its keys again")

// mend has the leader log again the keys whose record in the fold the log lacks.
func (g *Guard) mend(ctx context.Context, log string, fold *compaction.Snapshot, lacking []string) error {
	g.options.Logger.Warn("the broker has dropped records from the log; logging their keys again", "keys", len(lacking))
	for paths := range slices.Chunk(lacking, mendAtOnce) {
		if err := g.logAgain(ctx, log, fold.Head().Seq, slices.Clone(paths)); err != nil {
			return err
		}
		g.metrics.mended.Add(float64(len(paths)))
	}
	g.options.Logger.Info("logged the dropped keys again", "keys", len(lacking))
	// A reader stops at what is left of a large record, until compaction has removed that.
	if slices.ContainsFunc(lacking, func(path string) bool { return len(fold.Payload(path)) > wal.MaxMessageBytes }) {
		return g.runCompaction(ctx)
	}
	return nil
}

// logAgain returns once each key has a record beyond the head. It keeps asking, since a new term knows of none.
func (g *Guard) logAgain(ctx context.Context, log string, head uint64, paths []string) error {
	movedAt := time.Now()
	for len(paths) > 0 {
		if !g.leads(log) {
			return errDeposed
		}
		if time.Since(movedAt) > mendPatience {
			return errUnmended
		}
		g.options.LogAgain(log, head, paths)
		wait.Sleep(ctx, mendPoll)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fold := g.options.Snapshot()
		before := len(paths)
		paths = slices.DeleteFunc(paths, func(path string) bool { return fold.Sequence(path) > head })
		if len(paths) < before {
			movedAt = time.Now()
		}
	}
	return nil
}
