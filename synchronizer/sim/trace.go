package sim

import (
	"fmt"
	"strings"

	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/wal"
)

func (w *world) tracef(who, format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %-8s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// describe puts a step of the core on one line.
func describe(event core.Event, effects []core.Effect) string {
	line := fmt.Sprintf("%T ->", event)
	for _, effect := range effects {
		line += fmt.Sprintf(" %T", effect)
		switch e := effect.(type) {
		case core.Observe:
			line += fmt.Sprint(e.Paths)
		case core.End:
			line += fmt.Sprintf("[%q]", e.Err)
		}
	}
	return strings.ReplaceAll(line, "core.", "")
}

func (w *world) traceRecords(who string, messages []wal.Message) {
	if w.trace == nil {
		return
	}
	for _, m := range messages {
		if r, _ := wal.Decode(m); r.IsBarrier() {
			w.tracef(who, "logs the barrier of %s", r.Term)
		} else {
			w.tracef(who, "logs record %d of %s: %s hold=%q apart=%t seen=%v accepted=%v writes=%v notes=%v",
				r.Seq, r.Path, r.Entry.Doc, r.Entry.Hold, r.Entry.Apart, r.Entry.State.Seen, r.Entry.Accepted, r.Requests, notes(r.Entry))
		}
	}
}

func notes(e policy.Entry) (all []string) {
	for _, cell := range e.State.Cells {
		if policy.IsNote(cell) {
			all = append(all, cell.Unit+"="+cell.Value)
		}
	}
	return all
}
