package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/ops/plan"
)

func newPlanCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "plan",
		Short: "Show what the file's links would change",
		Long: `Show, for each cluster, what the file's links would create, change and hold.

It needs no sidecar and writes nothing. It reads each cluster's store and admin
API, and the log of a cluster that has one. Run it before the first sidecar
starts, and before you add a link or widen a filter. It exits with 0 whatever the plan holds.

It uses the sidecars' own rules, so they give this result in whatever order they
start. A broker may load a topic to say what it holds.`,
		Example: `  geosync plan --config geosync.yaml
  geosync plan --output json | jq '.clusters[].holds[].key'`,
		Args: noArguments,
		RunE: g.withRemote(bulkTimeout, func(r remote, _ []string) error {
			if err := plan.CheckStores(r.cfg); err != nil {
				return usageError{err}
			}
			ctx, cancel := context.WithTimeout(r.cmd.Context(), r.Timeout)
			defer cancel()
			r.progress("Reading %s...", strings.Join(r.cfg.Names(), ", "))
			sites := make([]plan.Site, len(r.cfg.Clusters))
			errs := make([]error, len(r.cfg.Clusters))
			var reads sync.WaitGroup
			for i, c := range r.cfg.Clusters {
				reads.Go(func() { sites[i], errs[i] = plan.ReadSite(ctx, r.cfg, c) })
			}
			reads.Wait()
			if err := errors.Join(errs...); err != nil {
				return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
			}
			r.progress("Asking the brokers what is at stake...")
			plans := plan.Make(sites, r.cfg.Links, time.Now())
			if ctx.Err() != nil { // every question since has counted as yes
				return fmt.Errorf("the plan was cut short: %w", ctx.Err())
			}
			return r.print(map[string]any{"clusters": plans}, planText(plans))
		}),
	}
}

func planText(plans []plan.Plan) string {
	var text strings.Builder
	conflicts := 0
	for _, p := range plans {
		changes := p.Changes
		for _, h := range p.Holds {
			note := "held for " + h.Reason + "; it " + h.Effect
			if h.Approvable {
				note = "held for " + h.Reason + "; if approved, it " + h.Effect
			}
			if h.Usage != nil && !strings.Contains(h.Effect, count(h.Usage.Topics, "topic")) {
				note = strings.Replace(note, " on "+p.Cluster, " on "+p.Cluster+", where it has "+count(h.Usage.Topics, "topic"), 1)
			}
			for _, fix := range h.Fix {
				note += "; fix: " + fix
			}
			changes = append(changes, change.Change{Key: h.Key, Action: change.Hold, Note: note, Fields: h.Fields})
		}
		text.WriteString("Cluster " + p.Cluster + "\n\n" + cmp.Or(changesText(changes), "No changes.\n"))
		if p.Observing && len(changes) > 0 {
			text.WriteString("It only observes, so this waits until its `observe` is removed.\n")
		}
		if p.Unfit != "" {
			text.WriteString("It would take no change from a peer: " + p.Unfit + ".\n")
		}
		for _, r := range p.Replication {
			text.WriteString(display.Printable(fmt.Sprintf("Geo-replication starts: messages in %s go to %s.",
				r.Namespace, strings.Join(r.To, ", "))) + "\n")
		}
		for _, m := range p.MissingRecords {
			text.WriteString(display.Printable(fmt.Sprintf("Missing cluster record: %s names %q. Add it on %s with `pulsar-admin clusters create`.", m.NamedBy, m.Cluster, p.Cluster)) + "\n")
		}
		text.WriteString("\n")
		conflicts += p.Conflicts
	}
	if conflicts > 0 {
		text.WriteString("Where two clusters set one field differently, the key that was made first wins, in whatever order the sidecars start.\n")
	}
	return text.String() + "Nothing was written.\n"
}
