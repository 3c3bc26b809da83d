package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/ops/history"
	"geosync/policy"
)

func newRevertCommand(g *globals) *cobra.Command {
	var c consent
	var p period
	cmd := &cobra.Command{
		Use:   "revert PATTERN --cluster C --since T",
		Short: "Undo chosen changes",
		Long: `Undo the changes that "changes" lists for the same choice, after showing the
difference. A deleted key comes back with its settings, but not its messages.

Each key gets a new write, which replicates like any other, so a peer may hold
it. Later edits stay: a setting that was edited again is named and left. A write
that could destroy topics or messages here is skipped. If anything is left or
skipped, or the log does not reach back that far, the exit status is 1.

` + timeHelp + "\n\n" + patternHelp,
		Example: `  geosync revert acme/orders --cluster east --since 30m --dry-run
  geosync revert 'acme/*' --cluster east --since 2026-03-01T10:00:00Z --until 2026-03-01T10:05:00Z`,
		Args: oneArgument("PATTERN; quote a glob"),
		RunE: g.withRemote(bulkTimeout, func(r remote, args []string) error {
			choice, err := p.choice(r.cmd, args)
			if err != nil {
				return err
			}
			return revert(r, c, history.Revert{Choice: choice})
		}),
	}
	p.addTo(cmd)
	_ = cmd.MarkFlagRequired("since") // it exists
	return addCluster(c.addTo(cmd))
}

func revert(r remote, c consent, request history.Revert) error {
	r.progress("Reading the log of %s...", r.cluster.Name)
	request.DryRun = true
	result, err := callLeader(r, history.RevertRoute, request)
	if err != nil {
		return err
	}
	plan := keptText(result.Cluster, result.KeptSince)
	if doubts := plan + skippedText(result.Changes); result.Chosen == 0 && doubts != "" {
		return fmt.Errorf("%s lists no change in that time. %s", r.cluster.Name, strings.TrimSpace(doubts))
	} else if result.Chosen == 0 {
		return fmt.Errorf("%s lists no change in that time%s", r.cluster.Name, chosenBy([]string{request.Pattern}))
	}
	plan += "Undoing " + count(result.Chosen, "change") + ":\n\n" + cmp.Or(changesText(result.Changes), noDifference) + leftText(result.Left)
	if len(skipped(result.Changes)) == len(result.Changes) {
		c.dryRun = true // there is nothing to ask about
	}
	text := ""
	if proceed, err := c.ask(r, plan, "Write these changes on "+r.cluster.Name+", and to its peers?"); err != nil {
		return err
	} else if proceed {
		request.DryRun = false
		if !c.yes {
			request.Reviewed = result.Plan
		}
		result, err = callLeader(r, history.RevertRoute, request)
		if err != nil {
			return err
		}
		text = fmt.Sprintf("Reverted %s.\n", count(result.Written, "key")) + skippedText(result.Changes)
	}
	complete := len(skipped(result.Changes)) == 0 && len(result.Left) == 0 && result.KeptSince.IsZero()
	return r.printVerdict(result, text, complete)
}

func leftText(left []history.Left) string {
	var items []string
	for _, l := range left {
		what := l.Key
		if l.Field != "" {
			what += " " + policy.ReadableField(l.Field)
		}
		items = append(items, fmt.Sprintf("%s: %s on %s at %s", what, l.Action, l.Cluster, l.Time.Format(logTimeLayout)))
	}
	var out prose
	out.section("Left, since they were changed again", items)
	return out.String()
}
