package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"geosync/compaction/backup"
	"geosync/internal/display"
	"geosync/internal/ops/recovery"
)

func newRestoreCommand(g *globals) *cobra.Command {
	var c consent
	var options recovery.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore FILE --cluster C",
		Short: "Roll keys back to a backup",
		Long: `Roll keys back to a backup of this cluster, after showing the difference.

Each key gets a new write, which replicates like any other. Keys that are newer
than the backup stay, unless --prune is given. A change that could destroy topics
that are in use here is skipped, and then the exit status is 1.`,
		Example: `  geosync restore east.backup --cluster east --dry-run
  geosync restore east.backup --cluster east --only acme/orders`,
		Args: oneArgument("FILE"),
		RunE: g.withRemote(bulkTimeout, func(r remote, args []string) error {
			if r.cmd.Flags().Changed("only") && options.Only == "" {
				return usageErrorf("--only is empty; name a tenant or a namespace, or leave it out to restore everything")
			}
			b, err := loadOwnBackup(r, args[0])
			if err != nil {
				return err
			}
			return restore(r, c, backup.Bundle[recovery.RestoreOptions]{Options: options, Backups: []backup.Backup{b}})
		}),
	}
	cmd.Flags().StringVar(&options.Only, "only", "", "restore only this tenant or tenant/namespace, which may be a `GLOB`")
	cmd.Flags().BoolVar(&options.Prune, "prune", false, "also delete the keys that are newer than the backup")
	return addCluster(c.addTo(cmd))
}

func restore(r remote, c consent, request backup.Bundle[recovery.RestoreOptions]) error {
	r.progress("Comparing the backup with the store...")
	request.Options.DryRun = true
	result, err := callAny(r, recovery.RestoreRoute, request)
	if err != nil {
		return err
	}
	plan := display.Printable("Restoring from "+describeBackup(result.Backup)+":") +
		"\n\n" + cmp.Or(changesText(result.Changes), noDifference)
	if result.Newer > 0 {
		plan += fmt.Sprintf("Newer than the backup, and kept without --prune: %s.\n", count(result.Newer, "key"))
	}
	if len(skipped(result.Changes)) == len(result.Changes) {
		c.dryRun = true // there is nothing to ask about
	}
	text := ""
	if proceed, err := c.ask(r, plan, "Write these changes on "+r.cluster.Name+", and to its peers?"); err != nil {
		return err
	} else if proceed {
		request.Options.DryRun = false
		if !c.yes {
			request.Options.Reviewed = result.Plan
		}
		r.progress("Writing...")
		result, err = callAny(r, recovery.RestoreRoute, request)
		if err != nil {
			return err
		}
		text = fmt.Sprintf("Restored %s.\n", count(result.Written, "key")) + skippedText(result.Changes)
	}
	return r.printVerdict(result, text, len(skipped(result.Changes)) == 0)
}
