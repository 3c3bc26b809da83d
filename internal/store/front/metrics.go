package front

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"geosync/internal/store"
)

var outcomeLabels = map[store.Outcome]string{
	store.Committed:  "committed",
	store.Impossible: "doomed",
	store.Refused:    "refused",
	store.InDoubt:    "in_doubt",
	store.Split:      "split",
	store.Unlogged:   "unlogged",
}

// Metrics are those of either gateway.
type Metrics struct {
	writes, misses              *prometheus.CounterVec
	duration                    prometheus.Histogram
	Bounces, Injected, Renewals prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) Metrics {
	factory := promauto.With(registerer)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "geosync_gateway_" + name, Help: help}
	}
	m := Metrics{
		writes: factory.NewCounterVec(counter("writes_total", "Writes of replicated keys, by outcome: "+
			"committed, doomed (the store would refuse it), refused, in_doubt, split or unlogged. A multi counts once."), []string{"outcome"}),
		misses: factory.NewCounterVec(counter("misses_total", "Reads of missing keys that syncOnMiss took up, by outcome: "+
			"found, confirmed (no source has it), late or unchecked (it was off)."), []string{"outcome"}),
		Bounces: factory.NewCounter(counter("bounces_total", "Requests answered with ConnectionLoss, so that the broker sends them again.")),
		Injected: factory.NewCounter(counter("injected_events_total",
			"Watch events sent for changes that a broker missed while it reconnected.")),
		Renewals: factory.NewCounter(counter("renewed_sessions_total", "Expired sessions of brokers that were replaced by fresh ones.")),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "geosync_gateway_write_duration_seconds",
			Help:    "Time that a write spent between the gateway and its outcome.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
		}),
	}
	for _, label := range outcomeLabels {
		m.writes.WithLabelValues(label) // so that rate() sees the first refusal
	}
	for _, label := range []string{missFound, missConfirmed, missLate, missUnchecked} {
		m.misses.WithLabelValues(label)
	}
	return m
}

// Count notes how a write has ended.
func (m Metrics) Count(outcome store.Outcome) { m.writes.WithLabelValues(outcomeLabels[outcome]).Inc() }
