package guard

import (
	"context"
	"fmt"
	"slices"
)

// mendAtOnce is how many records a client's write may have to wait behind.
const mendAtOnce = 500

// mend has the leader append the records that the log lacks, and compacts away what is left of large ones.
func (g *Guard) mend(ctx context.Context, log string, r reading) error {
	if len(r.lacking) == 0 {
		return g.runCompaction(ctx)
	}
	g.options.Logger.Warn("the broker has dropped records from the log; appending them again", "records", len(r.lacking))
	for paths := range slices.Chunk(r.lacking, mendAtOnce) {
		if err := g.options.Mend(ctx, log, r.folded, paths); err != nil {
			return fmt.Errorf("cannot mend the log: %w", err)
		}
		g.mended += len(paths)
		g.metrics.mended.Add(float64(len(paths)))
	}
	return nil
}
