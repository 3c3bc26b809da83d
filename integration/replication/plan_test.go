//go:build integration

package replication_test

import (
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (p pair) planShowsWhatWaits(t *testing.T) {
	p.Cut("east", "west")
	expect.Call(t, p.east, put, "tenants/planned", `{"allowedClusters":["east"]}`)
	plans(t, p.Federation, "west", "+ create planned", "1 to create")
	expect.Gone(t, p.west, "tenants/planned")
	lab.Must(t, p.Heal("east", "west"))
	expect.Answers(t, p.west, "tenants/planned", "east")
	expect.Quiet(t, p.east, p.west)
}

// plans checks one cluster's part of what `plan` prints.
func plans(t *testing.T, f *lab.Federation, cluster string, texts ...string) {
	t.Helper()
	result, err := f.Run(t.Context(), "plan")
	lab.Must(t, err)
	_, part, _ := strings.Cut(result.Stdout, "Cluster "+cluster+"\n")
	part, _, _ = strings.Cut(part, "\nCluster ")
	for _, text := range texts {
		if result.Status != 0 || !strings.Contains(part, text) {
			t.Errorf("the plan for %s lacks %q: %v", cluster, text, result)
		}
	}
}
