package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"geosync/compaction/guard"
	"geosync/internal/ops/controls"
)

const compactTimeout = 30 * time.Minute

func newCompactCommand(g *globals) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "compact --cluster C",
		Short: "Compact a cluster's log now, and check the result",
		Long: `Compact a cluster's log now, wait for the broker, and check the result against
the log's running checksum. The leader also does so by itself.
It leaves 30s between two compactions of its own.

Every key keeps its latest record, so "history" is all that gets shorter.`,
		Example: "  geosync log compact --cluster east",
		Args:    noArguments,
		RunE: g.withRemote(compactTimeout, func(r remote, _ []string) error {
			if !dryRun {
				r.progress("Compacting the log of %s...", r.cluster.Name)
			}
			done, err := callLeader(r, controls.CompactRoute, guard.Request{DryRun: dryRun})
			if err != nil {
				return err
			}
			text := fmt.Sprintf("The log of %s holds %s, %d of them superseded.\n",
				done.Cluster, count(int(done.Before.Messages), "message"), done.Before.Superseded)
			if done.After != nil {
				text = fmt.Sprintf("Compacted the log of %s from %s to %d, and its checksum is right.\n",
					done.Cluster, count(int(done.Before.Messages), "message"), done.After.Messages)
			}
			if done.Mended > 0 {
				text += fmt.Sprintf("The broker had dropped %s, which the leader appended again. Nothing is lost.\n", count(done.Mended, "record"))
			}
			return r.print(done, text)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count what would be removed, and do nothing")
	cmd.Flags().Bool("yes", false, "has no effect, since a compaction loses no key and never asks")
	return addCluster(cmd)
}
