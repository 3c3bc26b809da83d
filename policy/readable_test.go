package policy_test

import (
	"fmt"
	"testing"

	"geosync/policy"
	"geosync/policy/document"
)

func TestDifferencesReadAsPeopleWriteThem(t *testing.T) {
	got := fmt.Sprint(policy.ReadableDifferences([]document.Difference{
		{Field: "auth_policies/destination_auth/persistent:~1~1shop~1orders~1a~0b/bob", After: `["produce"]`},
		{Field: "auth_policies/subscription_auth_roles/a~1b/bob", Before: "true"},
		{Field: "encryption_required", Before: "true"},
	}))
	want := `[{{auth_policies/destination_auth/persistent://shop/orders/a~b/bob  ["produce"]} } ` +
		`{{auth_policies/subscription_auth_roles/a/b  } removed bob} {{encryption_required true } }]`
	if got != want {
		t.Errorf("got %s", got)
	}
}
