package report

import (
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/internal/status"
)

// judgeFailover shows each group as its best informed sidecar has it.
func (r *Report) judgeFailover() {
	type view struct {
		sidecar string
		status.Failover
	}
	views, standings := map[string][]view{}, map[string][]status.Standing{}
	for _, c := range r.Clusters {
		for _, answer := range c.Sidecars {
			if answer.Status == nil {
				continue
			}
			for _, f := range answer.Status.Failover {
				views[f.Group] = append(views[f.Group], view{c.Name + ": the sidecar at " + answer.API, f})
				if answer.API == c.Leader {
					standings[f.Group] = append(standings[f.Group], f.Clusters...)
				}
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(views)) {
		best := slices.MaxFunc(views[group], func(a, b view) int { return informed(a.Failover).Compare(informed(b.Failover)) }).Failover
		best.Clusters = standings[group]
		r.Failover = append(r.Failover, best)
		for _, s := range best.Clusters {
			r.judgeStanding(group, s)
		}
		for _, v := range views[group] {
			if v.Error != "" {
				r.warnf("%s gives clients no answer: %s", v.sidecar, v.Error)
			} else if v.Cluster != best.Cluster {
				r.warnf("%s sends group %s to %s, though the newest decision is for %s", v.sidecar, group, v.Cluster, best.Cluster)
			}
		}
		for _, lost := range best.Overruled {
			r.warnf("group %s: the decision for %s of %s lost to one made apart from it, so messages may lie there too; `geosync failover to %s` clears this",
				group, lost.Cluster, lost.Time.Format(time.RFC3339), best.Cluster)
		}
		for _, cluster := range slices.Sorted(maps.Keys(best.Down)) {
			r.warnf("group %s: %s is voted down by %s", group, cluster, strings.Join(best.Down[cluster], ", "))
		}
	}
}

func (r *Report) judgeStanding(group string, s status.Standing) {
	if len(s.Blockers) > 0 {
		r.warnf("group %s: %s is not ready: %s; see `geosync failover check %[2]s --group %[1]s`", group, s.Cluster, s.Blockers[0].Problem)
	}
	listed := int64(0)
	for _, b := range s.Backlogs {
		listed += b.Entries
		r.warnf("group %s has left: %s", group, b)
	}
	if s.Unread > listed {
		r.warnf("group %s has left %d more unread entries on %s", group, s.Unread-listed, s.Cluster)
	}
}

// informed ranks no answer below the default, and that below every decision.
func informed(f status.Failover) time.Time {
	switch {
	case f.Cluster == "":
		return time.Time{}
	case f.Decision == nil:
		return time.UnixMilli(0)
	default:
		return f.Decision.Time
	}
}
