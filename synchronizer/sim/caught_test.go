//go:build slow

package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMutantsAreCaught(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			file, source := m.source(t)
			mutated := scratch(t, "mutant.go", []byte(strings.Replace(source, m.text, m.with, 1)))
			overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{file: mutated}})
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-count=1", "-timeout=0", "-v", "-overlay", scratch(t, "overlay.json", overlay),
				"-run", "^TestSeedsKeepThePromises$", ".", "-seeds", "20000", "-until", m.promise.String()).CombinedOutput()
			for line := range strings.Lines(string(out)) {
				if strings.Contains(line, m.promise.String()) {
					t.Log(strings.TrimSpace(line))
					return
				}
			}
			t.Fatalf("no run broke %v:\n%s", m.promise, out)
		})
	}
}

func scratch(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
