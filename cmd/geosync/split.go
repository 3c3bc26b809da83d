package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/ops/split"
)

func newSplitCommand(g *globals) *cobra.Command {
	var request split.Request
	var from string
	var c consent
	cmd := &cobra.Command{
		Use:   "split --cluster C --from D",
		Short: "Give a cluster a store of its own, out of one that it shares",
		Long: `Take a cluster off a configuration store that it shares with another, while
admin traffic goes on. In the file, give D the shared store and C a new, empty
one, and link them both ways. Then:

  1. Run D's sidecars on the shared store.
  2. Run this command.
  3. Start C's sidecars, and run it again to learn that C's store is filled.
  4. Move C's brokers one at a time, and run it a last time.

Each run takes the steps that it can, and says what is next. Like plan, it
connects to the stores and the admin APIs itself. It asks no question.`,
		Example: `  geosync split --cluster west --from east
  geosync split --cluster west --from east --undo`,
		Args: noArguments,
		RunE: g.withRemote(bulkTimeout, func(r remote, _ []string) (err error) {
			if from == r.cluster.Name {
				return usageErrorf("--cluster and --from are both %s; name two clusters", from)
			}
			request.Shared, _, err = findEnds(r.cfg, from, r.cluster.Name)
			if err != nil {
				return err
			}
			request.Config = r.cfg
			request.Own = r.cluster
			request.Client = r.Client
			request.DryRun = c.dryRun
			if err := request.CheckFile(); err != nil {
				return usageError{err}
			}
			ctx, cancel := context.WithTimeout(r.cmd.Context(), r.Timeout)
			defer cancel()
			progress, err := split.Run(ctx, request)
			if err != nil {
				return err
			}
			return r.print(progress, splitText(progress))
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the `NAME` of the cluster that keeps the shared store")
	cmd.Flags().BoolVar(&request.Undo, "undo", false, "take the brokers back to the shared store")
	return addCluster(c.addTo(cmd))
}

func splitText(p split.Progress) string {
	var out prose
	if p.Copied > 0 {
		out.line("Copied %s.", count(p.Copied, "local key"))
	}
	if len(p.Moved) > 0 {
		out.line("Moved: %s.", strings.Join(p.Moved, ", "))
	}
	if p.Step == split.Done {
		out.line("Done: %s.", p.Next)
	} else {
		out.line("Next: %s.", p.Next)
	}
	return out.String()
}
