package synchronizer

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"geosync/synchronizer/core"
)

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
