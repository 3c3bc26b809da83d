package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

func newApproveCommand(g *globals) *cobra.Command {
	d := &decision{Decision: holds.Decision{Approve: true}, verb: "Approve", done: "Approved"}
	cmd := addOptionalCluster(d.command(g, &cobra.Command{
		Use:   "approve PATTERN",
		Short: "Let held changes through",
		Long: `Let held changes through on a cluster. That can delete its topics for good.
With no --cluster, it approves only first joins, on every cluster that holds them.

Where a key was created on two clusters, the older values win, unless --prefer
names the cluster whose values should. That is an edit, which holds for the peers
too, so give it only once. Cluster lists are united either way.

` + patternHelp,
		Example: `  geosync holds approve acme/orders --cluster west --seen 3fa1c27b90de
  geosync holds approve 'acme/*' --prefer east`,
	}))
	cmd.Flags().StringVar(&d.Prefer, "prefer", "", "in a first join, let the values of this `CLUSTER` win")
	return cmd
}

func newRejectCommand(g *globals) *cobra.Command {
	d := &decision{verb: "Reject", done: "Rejected"}
	return addCluster(d.command(g, &cobra.Command{
		Use:   "reject PATTERN --cluster C",
		Short: "Undo held changes, everywhere",
		Long: `Write what this cluster shows back over held changes. That write replicates,
so a peer may hold it in turn. For two keys that only share a name, use
"holds separate" instead.

` + patternHelp,
		Example: "  geosync holds reject acme/orders --cluster west",
	}))
}

// decision is one run of approve or reject.
type decision struct {
	holds.Decision
	consent
	seen       string
	verb, done string // for the question, and for each outcome
}

func (d *decision) command(g *globals, cmd *cobra.Command) *cobra.Command {
	cmd.Args = oneArgument("PATTERN; quote a glob")
	cmd.RunE = g.withRemote(holdsTimeout, d.run)
	cmd.Flags().StringVar(&d.seen, "seen", "", "refuse unless the holds are still those that the listing gave this `ID`")
	return d.addTo(cmd)
}

func (d *decision) run(r remote, args []string) error {
	if d.Prefer != "" {
		if _, err := findCluster(r.cfg, d.Prefer); err != nil {
			return err
		}
	}
	if r.cluster.Name == "" {
		return d.approveJoins(r, args)
	}
	list, err := callLeader(r, holds.ListRoute, holds.Query{Pattern: args[0], Prefer: d.Prefer})
	switch {
	case err != nil:
		return err
	case len(list) == 0:
		return errors.New("no change is held on " + r.cluster.Name + chosenBy(args))
	case r.cmd.Flags().Changed("seen") && d.seen != holds.Seen(list):
		return fmt.Errorf("nothing was changed, since what is held%s has moved on from %q; list it again", chosenBy(args), d.seen)
	}
	listed := newListing(r, list)
	if len(list) > 1 { // these follow from the decisions on the others
		list = slices.DeleteFunc(slices.Clone(list), func(h holds.Hold) bool { return h.Reason == hold.Parent || hold.Clearing(h.Reason) })
	}
	question := fmt.Sprintf("%s %s on %s?", d.verb, count(len(list), "change"), r.cluster.Name)
	if proceed, err := d.ask(r, d.planText(list), question); err != nil {
		return err
	} else if !proceed {
		return r.print(listed, "")
	}
	d.Seen = seenByPath(list)
	outcomes, err := callLeader(r, holds.DecideRoute, d.Decision)
	if err != nil {
		return err
	}
	return reportOutcomes(r, d.done, outcomes)
}

func seenByPath(list []holds.Hold) map[string]string {
	seen := map[string]string{}
	for _, h := range list {
		seen[h.Path] = h.Seen
	}
	return seen
}

func (d *decision) planText(list []holds.Hold) string {
	describe := rejectionsText
	if d.Approve {
		describe = holdsText
	}
	if len(list) > status.ManyHolds {
		return summaryText(list, describe) + "`geosync holds --all` lists each.\n"
	}
	return describe(list)
}

func rejectionsText(list []holds.Hold) string {
	var text strings.Builder
	for _, h := range list {
		undone := slices.Clone(h.Fields)
		for i, f := range undone {
			undone[i].Before, undone[i].After = f.After, f.Before
		}
		text.WriteString(display.Printable(h.Key+": "+h.Rejection) + "\n" + fieldsText("    ", undone))
		if h.Separable {
			text.WriteString("    if the two only share a name, answer with `geosync holds separate` instead\n")
		}
	}
	return text.String()
}

// decided is the JSON of a decision on one cluster.
type decided struct {
	Cluster  string          `json:"cluster"`
	Outcomes []holds.Outcome `json:"outcomes"`
}

func reportOutcomes(r remote, done string, outcomes []holds.Outcome) error {
	text, failed := outcomesText(done, outcomes)
	return r.printVerdict(decided{r.cluster.Name, outcomes}, text, !failed)
}

func outcomesText(done string, outcomes []holds.Outcome) (_ string, failed bool) {
	var text strings.Builder
	for _, o := range outcomes {
		line := done + " " + o.Key + "."
		switch {
		case o.Error != "":
			line = "Left " + o.Key + ": " + o.Error + "."
			failed = true
		case hold.Clearing(o.Hold) && keyname.At(keyname.Path(o.Key)).Kind.IsMirrored():
			line += " The mirror now deletes it."
		case hold.Clearing(o.Hold):
			line += " It goes once its topics are deleted."
		case o.Hold == hold.Delete:
			line += " It goes once the keys under it have."
		case o.Hold == hold.JoinElsewhere:
			line += " It joins once that is approved on the other cluster too."
		case o.Hold != "":
			line += " It is now held for " + o.Hold + "."
		}
		text.WriteString(display.Printable(line) + "\n")
	}
	return text.String(), failed
}
