package synchronizer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"geosync/synchronizer/core"
)

type metrics struct {
	terms    prometheus.Counter
	messages prometheus.Counter
	bypassed prometheus.Counter
	appends  prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory := promauto.With(registerer)
	return metrics{
		terms: factory.NewCounter(prometheus.CounterOpts{
			Name: "geosync_terms_total", Help: "Terms in which this sidecar has served as leader.",
		}),
		messages: factory.NewCounter(prometheus.CounterOpts{
			Name: "geosync_log_appended_records_total", Help: "Records that this sidecar has appended, barriers included.",
		}),
		bypassed: factory.NewCounter(prometheus.CounterOpts{
			Name: "geosync_bypassed_writes_total", Help: "Writes that this sidecar has made past the log.",
		}),
		appends: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "geosync_log_append_duration_seconds", Help: "Time to persist one batch of records.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 13),
		}),
	}
}

func (m metrics) appended(messages int, took time.Duration) {
	m.messages.Add(float64(messages))
	m.appends.Observe(took.Seconds())
}

func (s *Synchronizer) registerDrift() {
	for change, pick := range map[string]func(core.Drifted) uint64{
		"create": func(d core.Drifted) uint64 { return d.Created },
		"edit":   func(d core.Drifted) uint64 { return d.Edited },
		"delete": func(d core.Drifted) uint64 { return d.Deleted },
	} {
		promauto.With(s.options.Registerer).NewCounterFunc(prometheus.CounterOpts{
			Name: "geosync_drift_total", Help: "Znodes that this sidecar found changed behind the log's back, and logged or put back: create, edit or delete. A first start counts each key as a create, and with no gateway every change counts.",
			ConstLabels: prometheus.Labels{"change": change},
		}, func() float64 {
			s.mu.Lock()
			defer s.mu.Unlock()
			return float64(pick(s.core.Drifted()))
		})
	}
}
