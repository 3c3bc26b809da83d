package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"geosync/internal/ops/holds"
)

// examplesPerCause is how many holds of each cause a summary describes.
const examplesPerCause = 3

// summaryText gives many holds by their cause, with a few of each that the sidecar has described.
func summaryText(list []holds.Hold, describe func([]holds.Hold) string) string {
	counts, examples := map[string]int{}, map[string][]holds.Hold{}
	for _, h := range list {
		counts[h.Reason]++
		if h.Effect != "" && len(examples[h.Reason]) < examplesPerCause {
			examples[h.Reason] = append(examples[h.Reason], h)
		}
	}
	var text strings.Builder
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%s for %s, such as:\n%s\n", count(counts[reason], "hold"), reason, describe(examples[reason]))
	}
	return text.String()
}
