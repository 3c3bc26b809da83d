package sidecar

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
)

// denials are the clusters that this sidecar may not probe. It has no vote on
// those, which would otherwise come to light only in an outage.
type denials struct{ byCluster sync.Map }

type denial struct {
	err error
	at  time.Time
}

// denialLife ends the warning once a reload has stopped the probes.
const denialLife = 2 * time.Minute

func (d *denials) note(cluster string, err error) {
	if errors.Is(err, auth.ErrDenied) {
		d.byCluster.Store(cluster, denial{err, time.Now()})
	} else if err == nil {
		d.byCluster.Delete(cluster)
	}
}

func (d *denials) warn(report *status.Sidecar) {
	var warnings []string
	for cluster, value := range d.byCluster.Range {
		if last := value.(denial); time.Since(last.at) < denialLife {
			warnings = append(warnings, fmt.Sprintf("%s %s: %v", status.CannotProbe, cluster, last.err))
		}
	}
	slices.Sort(warnings)
	report.Warnings = append(report.Warnings, warnings...)
}
