package sidecar

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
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

// wired returns the registry of a sidecar that was told to stop before it began.
func wired(t *testing.T) *prometheus.Registry {
	var listeners []net.Listener
	var addresses []any
	for range 5 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		listeners, addresses = append(listeners, listener), append(addresses, listener.Addr())
	}
	cfg, err := configs.Parse("geosync.yaml", fmt.Appendf(nil,
		`{links: [], clusters: {east: {api: "http://%s", gateway: "%s", store: "zk:%s", pulsar: "pulsar://%s", admin: "http://%s"}}}`, addresses...))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	registry := prometheus.NewRegistry()
	must(t, Run(ctx, Options{Config: cfg, Cluster: cfg.Clusters[0], API: listeners[0], Gateway: listeners[1], Logger: slog.New(slog.DiscardHandler), Registry: registry}))
	return registry
}

// registered spells each of a sidecar's metrics as the manual does, by name.
func registered(t *testing.T) map[string]string {
	metrics := map[string]string{}
	add := func(name, labels string) {
		names := strings.FieldsFunc(regexp.MustCompile(`="[^"]*"`).ReplaceAllString(labels, ""), func(r rune) bool { return r == ',' })
		slices.Sort(names)
		if len(names) > 0 {
			metrics[name] = name + "{" + strings.Join(names, ", ") + "}"
		} else {
			metrics[name] = name
		}
	}
	descriptions, registry := make(chan *prometheus.Desc), wired(t)
	go func() { defer close(descriptions); registry.Describe(descriptions) }()
	described := regexp.MustCompile(`fqName: "(geosync_\w+)".*constLabels: \{(.*)\}, variableLabels: \{(.*)\}\}`)
	for description := range descriptions {
		if m := described.FindStringSubmatch(description.String()); m != nil {
			add(m[1], m[2]+","+m[3])
		}
	}

	full := status.Sidecar{
		Gateway: &status.Gateway{}, Links: []status.Link{{LastContact: time.Now()}},
		Failover: []status.Failover{{Cluster: "east", Decision: &status.Decision{}}},
	}
	scrape := httptest.NewRecorder()
	api.NewHandler(api.Options{Status: func() status.Sidecar { return full }}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, m := range regexp.MustCompile(`(?m)^(geosync_\w+)(?:\{(.*)\})? `).FindAllStringSubmatch(scrape.Body.String(), -1) {
		add(m[1], m[2])
	}
	return metrics
}

func TestTheManualListsEachMetricWithItsLabels(t *testing.T) {
	listed := matches(t, "(?m)^\\| `(geosync_[^`]+)` \\|", read(t, "../../docs/monitoring.md"))
	metrics := slices.Collect(maps.Values(registered(t)))
	for _, metric := range metrics {
		if !slices.Contains(listed, metric) {
			t.Errorf("docs/monitoring.md lacks %s", metric)
		}
	}
	for _, metric := range listed {
		if !slices.Contains(metrics, metric) {
			t.Errorf("docs/monitoring.md lists %s, which no sidecar has", metric)
		}
	}
}

func TestRulesDashboardAndRunbooksNameRealMetrics(t *testing.T) {
	metrics, recorded := registered(t), matches(t, `record: (\S+)`, read(t, rulesFile))
	for _, file := range []string{rulesFile, "../../configs/grafana/geosync.json", "../../docs/alerts.md", "../../docs/monitoring.md"} {
		for _, name := range matches(t, `((?:\w+:)?geosync_\w+(?::\w+)?)`, read(t, file)) {
			if metrics[strings.TrimSuffix(name, "_bucket")] == "" && !slices.Contains(recorded, name) {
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
