package concern

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"geosync/internal/status"
)

// How a write with a concern ends, as a metric's label.
const (
	met     = "met"
	refused = "refused"
	inDoubt = "in_doubt"
)

var inSync = prometheus.NewDesc("geosync_peer_in_sync", "1 if the peer counts as in sync for write concerns.", []string{"peer"}, nil)

type metrics struct {
	writes *prometheus.CounterVec
	waits  prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, w *Writer) metrics {
	registerer.MustRegister(collector{w})
	factory := promauto.With(registerer)
	m := metrics{
		writes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "geosync_concern_writes_total", Help: "Writes with a write concern, by outcome: met, refused or in_doubt. A multi counts once.",
		}, []string{"outcome"}),
		waits: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "geosync_concern_wait_duration_seconds", Help: "Time from a write's commit until enough peers had it.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 14),
		}),
	}
	for _, outcome := range []string{met, refused, inDoubt} {
		m.writes.WithLabelValues(outcome) // so that rate() sees the first refusal
	}
	return m
}

func (m metrics) count(outcome string) { m.writes.WithLabelValues(outcome).Inc() }

type collector struct{ *Writer }

func (collector) Describe(out chan<- *prometheus.Desc) { out <- inSync }

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, peer := range c.peers() {
		var value float64
		if peer.InSync {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(inSync, prometheus.GaugeValue, value, peer.Cluster) // the loader has checked the name
	}
}

func (w *Writer) peers() []status.Peer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger.Peers()
}

// Report adds the in-sync set to a sidecar's status.
func (w *Writer) Report(s *status.Sidecar) {
	s.Peers = w.peers()
	for _, peer := range s.Peers {
		if !peer.InSync {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is out of sync for write concerns: %s", peer.Cluster, peer.Reason))
		}
	}
}
