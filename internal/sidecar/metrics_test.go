package sidecar

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const rulesFile = "../../configs/prometheus/rules.yml"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

// matches returns the first group of each match, and fails if there is none.
func matches(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

// A test of cmd/geosync keeps the reference's metrics equal to a sidecar's.
func TestRulesDashboardAndRunbooksNameRealMetrics(t *testing.T) {
	metrics := matches(t, "(?m)^\\| `(geosync_\\w+)", read(t, "../../docs/reference.md"))
	recorded := matches(t, `record: (\S+)`, read(t, rulesFile))
	for _, file := range []string{rulesFile, "../../configs/grafana/geosync.json", "../../docs/alerts.md", "../../docs/operations.md"} {
		for _, name := range matches(t, `((?:\w+:)?geosync_\w+(?::\w+)?)`, read(t, file)) {
			if !slices.Contains(metrics, strings.TrimSuffix(name, "_bucket")) && !slices.Contains(recorded, name) {
				t.Errorf("%s names %s, which no sidecar has", file, name)
			}
		}
	}
}

func TestEachAlertHasARunbookAndATest(t *testing.T) {
	rules, runbooks := read(t, rulesFile), read(t, "../../docs/alerts.md")
	alerts := matches(t, `alert: (\w+)`, rules)
	var links []string
	for _, alert := range alerts {
		links = append(links, "docs/alerts.md#"+strings.ToLower(alert))
	}
	for what, c := range map[string]struct{ got, want []string }{
		"runbook links":       {matches(t, `runbook_url: (\S+)`, rules), links},
		"runbooks":            {matches(t, `(?m)^### (.*)`, runbooks), alerts},
		"runbooks' severity":  {matches(t, "(?m)^`(\\w+)`, after", runbooks), matches(t, `severity: (\w+)`, rules)},
		"runbooks' durations": {matches(t, `, after (\d+) minute`, runbooks), matches(t, `for: (\d+)m`, rules)},
		"tests":               {matches(t, `alertname="(\w+)"`, read(t, "../../configs/prometheus/rules_test.yml")), alerts},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("the %s are\n%v, want\n%v", what, c.got, c.want)
		}
	}
}
