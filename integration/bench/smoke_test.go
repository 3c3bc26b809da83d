//go:build integration && slow

package main

import (
	"strings"
	"testing"
)

// The run checks its own counts. No figure is judged here.
func TestATinyRunPrintsItsRows(t *testing.T) {
	o, err := parseOptions(strings.Fields("-quick-boot -only protocol -repeats 1 -writers 4 -span 50ms"), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	if err := run(t.Context(), o, &stdout, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"run on Pulsar", "| One write at", "| 4 writers at", "| A read through"} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("no %q in\n%s", want, &stdout)
		}
	}
}
