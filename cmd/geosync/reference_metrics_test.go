package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/sidecar"
	"geosync/internal/status"
)

const metricsIntroduction = "`GET /metrics` serves these, and the usual `go_*` and `process_*`. No label names a key or a tenant.\n" +
	"Counters count from the start of the process. Only a leader has the `link` metrics, and only a sidecar with a gateway the `gateway` ones.\n" +
	"The gauges of problems, of the reconciler, of unfit namespaces and of the log's size, age and findings are 0 on a sidecar that does not lead."

type metric struct{ kind, labels, help string }

func writeMetrics(t *testing.T, page *strings.Builder) {
	registry := wiredRegistry(t)
	metrics := describedMetrics(t, registry)
	maps.Copy(metrics, scrapedMetrics(registry))
	startTable(page, "Metrics", metricsIntroduction, "Metric", "Type", "Value")
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		m := metrics[name]
		writeRow(page, code(name+m.labels), m.kind, plainText(m.help))
	}
}

// wiredRegistry returns the registry of a sidecar that was told to stop before it began.
func wiredRegistry(t *testing.T) *prometheus.Registry {
	var listeners []net.Listener
	var addresses []any
	for range 5 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		listeners = append(listeners, listener)
		addresses = append(addresses, listener.Addr())
	}
	cfg, err := configs.Parse("geosync.yaml", fmt.Appendf(nil,
		`{links: [], clusters: {east: {api: "http://%s", gateway: "%s", store: "zk:%s", pulsar: "pulsar://%s", admin: "http://%s"}}}`, addresses...))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	registry := prometheus.NewRegistry()
	must(t, sidecar.Run(ctx, sidecar.Options{
		Config: cfg, Cluster: cfg.Clusters[0], API: listeners[0], Gateway: listeners[1],
		Logger: slog.New(slog.DiscardHandler), Registry: registry,
	}))
	return registry
}

// describedMetrics also finds those that have no series yet. A description has
// no type, so that follows from Prometheus's rule for names.
func describedMetrics(t *testing.T, registry *prometheus.Registry) map[string]metric {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		registry.Describe(descriptions)
	}()
	pattern := regexp.MustCompile(`fqName: "(geosync_\w+)", help: ("(?:[^"\\]|\\.)*").*constLabels: \{(.*)\}, variableLabels: \{(.*)\}\}`)
	metrics := map[string]metric{}
	for description := range descriptions {
		match := pattern.FindStringSubmatch(description.String())
		if match == nil {
			continue
		}
		help, err := strconv.Unquote(match[2])
		must(t, err)
		kind := "gauge"
		if strings.HasSuffix(match[1], "_total") {
			kind = "counter"
		}
		metrics[match[1]] = metric{kind, labelNames(match[3] + "," + match[4]), help}
	}
	return metrics
}

// scrapedMetrics finds those that have a series, among them all that derive from the status document.
func scrapedMetrics(registry *prometheus.Registry) map[string]metric {
	full := status.Sidecar{
		Gateway:  &status.Gateway{},
		Links:    []status.Link{{LastContact: time.Now()}},
		Failover: []status.Failover{{Cluster: "east", Decision: &status.Decision{}, Clusters: []status.Standing{{}}}},
	}
	scrape := httptest.NewRecorder()
	handler := api.NewHandler(api.Options{Status: func() status.Sidecar { return full }, Registry: registry})
	handler.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	pattern := regexp.MustCompile(`# HELP (geosync_\w+) (.*)\n# TYPE \w+ (\w+)\n\w+(?:\{(.*)\})? `)
	metrics := map[string]metric{}
	for _, match := range pattern.FindAllStringSubmatch(scrape.Body.String(), -1) {
		metrics[match[1]] = metric{match[3], labelNames(match[4]), match[2]}
	}
	return metrics
}

// labelNames turns `to="west",from` into `{from, to}`. A histogram's le is left out.
func labelNames(labels string) string {
	bare := regexp.MustCompile(`(\ble)?="[^"]*"`).ReplaceAllString(labels, "")
	names := strings.FieldsFunc(bare, func(r rune) bool { return r == ',' })
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "{" + strings.Join(names, ", ") + "}"
}
