package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/policy/canary"
)

// statusTimeout is how long a dead sidecar may delay a drill.
const statusTimeout = 5 * time.Second

func (r *run) check(ctx context.Context) (err error) {
	r.plan, err = newPlan(r.Config, canary.New(r.began), r.From, r.To)
	if err != nil {
		return err
	}
	r.report.Route = r.route
	r.report.TwoWay = len(r.back) > 0
	now := r.statuses(ctx, r.Config.Names())
	if err := r.obstacles(now); err != nil {
		return err
	}
	// The sidecars end the canary by their clocks, not by this one.
	r.expires = r.began.Add(r.Lifetime)
	r.name = canary.New(leaderOf(now, r.From).Time.Add(time.Until(r.expires)))
	r.note("%s and %s have leaders, and changes flow along %s.", r.From, r.To, r.route)
	if len(r.back) == 0 {
		r.note("No link carries the canary back, so what %s changes stays there.", r.To)
	}
	if holds := leaderOf(now, r.To).Holds; holds > 0 {
		r.warn("%s holds back %s of its peers, which the recovery point does not count; see `geosync holds --cluster %[1]s`",
			r.To, display.Count(holds, "change"))
	}
	for _, c := range now.Clusters {
		s := c.LeaderStatus()
		onAWay := slices.ContainsFunc(ways(r.Config.Links, r.From, r.To), func(l cluster.Link) bool { return l.To == c.Name })
		if s != nil && onAWay && len(s.Problems) > 0 {
			r.warn("%s has keys that it cannot apply, which the recovery point does not count, such as %s: %s; see `geosync status`",
				c.Name, s.Problems[0].Key, s.Problems[0].Reason)
		}
		if s != nil && s.Config != r.report.Config {
			r.warn("%s runs with other links or rules than this file has", c.Name)
		}
	}
	return nil
}

func (r *run) statuses(ctx context.Context, names []string) report.Report {
	ctx, cancel := context.WithTimeout(ctx, min(r.Patience, statusTimeout))
	defer cancel()
	var clusters []configs.Cluster
	for _, name := range names {
		clusters = append(clusters, r.cluster(name))
	}
	return report.Judge(r.Client.Statuses(ctx, clusters...), r.Config.Links)
}

func leaderOf(now report.Report, cluster string) *status.Sidecar {
	for _, c := range now.Clusters {
		if c.Name == cluster {
			return c.LeaderStatus()
		}
	}
	return nil
}

func linkOf(links []status.Link, from, to string) status.Link {
	if at := slices.IndexFunc(links, func(l status.Link) bool { return l.From == from && l.To == to }); at >= 0 {
		return links[at]
	}
	return status.Link{From: from, To: to, State: "unknown to the sidecars of " + status.LinkState(to)}
}

// obstacles names what stops changes on their way there and back.
func (p plan) obstacles(now report.Report) error {
	var found []string
	for _, c := range now.Clusters {
		if !slices.Contains(p.route, c.Name) && !slices.Contains(p.back, c.Name) || c.LeaderStatus() != nil {
			continue
		}
		if at := slices.IndexFunc(c.Sidecars, func(a report.Answer) bool { return a.Status != nil }); at >= 0 {
			found = append(found, fmt.Sprintf("cluster %s has no leader: %s",
				c.Name, cmp.Or(c.Sidecars[at].Status.Reason, "its leader does not answer")))
		} else {
			found = append(found, fmt.Sprintf("cluster %s is unreachable: %s: %s", c.Name, c.Sidecars[0].API, c.Sidecars[0].Error))
		}
	}
	for _, route := range [][]string{p.route, p.back} {
		for i := 1; i < len(route); i++ {
			target := leaderOf(now, route[i])
			if target == nil {
				continue
			}
			if !target.Ready {
				found = append(found, fmt.Sprintf("cluster %s takes no writes: %s", route[i], target.Reason))
			}
			if link := linkOf(target.Links, route[i-1], route[i]); !link.Flowing() {
				found = append(found, strings.TrimSuffix(fmt.Sprintf("the link %s:%s is %s: %s",
					link.From, link.To, link.State, link.Error), ": "))
			}
		}
	}
	if len(found) > 0 {
		return errors.New(strings.Join(found, "; "))
	}
	return nil
}

// explain adds to a wait's error what the sidecars say is wrong now.
func (r *run) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if cause := r.obstacles(r.statuses(ctx, r.reach)); cause != nil {
		return fmt.Errorf("%w; %w", err, cause)
	}
	return err
}

// checkGroups comes last, so that a drill still measures its times. A canary that fails over proves nothing of applications.
func (r *run) checkGroups(ctx context.Context) error {
	var unready []string
	for _, g := range r.Config.Failover {
		if !slices.Contains(g.Clusters, r.From) || !slices.Contains(g.Clusters, r.To) {
			continue
		}
		readiness, err := failover.Check(ctx, r.Client, r.Config, g, r.To)
		if err != nil {
			return err
		}
		if readiness.Ready {
			r.note("%s can serve group %s.", r.To, g.Name)
			continue
		}
		for _, b := range readiness.Blockers {
			r.note("Group %s: %s.", g.Name, b.Problem)
		}
		unready = append(unready, fmt.Sprintf("%s is not ready for group %s: %s; see `geosync failover check %[1]s --group %[2]s`",
			r.To, g.Name, display.Count(len(readiness.Blockers), "blocker")))
	}
	if len(unready) > 0 {
		return errors.New(strings.Join(unready, "; "))
	}
	if len(r.step.Evidence) == 0 {
		r.note("No group has both %s and %s.", r.From, r.To)
	}
	return nil
}
