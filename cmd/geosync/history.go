package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/ops/history"
	"geosync/policy"
)

const (
	readLogTimeout = 2 * time.Minute
	logTimeLayout  = "2006-01-02T15:04:05.000Z07:00"
)

func newHistoryCommand(g *globals) *cobra.Command {
	return addCluster(&cobra.Command{
		Use:   "history KEY --cluster C",
		Short: "Show when a key changed, from which cluster, and what changed",
		Long: `Show when a key changed, from which cluster, and what changed, oldest first.

It reads the cluster's log, so it reaches back to the last compaction, and says
when that has cut it short; "changes" reaches further.
Credentials are redacted. It exits with 1 if the log has no record of the key.`,
		Example: "  geosync history acme/orders --cluster east",
		Args:    oneArgument("KEY"),
		RunE: g.withRemote(readLogTimeout, func(r remote, args []string) error {
			if err := checkKey(r, args[0]); err != nil {
				return err
			}
			r.progress("Reading the log of %s...", r.cluster.Name)
			past, err := callAny(r, history.Route, history.Query{Key: args[0]})
			if err != nil {
				return err
			}
			if len(past.Events) == 0 {
				return fmt.Errorf("the log of %s has no record of %s", r.cluster.Name, past.Key)
			}
			return r.print(past, historyText(past))
		}),
	})
}

func historyText(past history.History) string {
	var out prose
	if past.Compacted {
		out.line("Compaction has cut this history short: any record of %s before %d is gone.", past.Key, past.Events[0].Sequence)
	}
	for _, e := range past.Events {
		var origins []string
		for _, write := range e.Writes {
			if !slices.Contains(origins, write.Cluster) {
				origins = append(origins, write.Cluster)
			}
		}
		action := e.Action
		hold := ""
		if action == "compacted" {
			action = "last written"
		}
		if e.Hold != "" {
			hold = " (hold: " + e.Hold + ")"
		}
		out.line("%s  record %d  %s from %s%s",
			e.Time.Format(logTimeLayout), e.Sequence, action, cmp.Or(strings.Join(origins, " and "), past.Cluster), hold)
		if e.Action == "deleted" {
			continue
		}
		for _, change := range policy.ReadableDifferences(e.Changes) {
			values := change.After
			if e.Action == "updated" {
				values = cmp.Or(change.Before, "unset") + " -> " + cmp.Or(change.After, "unset")
			}
			out.line("    %s: %s", change.Field, cmp.Or(change.Members, values))
		}
	}
	return out.String()
}
