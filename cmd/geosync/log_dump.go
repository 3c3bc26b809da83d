package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/history"
	"geosync/wal"
)

func newDumpCommand(g *globals) *cobra.Command {
	var from string
	var limit int
	cmd := &cobra.Command{
		Use:   "dump --cluster C",
		Short: "Print the messages of a cluster's log",
		Long: `Print the messages that compaction has left in a cluster's log, oldest first.
A record that the leader has appended again keeps its number and its time.

It needs no leader. JSON output adds each record's document, with credentials redacted.`,
		Example: "  geosync log dump --cluster east\n  geosync log dump --cluster east --from 12:300:1 --limit 50 --output json",
		Args:    noArguments,
		RunE: g.withRemote(readLogTimeout, func(r remote, _ []string) error {
			var start wal.Position
			_, err := fmt.Sscanf(from, "%d:%d:%d", &start.Ledger, &start.Entry, &start.Slot)
			if from != "" && (err != nil || start.String() != from || strings.Contains(from, "-")) {
				return usageErrorf("--from %q is not a position; copy one from a dump, like 12:300:1", from)
			}
			if limit < 0 {
				return usageErrorf("--limit %d is negative", limit)
			}
			up, err := r.Sidecars(r.cmd.Context(), r.cluster)
			if err != nil {
				return err
			}
			return dump(r, up[0].API, history.Range{From: start, Limit: limit})
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "start at this `POSITION`")
	cmd.Flags().IntVar(&limit, "limit", 0, "print at most `N` messages")
	return addCluster(cmd)
}

// dump prints a page at a time, so no log is ever in memory. It stops at the
// first page that passes the head as it was at the start.
func dump(r remote, sidecar string, span history.Range) error {
	page, err := api.Call(r.cmd.Context(), r.Client, sidecar, history.DumpRoute, span)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(r.cmd.OutOrStdout())
	head := page.Head
	limit := span.Limit
	printed := 0
	if r.json {
		fmt.Fprintf(out, `{"cluster":%q,"messages":[`, r.cluster.Name)
	} else {
		fmt.Fprintf(out, dumpRow, "POSITION", "RECORD", "TIME", "KIND", "KEY")
	}
	var next *wal.Position
	for err == nil {
		for _, m := range page.Messages {
			printMessage(out, m, r.json, printed == 0)
			printed++
		}
		next = page.Next
		if next != nil && head.Before(*next) {
			next = nil
		}
		err = out.Flush()
		if err != nil || next == nil || printed == limit {
			break
		}
		page, err = api.Call(r.cmd.Context(), r.Client, sidecar, history.DumpRoute,
			history.Range{From: *next, Limit: max(limit-printed, 0)})
	}
	switch {
	case r.json && next != nil:
		fmt.Fprintf(out, "],\"next\":%q}\n", next)
	case r.json:
		fmt.Fprintln(out, "]}")
	case next != nil:
		fmt.Fprintf(out, "There is more: go on with --from %s\n", next)
	}
	return cmp.Or(err, out.Flush())
}

const dumpRow = "%-14s  %-8s  %-24s  %-10s  %s\n"

func printMessage(out *bufio.Writer, m history.Message, asJSON, first bool) {
	if asJSON {
		var line bytes.Buffer
		if !first {
			line.WriteByte(',')
		}
		_ = printJSON(&line, m) // it has just been decoded
		fmt.Fprintf(out, "%s", bytes.TrimSpace(line.Bytes()))
		return
	}
	record := "-"
	when := "-"
	what := cmp.Or(m.Key, m.Term, m.Error)
	if m.Sequence > 0 {
		record = fmt.Sprint(m.Sequence)
	}
	if !m.Time.IsZero() {
		when = m.Time.Format(logTimeLayout)
	}
	if m.Hold != "" {
		what += " (hold: " + m.Hold + ")"
	}
	fmt.Fprintf(out, dumpRow, display.Printable(m.Position), record, when, display.Printable(m.Kind), display.Printable(what))
}
