package causal

import (
	"reflect"
	"testing"

	"geosync/policy/merge"
)

// golden is a token of the first format, which every release must read.
const golden = "gs1.eyJvcmlnaW4iOiJlYXN0IiwicGF0aCI6Ii9hZG1pbi9wb2xpY2llcy9hY21lL29yZGVycyIsInN0YW1wcyI6W3siVGltZSI6OSwiQWN0b3IiOiJlYXN0L2EifSx7IlRpbWUiOjUsIkFjdG9yIjoid2VzdC9jIn1dfQ"

func TestATokenKeepsEachClustersLatestStamp(t *testing.T) {
	seen := []merge.Stamp{{Time: 9, Actor: "east/a"}, {Time: 3, Actor: "east/b"}, {Time: 5, Actor: "west/c"}}
	want := Token{"east", "/admin/policies/acme/orders", []merge.Stamp{seen[0], seen[2]}}
	if got := NewToken(want.Origin, want.Path, seen).String(); got != golden {
		t.Errorf("got %s", got)
	}
	if got, err := ParseToken(golden + "\n"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnythingElseIsNoToken(t *testing.T) {
	stamps := []merge.Stamp{{Time: 1, Actor: "east/a"}}
	for _, text := range []string{
		"", "null", golden[:len(golden)-4], golden[len(tokenPrefix):], tokenPrefix + "e30",
		Token{"east", "/elsewhere", stamps}.String(), Token{"east", "/admin/policies/acme", nil}.String(),
	} {
		if _, err := ParseToken(text); err == nil {
			t.Errorf("%q passes for a token", text)
		}
	}
}
