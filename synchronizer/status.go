package synchronizer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/internal/status"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/core"
)

// Status describes this sidecar's part in replication. It waits on no I/O.
func (s *Synchronizer) Status() status.Sidecar {
	report := status.Sidecar{Cluster: s.options.Cluster, Role: status.Starting, Time: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.core.Report()
	report.Log = status.Log{ID: own.Log, Sequence: own.Sequence, Keys: own.Keys}
	report.Holds, report.Conflicts = own.Holds, own.Conflicts
	report.Split = s.switches.Split
	for _, path := range slices.Sorted(maps.Keys(own.Problems)) {
		report.Problems = append(report.Problems, status.Problem{Key: path, Reason: own.Problems[path]})
	}
	if lead := report.Time.Round(0).Sub(s.core.Clock(report.Time).Round(0)); lead > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf("its clock is %v ahead of its broker's, so it dates writes by the broker's", lead.Round(time.Minute)))
	}
	tailErr := own.Unreadable
	switch t := s.term; {
	case t != nil && t.served:
		report.Role = status.Leader
		report.Leader = s.options.API
		report.Ready = tailErr == nil
		if tailErr != nil {
			report.Reason = "cannot read the log: " + tailErr.Error()
		}
		report.Links = t.linkStatus()
		if own.Holds > status.ManyHolds {
			report.Warnings = append(report.Warnings, manyHolds(s.options.Cluster, own))
		}
	case s.switches.Bypass:
		report.Bypass = true
		report.Ready = true
		report.Reason = breakglass.ErrBypassed.Error()
	case t == nil && s.leader.Term != "":
		report.Role = status.Standby
		report.Leader = s.leader.API
		report.Ready = s.leader.ready
		report.Reason = s.leader.reason
		if tailErr != nil {
			report.Warnings = append(report.Warnings, "this standby cannot read the log: "+tailErr.Error())
		}
	case s.trouble != nil:
		report.Reason = s.trouble.Error()
	case t != nil:
		report.Reason = "elected, and reading the log"
	default:
		report.Reason = cmp.Or(s.leader.reason, "waiting to be elected")
	}
	return report
}

func manyHolds(cluster string, own core.Report) string {
	var causes []string
	for _, reason := range slices.Sorted(maps.Keys(own.HeldFor)) {
		if count := own.HeldFor[reason]; count > 0 {
			causes = append(causes, fmt.Sprintf("%d for %s", count, reason))
		}
	}
	return fmt.Sprintf("it holds back %d changes (%s); see `geosync holds --cluster %s`", own.Holds, strings.Join(causes, ", "), cluster)
}
