package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/dr/migrate"
)

// migrateTimeout allows for a sidecar's pass over a large namespace.
const migrateTimeout = 10 * time.Minute

type migrateFlags struct {
	consent
	from, to         string
	namespaces, urls []string
	prepare          bool
	wait             time.Duration
}

func newMigrateCommand(g *globals) *cobra.Command {
	var f migrateFlags
	cmd := f.addTo(&cobra.Command{
		Use:   "migrate --from BLUE --to GREEN --namespace PATTERN...",
		Short: "Move namespaces and their clients to another cluster, for good",
		Long: `Move namespaces and their clients to another cluster, for good.

It lets GREEN serve the namespaces, verifies its configuration, and mirrors their
topics, subscriptions, schemas and topic policies. Then it marks one namespace
after another as migrated on BLUE, which cannot be undone: producers move at
once, and consumers when they have read their backlog. It ends when every
backlog is drained.

Each namespace is in one of these stages:

  pending    it is not marked
  prepared   GREEN is allowed, passes verify and has the copies; no
             geo-replication starts
  switching  it is marked, and BLUE takes messages until the broker's next
             check; the next namespace waits
  draining   producers are on GREEN, and BLUE has a backlog or a scalable topic
  drained    BLUE has neither

After a blocker or an error it marks no more, but follows those that are marked,
unless its URLs are not those that BLUE has stored. BLUE goes on migrating them
after --wait ends. It does not ask with --prepare, or when only backlogs are left.
If GREEN has no record of itself, the default URL is its pulsar in the file.

Run it again to resume. The log and system namespaces are never migrated.
The exit status is 1 after a blocker, an error or the end of --wait, and if a
consumer may have missed messages.`,
		Example: `  geosync migrate --from east --to west --namespace 'acme/*' --dry-run
  geosync migrate --from east --to west --namespace acme/orders --url pulsar://west.example:6650`,
		Args: noArguments,
		RunE: g.withRemote(migrateTimeout, func(r remote, _ []string) error { return f.run(r) }),
	})
	cmd.Flags().StringVar(&f.from, "from", "", "the `BLUE` cluster, which the clients leave")
	cmd.Flags().StringVar(&f.to, "to", "", "the `GREEN` cluster")
	cmd.Flags().StringSliceVar(&f.namespaces, "namespace", nil, "a namespace, a tenant or a glob; repeat the `PATTERN` for more, in order")
	cmd.Flags().StringArrayVar(&f.urls, "url", nil,
		"a `URL` of GREEN as clients reach it, one for each scheme (default: its own cluster record's)")
	cmd.Flags().BoolVar(&f.prepare, "prepare", false, "stop before the step that cannot be undone")
	cmd.Flags().DurationVar(&f.wait, "wait", 0, "give up if it is not drained this `DURATION` after it is prepared (default: no limit)")
	return cmd
}

func (f *migrateFlags) options(cfg *configs.Config) (o migrate.Options, err error) {
	o.Blue, o.Green, err = findEnds(cfg, f.from, f.to)
	if err != nil {
		return o, err
	}
	switch {
	case len(f.namespaces) == 0:
		return o, errors.New("choose namespaces with --namespace; a whole cluster is never migrated, since that would terminate its log")
	case f.wait < 0:
		return o, fmt.Errorf("--wait %s is negative; write it like --wait 10m", f.wait)
	}
	for _, pattern := range f.namespaces {
		if err := migrate.CheckPattern(pattern); err != nil {
			return o, err
		}
	}
	o.Patterns = f.namespaces
	o.URLs, err = migrate.ParseURLs(f.urls)
	return o, err
}

func (f *migrateFlags) run(r remote) error {
	options, err := f.options(r.cfg)
	if err != nil {
		return usageError{err}
	}
	// The steps are a record of what was done, so a pipe gets them too.
	options.Tell = func(format string, args ...any) {
		fmt.Fprintln(r.cmd.ErrOrStderr(), display.Printable(fmt.Sprintf(format, args...)))
	}
	m := migrate.New(r.Client, r.cfg, options)
	r.progress("Asking %s and %s...", f.from, f.to)
	switch err := m.Plan(r.cmd.Context()); {
	case err == nil:
	case !errors.Is(err, migrate.ErrBlocked):
		return err
	case f.dryRun || f.prepare || !m.Underway():
		return errors.Join(r.print(m.Report, migrationText(m.Report)+"Nothing was changed.\n"), errReported)
	}
	if agreed, err := f.agree(r, m.Report); err != nil {
		return err
	} else if !agreed {
		return r.print(m.Report, "")
	}
	err = f.carryOut(r.cmd.Context(), m)
	return f.conclude(r, m.Report, err)
}

// agree shows the plan, and asks if it would mark a namespace.
func (f *migrateFlags) agree(r remote, report migrate.Report) (bool, error) {
	asked := f.consent
	plan := migrationPlanText(report, f.prepare)
	asked.yes = asked.yes || f.prepare || !hasNewWork(report)
	if r.json && asked.yes && !asked.dryRun {
		fmt.Fprint(r.cmd.ErrOrStderr(), plan) // the document comes too late for its URLs and warnings
	}
	return asked.ask(r, plan, "Migrate for good?")
}

// hasNewWork is false for a run that only follows what is already marked.
func hasNewWork(report migrate.Report) bool {
	return report.Any(migrate.Pending) && len(report.Blockers) == 0
}

func (f *migrateFlags) carryOut(ctx context.Context, m *migrate.Migration) (err error) {
	if f.prepare {
		err = m.Prepare(ctx)
	} else {
		err = m.Run(ctx, f.wait)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (f *migrateFlags) conclude(r remote, report migrate.Report, failure error) error {
	outcome := struct {
		migrate.Report
		Error string `json:"error,omitempty"`
	}{Report: report}
	text := "\n" + migrationText(report)
	switch {
	case failure != nil:
		outcome.Error = failure.Error()
		fmt.Fprintln(r.cmd.ErrOrStderr(), "geosync:", display.Printable(outcome.Error))
		text += "Run the same command again to resume.\n"
	case f.prepare:
		text += display.Printable(f.to) + " is prepared. To move the clients, run it again without --prepare.\n"
	default:
		text += display.Printable(fmt.Sprintf("Drained. Keep %s running until every client has the URL of %s in its own settings.",
			f.from, f.to)) + "\n"
	}
	return r.printVerdict(outcome, text, failure == nil)
}
