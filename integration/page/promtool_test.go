//go:build integration && slow

package page_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/lab"
)

const configs = "../../configs/"

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func TestAlertsFireAndStayQuiet(t *testing.T) {
	promtool(t, "", "check", "config", configs+"prometheus/prometheus.yml")
	promtool(t, "", "test", "rules", configs+"prometheus/rules_test.yml")
}

// promtool parses a query only as a part of a rule.
func TestEachQueryOfTheDashboardParses(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	data, err := os.ReadFile(configs + "grafana/geosync.json")
	lab.Must(t, err)
	lab.Must(t, json.Unmarshal(data, &dashboard))
	variables, rules := strings.NewReplacer("$cluster", "east", "$__rate_interval", "1m"), ""
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			if strings.Contains(query, "$") {
				t.Errorf("the panel %q has an unknown variable: %s", panel.Title, query)
			}
			rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", len(rules), query)
		}
	}
	if rules == "" {
		t.Fatal("the dashboard has no query")
	}
	file := filepath.Join(t.TempDir(), "rules.yml")
	lab.Must(t, os.WriteFile(file, []byte("groups:\n- name: dashboard\n  rules:\n"+rules), 0o600))
	promtool(t, "", "check", "rules", file)
}
