package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/dr/drill"
	"geosync/policy/canary"
)

const (
	drillPatience = time.Minute
	drillLifetime = 10 * time.Minute
)

type drillFlags struct {
	from, to, report   string
	rto, rpo, lifetime time.Duration
	dryRun             bool
}

func newDrillCommand(g *globals) *cobra.Command {
	var f drillFlags
	cmd := &cobra.Command{
		Use:   "drill --from C --to D",
		Short: "Rehearse a failover on a canary, and measure it",
		Long: `Rehearse a disaster on a canary tenant and group that exist only for this run.
No other tenant or group moves. After a step fails, only the last one runs:

  check      needs leaders and flowing links from C to D, and on any way back
  prepare    makes the canary on C, sends a message, and edits it every 100ms
  isolate    has the sidecars of C and D withhold the canary's changes
  fail over  does what "failover to" does, with C taken for dead
  serve      edits the canary on D, and uses its topic and a new one there
  heal       ends the isolation, and waits for both sides' changes to cross
  fail back  moves the group back to C
  verify     checks C's earlier messages and a new one, and compares the settings
  readiness  runs "failover check D" for each real group that has C and D
  clean up   removes the canary from every cluster

Where partitioned topics do not cross, D makes the canary's topic itself. A failed
or interrupted drill writes its --report too, which replaces only an earlier report.

The exit status is 1 if a step fails, or if --rto or --rpo is missed. Ctrl-C cleans
up at once. After a crash, the sidecars remove the canary when it expires.
--timeout bounds each wait; its default is 1m, or the longer of the objectives.`,
		Example: `  geosync drill --from east --to west
  geosync drill --from east --to west --rto 30s --rpo 5s --report drill.html`,
		Args: noArguments,
		RunE: g.withRemote(drillPatience, func(r remote, _ []string) error {
			d, err := f.drill(r)
			if err != nil {
				return err
			}
			r.Timeout = cmp.Or(g.timeout, max(drillPatience, f.rto, f.rpo))
			d.Patience = r.Timeout
			return f.run(r, d)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the `CLUSTER` to isolate")
	flags.StringVar(&f.to, "to", "", "the `CLUSTER` to fail over to")
	flags.DurationVar(&f.rto, "rto", 0, "fail if the recovery time is above this `DURATION`")
	flags.DurationVar(&f.rpo, "rpo", 0, "fail if the recovery point is above this `DURATION`")
	flags.StringVar(&f.report, "report", "", "write a report to `FILE`: a page if it ends in .html, and else JSON")
	flags.DurationVar(&f.lifetime, "expire-after", drillLifetime, "the canary's life, as a `DURATION` from 10s to 1h")
	flags.BoolVar(&f.dryRun, "dry-run", false, "check the clusters and their links, and make no canary")
	flags.Bool("yes", false, "has no effect, since a drill destroys only its own canary and never asks")
	return cmd
}

// drill refuses bad flags before anything is made.
func (f drillFlags) drill(r remote) (d drill.Drill, err error) {
	d = drill.Drill{Config: r.cfg, Client: r.Client, From: f.from, To: f.to, Lifetime: f.lifetime, Version: buildVersion()}
	if _, _, err := findEnds(r.cfg, f.from, f.to); err != nil {
		return d, err
	}
	given := r.cmd.Flags().Changed
	if given("rto") {
		d.RTO = &f.rto
	}
	if given("rpo") {
		d.RPO = &f.rpo
	}
	switch {
	case given("rto") && f.rto <= 0:
		return d, usageErrorf("--rto %s is not positive; write it like --rto 30s", f.rto)
	case f.rpo < 0:
		return d, usageErrorf("--rpo %s is negative; write it like --rpo 5s", f.rpo)
	case f.lifetime < canary.MinLifetime || f.lifetime > canary.MaxLifetime:
		return d, usageErrorf("--expire-after %s is not from 10s to 1h", f.lifetime)
	case given("report") && f.report == "":
		return d, usageErrorf("--report needs the name of a file")
	case given("report"):
		if err := drill.CheckFile(f.report); err != nil {
			return d, usageError{err}
		}
	}
	return d, nil
}

func (f drillFlags) run(r remote, d drill.Drill) error {
	// Neither a closed pipe nor a closed terminal may skip the clean-up.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)
	ctx, stop := signal.NotifyContext(r.cmd.Context(), syscall.SIGHUP)
	defer stop()

	out := r.cmd.OutOrStdout()
	if r.json {
		out = io.Discard
	}
	d.Begin = func(s drill.Step) { r.progress("%s...", s.Title) }
	d.End = func(s drill.Step) { fmt.Fprint(out, drillStepText(s)) }
	perform := d.Run
	if f.dryRun {
		perform = d.Check
	}
	report := perform(ctx)
	text := drillText(&report)
	var saved error
	if f.report != "" && !f.dryRun {
		saved = report.Save(f.report)
		if saved == nil {
			text += "The report is in " + display.Printable(f.report) + ".\n"
		}
	}
	if err := r.print(report, text); err != nil {
		return err
	}
	if saved != nil {
		printError(saved, false, nil, r.cmd.ErrOrStderr()) // standard output has its one document
	}
	if saved != nil || !report.Passed && !drillCanStart(&report) {
		return errReported
	}
	return nil
}

func drillStepText(s drill.Step) string {
	return fmt.Sprintf("%-6s  %8s  %s\n", s.Outcome, drill.Duration(s.Seconds), display.Printable(s.Title))
}

func drillCanStart(report *drill.Report) bool { return report.DryRun && len(report.Failures) == 0 }

func drillText(report *drill.Report) string {
	text := "\n"
	if report.RecoveryPoint != nil {
		var rows [][]string
		for _, m := range report.Measures() {
			if m.Detail != "" {
				m.Value += "; " + m.Detail
			}
			rows = append(rows, []string{m.Name, m.Value, m.Verdict()})
		}
		text += table(rows) + "\n"
	}
	text += labelled("warning", report.Warnings)
	text += labelled("failure", report.Failures)
	verdict := "passed"
	if drillCanStart(report) {
		verdict = "can start; nothing was changed"
	} else if !report.Passed {
		verdict = "failed"
	}
	return text + display.Printable(fmt.Sprintf("The drill from %s to %s %s.", report.From, report.To, verdict)) + "\n"
}
