package main

import (
	"slices"
	"strings"
	"testing"

	"geosync/internal/ops/holds"
	"geosync/policy/document"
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

`
	if got := summaryText(list, holdsText); got != want {
		t.Errorf("got %s", got)
	}
}

func TestALongDifferenceIsCut(t *testing.T) {
	text := fieldsText("", make([]document.Difference, maxFields+7))
	if strings.Count(text, "\n") != maxFields+1 || !strings.Contains(text, "and 7 more") {
		t.Errorf("got %s", text)
	}
}
