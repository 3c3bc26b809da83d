package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/verify"
	statusreport "geosync/internal/status/report"
	"geosync/policy"
)

// verifyTimeout allows for a sidecar's pass over its whole store.
const verifyTimeout = time.Minute

func newVerifyCommand(g *globals) *cobra.Command {
	var repair, dryRun bool
	cmd := &cobra.Command{
		Use:   "verify [--repair]",
		Short: "Compare the clusters' real stores along every link",
		Long: `Compare the clusters' real stores along every link, and name each key and field
that differs. The exit status is 1 if one does, or if a link cannot be compared:
a cluster is out of reach, or its ends run different filters or local fields.
Without a reader's rights, it names the keys but not the fields.

Filters, local fields, holds, changes in flight and a one-way target's own edits
are not differences. A repair deletes no key and overrides no hold.
It scans the store for drift, reads a source's log again for a skipped change, and
waits up to 15s for each key to be mended.
A broker that may be stale fails it too, though the stores are equal.`,
		Example: "  geosync verify\n  geosync verify --repair --dry-run",
		Args:    noArguments,
		RunE: g.withRemote(verifyTimeout, func(r remote, _ []string) error {
			if dryRun && !repair {
				return usageErrorf("--dry-run goes with --repair; verify alone changes nothing")
			}
			v := verify.Verifier{Graph: r.cfg.Links, Fields: true, Open: func(ctx context.Context, name string) (verify.Site, error) {
				cluster, _ := r.cfg.Cluster(name)
				return verify.Dial(ctx, r.Client, cluster)
			}}
			r.progress("Comparing %s...", count(len(r.cfg.Links), "link"))
			report := v.Verify(r.cmd.Context(), r.cfg.Links)
			text := ""
			switch plan := verify.Plan(report); {
			case len(plan) == 0:
				text = verifyText(report)
				if repair && !report.Equal {
					text += "No repair can mend this.\n"
				}
			case !repair && slices.ContainsFunc(r.cfg.Clusters, func(c configs.Cluster) bool { return c.Observe }):
				text = verifyText(report) + "A cluster with `observe` takes nothing from its peers; `geosync plan` shows what would come.\n"
			case !repair:
				text = verifyText(report) + "To mend: geosync verify --repair, once every cluster has a leader and no bypass is on\n"
			case dryRun:
				text = verifyText(report) + repairsText("would have", plan)
				report.Repairs = plan
			default:
				r.progress("Repairing, and comparing again...")
				found := differencesText(report)
				report = v.Repair(r.cmd.Context(), r.cfg.Links, plan)
				text = found + repairsText("had", report.Repairs) + "\n" + verifyText(report)
			}
			report.Stale = staleBrokers(r)
			text += labelled("failure", report.Stale)
			return r.printVerdict(report, text, report.Equal && len(report.Stale) == 0)
		}),
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "mend the differences through the log, and compare again")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what --repair would do, and do nothing")
	return cmd
}

func staleBrokers(r remote) (reasons []string) {
	ctx, cancel := context.WithTimeout(r.cmd.Context(), 2*api.SettleTime)
	defer cancel()
	for _, c := range r.Settled(ctx, r.cfg.Clusters...) {
		for _, reason := range statusreport.Elect(c).Stale() {
			reasons = append(reasons, c.Name+": "+reason)
		}
	}
	return reasons
}

func verifyText(report verify.Report) string {
	if len(report.Links) == 0 {
		return "The file has no links, so there is nothing to compare.\n"
	}
	rows := [][]string{{"LINK", "KEYS", "DIFFERENT", "HELD", "OWN", "IN FLIGHT"}}
	notes := ""
	for _, link := range report.Links {
		row := []string{link.From + ":" + link.To, "-", "-", "-", "-", "-"}
		if link.Error != "" {
			notes += display.Printable(fmt.Sprintf("failure: cannot compare link %s: %s", row[0], link.Error)) + "\n"
		} else {
			for i, n := range []int{link.Keys, len(link.Differences), link.Held, link.Own, link.InFlight} {
				row[i+1] = strconv.Itoa(n)
			}
		}
		rows = append(rows, row)
	}
	notes += labelled("warning", report.Warnings)
	if report.Equal {
		notes += "No differences.\n"
	}
	return table(rows) + "\n" + differencesText(report) + notes
}

// differencesText lists a drifted key once, though each of its cluster's links has it.
func differencesText(report verify.Report) string {
	var out strings.Builder
	listed := map[string]bool{}
	for _, link := range report.Links {
		for _, d := range link.Differences {
			text := display.Printable(fmt.Sprintf("%s (%s): %s", d.Key, d.Cause, d.Reason)) + "\n"
			right := link.From
			if d.Cause == verify.Drift {
				right = "the log"
			}
			line := func(format string, args ...any) {
				text += "  " + display.Printable(fmt.Sprintf(format, args...)) + "\n"
			}
			switch {
			case d.Missing:
				line("%s has it, %s does not", right, d.Cluster)
			case d.Extra:
				line("%s has it, %s does not", d.Cluster, right)
			}
			for _, f := range d.Fields {
				switch set, member, isMember := policy.MemberOf(f.Field); {
				case isMember && f.Found == "":
					line("%s: %s lists %s, %s does not", set, right, member, d.Cluster)
				case isMember:
					line("%s: %s lists %s, %s does not", set, d.Cluster, member, right)
				default:
					line("%s: %s has %s, %s has %s", policy.ReadableField(f.Field), right, cmp.Or(f.Expected, "none"), d.Cluster, cmp.Or(f.Found, "none"))
				}
			}
			if !listed[text] {
				listed[text] = true
				out.WriteString(text + "\n")
			}
		}
	}
	return out.String()
}

func repairsText(verb string, repairs []verify.Repair) string {
	var out strings.Builder
	for _, repair := range repairs {
		if repair.Rescan {
			fmt.Fprintf(&out, "The repair %s %s scan its store.\n", verb, repair.Cluster)
		}
		for _, source := range repair.Reread {
			fmt.Fprintf(&out, "The repair %s %s read the log of %s again.\n", verb, repair.Cluster, source)
		}
	}
	return out.String()
}
