package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"geosync/compaction/backup"
	"geosync/internal/display"
	"geosync/internal/ops/recovery"
)

// bulkTimeout is for a call that carries every key.
const bulkTimeout = 15 * time.Minute

func newBackupCommand(g *globals) *cobra.Command {
	return addCluster(&cobra.Command{
		Use:   "backup FILE --cluster C",
		Short: "Save a cluster's replicated keys to a file",
		Long: `Save every replicated key of a cluster, deleted ones included, as of one record of its log.

The file is written in one step, and only its owner can read it: it holds any
credentials that the documents do. It may replace an earlier backup of that cluster, and nothing else.`,
		Example: "  geosync backup east.backup --cluster east",
		Args:    oneArgument("FILE"),
		RunE: g.withRemote(bulkTimeout, func(r remote, args []string) error {
			if args[0] == "-" {
				return usageErrorf("a backup goes to a file, and not to standard output; name one")
			}
			r.progress("Fetching the keys of %s...", r.cluster.Name)
			b, err := callLeader(r, recovery.BackupRoute, struct{}{})
			if err != nil {
				return err
			}
			if err := b.Save(args[0]); err != nil {
				return err
			}
			return r.print(b.Header, display.Printable(fmt.Sprintf("Saved %s to %s.", describeBackup(b.Header), args[0]))+"\n")
		}),
	})
}

func describeBackup(h backup.Header) string {
	return fmt.Sprintf("%s of %s (log %s, record %d, %s)", count(h.Keys, "key"), h.Cluster, h.Log, h.Sequence, h.Time.Format(time.RFC3339))
}

// loadOwnBackup refuses a file that is damaged, or of another cluster.
func loadOwnBackup(r remote, file string) (backup.Backup, error) {
	b, err := backup.Load(file)
	if err == nil && b.Cluster != r.cluster.Name {
		err = fmt.Errorf("cannot use %s: it is a backup of cluster %q, not of %s", file, b.Cluster, r.cluster.Name)
	}
	return b, err
}
