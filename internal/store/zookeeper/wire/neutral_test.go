package wire

import (
	"slices"
	"testing"
)

// The bytes are those of a format 1 record's ACL.
func TestAttrsAreAStoredFormat(t *testing.T) {
	const stored = "\x02\x1f\x05world\x06anyone\x01\x02ip\x03::1"
	want := []ACL{OpenACL[0], {1, "ip", "::1"}}
	if got, err := ParseAttrs([]byte(stored)); err != nil || !slices.Equal(got, want) || string(Attrs(want)) != stored {
		t.Errorf("got %v, %v and %q", got, err, Attrs(want))
	}
	for size := 1; size < len(stored); size++ {
		if got, err := ParseAttrs([]byte(stored[:size])); err == nil {
			t.Errorf("its first %d bytes read as %v", size, got)
		}
	}
}

func TestAStatSurvivesTheStoresInterface(t *testing.T) {
	want := Stat{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	if got := NativeStat(want.Neutral()); got != want {
		t.Errorf("got %+v", got)
	}
}
