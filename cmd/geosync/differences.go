package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/document"
)

// maxValueRunes keeps one long setting from filling the screen. JSON has it all.
const maxValueRunes = 120

var actionMarks = map[string]string{
	change.Create: "+", change.Update: "~", change.Delete: "-", change.Hold: "!", change.Skip: "x", change.Adopt: "=",
}

const noDifference = "Nothing differs from the store.\n"

// changesText lists changes with their fields, and sums them up. It is empty for none.
func changesText(changes []change.Change) string {
	var text strings.Builder
	counts := map[string]int{}
	for _, c := range changes {
		counts[c.Action]++
		line := fmt.Sprintf("  %s %s %s", actionMarks[c.Action], c.Action, c.Key)
		if c.Note != "" {
			line += ": " + c.Note
		}
		text.WriteString(display.Printable(line) + "\n")
		if c.Action != change.Create && c.Action != change.Adopt {
			text.WriteString(fieldsText("      ", c.Fields))
		}
	}
	var sums []string
	for _, action := range []string{change.Create, change.Update, change.Delete, change.Adopt, change.Hold, change.Skip} {
		if counts[action] > 0 {
			sums = append(sums, fmt.Sprintf("%d to %s", counts[action], action))
		}
	}
	if len(sums) == 0 {
		return ""
	}
	return text.String() + "\n" + strings.Join(sums, ", ") + ".\n"
}

// maxFields is how many of one key's differences are printed.
const maxFields = 200

func fieldsText(indent string, differences []document.Difference) string {
	var text strings.Builder
	fields := policy.ReadableDifferences(differences)
	for _, f := range fields[:min(len(fields), maxFields)] {
		line := f.Field + ": " + cmp.Or(f.Members, valueText(f.Before)+" -> "+valueText(f.After))
		text.WriteString(indent + display.Printable(line) + "\n")
	}
	if more := len(fields) - maxFields; more > 0 {
		fmt.Fprintf(&text, "%sand %d more, which --output json lists\n", indent, more)
	}
	return text.String()
}

func valueText(value string) string {
	if runes := []rune(value); len(runes) > maxValueRunes {
		return string(runes[:maxValueRunes]) + "..."
	}
	return cmp.Or(value, "unset")
}

func skipped(changes []change.Change) []change.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c change.Change) bool { return !c.IsSkipped() })
}

func skippedText(changes []change.Change) string {
	var out prose
	for _, c := range skipped(changes) {
		out.line("Skipped %s: %s", c.Key, c.Note)
	}
	return out.String()
}
