package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"geosync/compaction/backup"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/ops/doctor"
	"geosync/internal/ops/recovery"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/wait"
)

// readerPatience is how long a peer may take to try the new log.
const readerPatience = 15 * time.Second

func newRebuildCommand(g *globals) *cobra.Command {
	var c consent
	var from string
	var without []string
	cmd := &cobra.Command{
		Use:   "rebuild --cluster C",
		Short: "Start a new log, after the old one is lost",
		Long: `Replace a cluster's log topic with a new one, after showing what differs from its store.

It draws on what the cluster's sidecars remember. If that is not every write that
the store has applied, or if --from is given, it also draws on the linked clusters.
Where the store may then be ahead of them, a key is held as it is: see "geosync holds".

If a peer may not read the new log, the exit status is 1: see "geosync grant".`,
		Example: `  geosync log rebuild --cluster east --dry-run
  geosync log rebuild --cluster east --from east.backup --without west`,
		Args: noArguments,
		RunE: g.withRemote(bulkTimeout, func(r remote, _ []string) error {
			linked := r.cfg.Links.Linked(r.cluster.Name)
			for _, name := range without {
				if !slices.Contains(linked, name) {
					return usageErrorf("--without %q is not a cluster that is linked with %s", name, r.cluster.Name)
				}
			}
			b := &rebuild{
				remote: r, request: backup.Bundle[recovery.RebuildOptions]{Options: recovery.RebuildOptions{DryRun: true, Without: without}},
			}
			peers := slices.DeleteFunc(linked, func(name string) bool { return slices.Contains(without, name) })
			plan, err := b.plan(from, peers)
			if err != nil {
				return err
			}
			return b.run(c, plan)
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "also draw on this `SOURCE`: peers, or a backup file")
	cmd.Flags().StringSliceVar(&without, "without", nil, "do without these linked `CLUSTERS`, which cannot be reached")
	return addCluster(c.addTo(cmd))
}

// rebuild gathers sources for the one sidecar that does the work.
type rebuild struct {
	remote
	worker  string
	request backup.Bundle[recovery.RebuildOptions]
}

func (b *rebuild) call() (recovery.Rebuilt, error) {
	return api.Call(b.cmd.Context(), b.Client, b.worker, recovery.RebuildRoute, b.request)
}

func (b *rebuild) plan(from string, peers []string) (plan recovery.Rebuilt, err error) {
	if from != "" && from != "peers" {
		file, err := loadOwnBackup(b.remote, from)
		if err != nil {
			return plan, err
		}
		b.request.Backups = append(b.request.Backups, file)
	}
	up, err := b.Sidecars(b.cmd.Context(), b.cluster)
	if err != nil {
		return plan, err
	}
	b.worker = up[0].API
	for _, other := range up[1:] {
		b.progress("Fetching what %s remembers...", other.API)
		memory, err := api.Call(b.cmd.Context(), b.Client, other.API, recovery.MemoryRoute, struct{}{})
		if err != nil {
			return plan, err
		}
		b.request.Backups = append(b.request.Backups, memory.Backups...)
	}
	b.progress("Comparing with the store...")
	if from == "" {
		plan, err = b.call()
		if err != nil || len(plan.Needs) == 0 {
			return plan, err
		}
	}
	for _, name := range peers {
		peer := b.remote
		peer.cluster, _ = b.cfg.Cluster(name)
		b.progress("Fetching the keys of %s...", name)
		theirs, err := callLeader(peer, recovery.BackupRoute, struct{}{})
		if err != nil {
			return plan, fmt.Errorf("the rebuild needs the records of %s: %w; --without %[1]s goes on without them", name, err)
		}
		b.request.Backups = append(b.request.Backups, theirs)
	}
	return b.call()
}

func (b *rebuild) run(c consent, result recovery.Rebuilt) error {
	proceed, err := c.ask(b.remote, b.planText(result), "Delete the log topic of "+b.cluster.Name+", and start this one?")
	if err != nil {
		return err
	} else if !proceed {
		return b.print(result, "")
	}
	b.progress("Writing the new log...")
	b.request.Options.DryRun = false
	result, err = b.call()
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Log %s of %s holds %s.\n", result.Log, b.cluster.Name, count(result.Keys, "key"))
	if up, err := b.Sidecars(b.cmd.Context(), b.cluster); err == nil && up[0].Status.Bypass {
		text += fmt.Sprintf("The log is still bypassed: geosync bypass off --cluster %s\n", b.cluster.Name)
	} else if err := awaitLeader(b.remote, func(s status.Sidecar) bool { return s.Ready && s.Log.ID == result.Log }); err != nil {
		return fmt.Errorf("the log is rebuilt, but takes no writes yet: %w", err)
	}
	if slices.ContainsFunc(result.Changes, func(c change.Change) bool { return c.Action == change.Hold }) {
		text += fmt.Sprintf("Some keys are held, and take no writes until you decide them: geosync holds --cluster %s\n", b.cluster.Name)
	}
	if err := b.print(result, text); err != nil {
		return err
	}
	return b.awaitReaders()
}

// awaitReaders waits for the peers to read the new log, and names those that may not. A deleted log takes its grants with it.
func (b *rebuild) awaitReaders() error {
	denials := make([]error, len(b.cfg.Links))
	var calls sync.WaitGroup
	for i, link := range b.cfg.Links {
		if link.From == b.cluster.Name && !slices.Contains(b.request.Options.Without, link.To) {
			calls.Go(func() { denials[i] = b.awaitReader(link.To) })
		}
	}
	calls.Wait()
	return errors.Join(denials...)
}

func (b *rebuild) awaitReader(name string) error {
	ctx, cancel := context.WithTimeout(b.cmd.Context(), readerPatience)
	defer cancel()
	peer, _ := b.cfg.Cluster(name)
	var link status.Link
	wait.For(ctx, pollInterval, func() bool {
		leader, err := b.Leader(ctx, peer)
		if err == nil {
			link = leader.Status.LinkFrom(b.cluster.Name)
		}
		return err != nil || link.State != status.Down && link.State != status.Connecting
	})
	if auth.IsDenial(link.Error) {
		return fmt.Errorf("the log is rebuilt, but %s may not read it: %s", name, doctor.AccessFix(name, b.cluster.Name))
	}
	return nil
}

func (b *rebuild) planText(plan recovery.Rebuilt) string {
	text := fmt.Sprintf("A new log for %s, of %s, from:\n", plan.Cluster, count(plan.Keys, "key"))
	for _, source := range plan.Sources {
		text += "  " + display.Printable(describeBackup(source)) + "\n"
	}
	if len(plan.Sources) == 0 {
		text += "  the store alone\n"
	}
	if plan.Complete {
		text += "These hold every write that the store has applied.\n"
	} else if without := b.request.Options.Without; len(without) > 0 {
		text += fmt.Sprintf("A key that was deleted here comes back if its delete never reached %s and no source has it.\n",
			strings.Join(without, " or "))
	}
	return text + "\n" + cmp.Or(changesText(plan.Changes), noDifference)
}
