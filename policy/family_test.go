package policy

import (
	"slices"
	"testing"
)

// A rejoined tenant's namespace may turn out to be a held join, which no topic is to cross.
func TestAKeyStaysApartWhileItsParentIs(t *testing.T) {
	topic, _ := ParseKey(invoicesPath)
	place := Locate(topic, "east", Scope{}, func(path string) Entry { return Entry{Apart: path == ordersPath} })
	if !slices.Contains(place.Family.Apart, "east") {
		t.Errorf("its family is %+v", place.Family)
	}
}
