package verify

import (
	"context"
	"fmt"
	"slices"

	"geosync/cluster"
)

// repairPatience gives a scan of a large store time to reach the key.
const repairPatience = 3 * patience

// Repair is what one cluster's leader is to do. Both steps go through the log
// and the hold rules, like any other change.
type Repair struct {
	Cluster string   `json:"cluster"`
	Rescan  bool     `json:"rescan"` // its store
	Reread  []string `json:"reread"` // the logs of these sources
}

// Plan returns the repairs that can mend a report's differences.
func Plan(report Report) []Repair {
	repairs := []Repair{}
	on := func(cluster string) *Repair {
		i := slices.IndexFunc(repairs, func(r Repair) bool { return r.Cluster == cluster })
		if i < 0 {
			i = len(repairs)
			repairs = append(repairs, Repair{Cluster: cluster, Reread: []string{}})
		}
		return &repairs[i]
	}
	for _, link := range report.Links {
		skipped, deletes := false, false
		for _, d := range link.Differences {
			skipped = skipped || d.Cause == Skipped
			deletes = deletes || d.deletes
			if d.Cause == Drift {
				on(d.Cluster).Rescan = true
			}
		}
		// A log is read again whole, so one skipped delete rules that out.
		if skipped && !deletes {
			repair := on(link.To)
			repair.Reread = append(repair.Reread, link.From)
		}
	}
	return repairs
}

// Repair carries out a plan, and verifies the links again.
func (v Verifier) Repair(ctx context.Context, links []cluster.Link, plan []Repair) Report {
	var made []Repair
	var warnings []string
	for _, repair := range plan {
		site, err := v.Open(ctx, repair.Cluster)
		if err == nil {
			_, err = site.repair(ctx, repairRequest{Repair: repair})
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("cannot repair cluster %s: %v", repair.Cluster, err))
		} else {
			made = append(made, repair)
		}
	}
	wait := patience
	if len(made) > 0 {
		wait = repairPatience
	}
	report := v.verify(ctx, links, wait)
	report.Repairs = append(report.Repairs, made...)
	report.Warnings = append(report.Warnings, warnings...)
	return report
}
