package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"geosync/internal/display"
)

// printJSON writes one document on one line, so a stream of them splits easily.
func printJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func printResult(w io.Writer, asJSON bool, document any, text string) error {
	if asJSON {
		return printJSON(w, document)
	}
	_, err := io.WriteString(w, text)
	return err
}

// table aligns rows of equal length. Cells may come from a peer, so it escapes them.
func table(rows [][]string) string {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, display.Printable(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a Builder never fails
	var out strings.Builder
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

// optionalTable is a table after a blank line, or nothing if it has only its heading.
func optionalTable(rows [][]string) string {
	if len(rows) == 1 {
		return ""
	}
	return "\n" + table(rows)
}

// prose collects lines that may quote a peer.
type prose struct{ strings.Builder }

func (p *prose) line(format string, args ...any) {
	p.WriteString(display.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// finding is how every command prints a problem and its fix.
func (p *prose) finding(label, problem, fix string) {
	p.line("%s: %s", label, problem)
	p.line("  fix: %s", fix)
}

func (p *prose) section(title string, items []string) {
	if len(items) > 0 {
		p.line("")
		p.line("%s:", title)
	}
	for _, item := range items {
		p.line("  %s", item)
	}
}

// labelled puts each item on a line of its own, after the label.
func labelled(label string, items []string) string {
	var out prose
	for _, item := range items {
		out.line("%s: %s", label, item)
	}
	return out.String()
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

var count = display.Count

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// when gives a time in the caller's zone, with its date unless that is today's.
func when(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}
