package main

import "github.com/spf13/cobra"

func newLogCommand(g *globals) *cobra.Command {
	return newParentCommand("log", "Inspect, compact or rebuild a cluster's log",
		"  geosync log dump --cluster east\n  geosync log rebuild --cluster east --dry-run",
		newDumpCommand(g), newCompactCommand(g), newRebuildCommand(g))
}
