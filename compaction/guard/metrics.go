package guard

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	repairs, compactions *prometheus.CounterVec
	mended               prometheus.Counter
	checked              prometheus.Gauge
}

func newMetrics(g *Guard) metrics {
	factory := promauto.With(g.options.Registerer)
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "geosync_log_" + name, Help: help}, value)
	}
	gauge("messages", "Messages that a reader from the start gets.", func() float64 { return float64(g.size().Messages) })
	gauge("superseded_messages", "Messages that compaction would remove.", func() float64 { return float64(g.size().Superseded) })
	gauge("compacted_bytes", "Size of the compacted ledger.", func() float64 { return float64(g.size().CompactedBytes) })
	gauge("raw_bytes", "Size of the messages that no compaction has covered.", func() float64 { return float64(g.size().RawBytes) })
	gauge("compaction_age_seconds", "Age of the oldest message that no compaction has covered.", func() float64 {
		return g.age().Seconds()
	})
	gauge("findings", "Faults of the log that the leader cannot repair.", func() float64 { return float64(len(g.Findings())) })
	gauge("ledgers_watched", "1 if the last look at BookKeeper's metadata got an answer.", func() float64 {
		if g.ledgers.watched.Load() {
			return 1
		}
		return 0
	})
	m := metrics{
		repairs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "geosync_log_repairs_total", Help: "Unsafe settings of the log that this sidecar has repaired. Absent before the first.",
		}, []string{"setting"}),
		compactions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "geosync_log_compactions_total", Help: "Compactions that this sidecar has asked for, by result: checked or failed.",
		}, []string{"result"}),
		mended: factory.NewCounter(prometheus.CounterOpts{
			Name: "geosync_log_mended_records_total", Help: "Records that this sidecar has appended again, since the broker had dropped them from the log.",
		}),
		checked: factory.NewGauge(prometheus.GaugeOpts{
			Name: "geosync_log_checked_timestamp_seconds",
			Help: "When this sidecar last read the whole log and found it whole, in Unix time.",
		}),
	}
	m.compactions.WithLabelValues("checked")
	m.compactions.WithLabelValues("failed")
	return m
}
