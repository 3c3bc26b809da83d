package main

import (
	"slices"
	"testing"

	"geosync/internal/ops/holds"
)

func TestManyHoldsAreSummarisedByCause(t *testing.T) {
	list := slices.Repeat([]holds.Hold{{Key: "other", Reason: "parent"}}, 500)
	list[0] = holds.Hold{Key: "acme", Reason: "parent", Effect: "waits", Seen: "1"}
	list[1] = holds.Hold{Key: "shop", Reason: "delete", Effect: "would delete it", Seen: "2"}
	const want = `1 hold for delete, such as:
shop: would delete it
    held for delete, seen as 2

499 holds for parent, such as:
acme: waits
    held for parent, seen as 1

A PATTERN that chooses fewer, or --all, lists each.
`
	if got := summaryText(list); got != want {
		t.Errorf("got %s", got)
	}
}
