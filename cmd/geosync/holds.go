package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

const holdsTimeout = 2 * time.Minute

const patternHelp = `A PATTERN is a KEY, which chooses that key alone, or a glob such as 'acme/*',
which also chooses all under what it matches. '*' chooses every key.`

func newHoldsCommand(g *globals) *cobra.Command {
	var each bool
	cmd := addOptionalCluster(&cobra.Command{
		Use:   "holds [PATTERN]",
		Short: "List the changes from peers that wait, and what is at stake",
		Long: `List the changes that each cluster holds back, and what approving each would do.
More than 100 are summarised by their cause, except as JSON. If a cluster cannot
be asked, the exit status is 1.

` + patternHelp,
		Example: `  geosync holds
  geosync holds approve acme/orders --cluster west --seen 3fa1c27b90de
  geosync holds reject 'acme/*' --cluster west`,
		Args: optionalPattern,
		RunE: g.withRemote(holdsTimeout, func(r remote, args []string) error {
			q := query(args)
			q.Separated = true
			if !each && !r.json {
				q.Examples = examplesPerCause
			}
			if r.cluster.Name == "" {
				return listEverywhere(r, q, args)
			}
			all, err := callLeader(r, holds.ListRoute, q)
			if err != nil {
				return err
			}
			listed := newListing(r, all)
			return r.print(listed, listed.text(q, args))
		}),
	})
	cmd.Flags().BoolVar(&each, "all", false, "list each hold, however many there are")
	cmd.AddCommand(newApproveCommand(g), newRejectCommand(g), newSeparateCommand(g))
	return cmd
}

type listedHolds struct {
	Cluster   string       `json:"cluster"`
	Seen      string       `json:"seen"`
	Holds     []holds.Hold `json:"holds"`
	Separated []holds.Hold `json:"separated,omitempty"`
	Error     string       `json:"error,omitempty"`
}

func newListing(r remote, all []holds.Hold) listedHolds {
	listed := listedHolds{Cluster: r.cluster.Name, Holds: []holds.Hold{}}
	for _, h := range all {
		if h.Reason == hold.Separated {
			listed.Separated = append(listed.Separated, h)
		} else {
			listed.Holds = append(listed.Holds, h)
		}
	}
	listed.Seen = holds.Seen(listed.Holds)
	return listed
}

func (listed listedHolds) text(q holds.Query, args []string) (text string) {
	if q.Examples > 0 && len(listed.Holds) > status.ManyHolds {
		text = summaryText(listed.Holds, holdsText) + "A PATTERN that chooses fewer, or --all, lists each.\n"
	} else {
		text = holdsText(listed.Holds)
	}
	if len(listed.Holds) == 0 {
		text = "No change is held on " + listed.Cluster + chosenBy(args) + ".\n"
	} else if len(listed.Holds) > 1 {
		text += fmt.Sprintf("\n%d holds, seen together as %s.\n", len(listed.Holds), listed.Seen)
	}
	for _, h := range listed.Separated {
		text += display.Printable(h.Key+" "+h.Effect+".") + "\n"
	}
	return text
}

func optionalPattern(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case len(args) > 1 && cmd.HasSubCommands():
		return knownCommand(cmd, args)
	default:
		return oneArgument("PATTERN at most; quote a glob")(cmd, args)
	}
}

func query(args []string) holds.Query {
	if len(args) == 0 {
		return holds.Query{}
	}
	return holds.Query{Pattern: args[0]}
}

func chosenBy(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if !strings.ContainsAny(args[0], "*?[:") && !strings.HasPrefix(args[0], "/") {
		glob := args[0] + "*"
		if !strings.Contains(args[0], "/") {
			glob = args[0] + "/*"
		}
		return fmt.Sprintf(" for %q itself (%q chooses the keys under it)", args[0], glob)
	}
	return fmt.Sprintf(" for %q", args[0])
}

func holdsText(list []holds.Hold) string {
	var text strings.Builder
	for _, h := range list {
		line := h.Key + ": " + h.Effect
		if h.From != "" {
			line += "; from " + h.From + ", " + when(h.Time)
		}
		text.WriteString(display.Printable(line) + "\n" + display.Printable(fmt.Sprintf("    held for %s, seen as %s", h.Reason, h.Seen)) + "\n")
		text.WriteString(fieldsText("    ", h.Fields))
		for _, fix := range h.Fix {
			text.WriteString(display.Printable("    fix: "+fix) + "\n")
		}
		if h.Separable {
			text.WriteString("    if the two only share a name, answer with `geosync holds separate`\n")
		}
	}
	return text.String()
}

// when gives a time in the caller's zone, with its date unless that is today's.
func when(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

func newApproveCommand(g *globals) *cobra.Command {
	d := &decision{Decision: holds.Decision{Approve: true}, done: "Approved"}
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
	d := &decision{done: "Rejected"}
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
	seen, done string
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
	question := fmt.Sprintf("%s %s on %s?",
		map[bool]string{true: "Approve", false: "Reject"}[d.Approve], count(len(list), "change"), r.cluster.Name)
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
