package canary

import (
	"testing"
	"time"
)

// Sidecars of other releases read these, so they may never change.
const (
	golden       = Name("geosync-drill-20261225-113005-3fa1c27b")
	goldenTenant = `{"adminRoles":["made-by-geosync-drill-20261225-113005-3fa1c27b"],"allowedClusters":["east"]}`
)

func TestANameSpellsItsExpiry(t *testing.T) {
	want := time.Date(2026, 12, 25, 11, 30, 5, 0, time.UTC)
	early := want.Add(-time.Millisecond).In(time.FixedZone("", 3600))
	for _, name := range []Name{golden, New(want), New(early)} {
		if got, err := name.Expiry(); err != nil || !got.Equal(want) || !Is(string(name)) {
			t.Errorf("%s expires at %v, %v", name, got, err)
		}
	}
	if first, second := New(want), New(want); first == second {
		t.Errorf("two drills share %s", first)
	}
}

func TestOnlyANameAndItsOwnMarkMakeACanary(t *testing.T) {
	if !golden.Made([]byte(goldenTenant)) {
		t.Error("a drill's tenant is not recognised")
	}
	for _, doc := range []string{``, `{}`, `not json`, `{"adminRoles":["made-by-geosync-drill-20261225-113005-00000000"]}`} {
		if golden.Made([]byte(doc)) {
			t.Errorf("%q passes for a drill's", doc)
		}
	}
	for _, name := range []Name{"", "acme", Prefix, Prefix + "mine", golden + "/x", golden + "\n", "x" + golden, Prefix + "20261325-113005-3fa1c27b"} {
		if name.Made([]byte(`{"adminRoles":["` + name.Mark() + `"]}`)) {
			t.Errorf("%q passes for a canary", name)
		}
	}
}
