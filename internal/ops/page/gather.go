package page

import (
	"context"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/internal/status/report"
)

// Longer lists are left to the commands. Each hold costs questions to a broker.
const (
	maxFetchedHolds     = 100
	maxFetchedConflicts = 2000
)

var (
	// Patience outlasts the timeout, so that a sidecar that has begun to hang never shows as well.
	statusPace = pace{
		timeout: 2 * time.Second, fresh: time.Second, usable: time.Minute, patience: 2500 * time.Millisecond, haste: 250 * time.Millisecond,
	}
	listPace = pace{
		timeout: 30 * time.Second, fresh: 15 * time.Second, usable: time.Minute, patience: time.Second, haste: 250 * time.Millisecond,
	}
)

// facts is all that one view of the page is made from.
type facts struct {
	report.Report
	holds     []list[holds.Hold] // each in the order of the clusters
	conflicts []list[holds.Conflict]
	outside   *configs.Config // as a browser reaches the sidecars
}

// list is one cluster's holds or conflicts.
type list[T any] struct {
	keys    int // by the cluster's status
	tooMany bool
	items   []T
	err     error
}

func (p *Page) gather(ctx context.Context, mayRead bool, token string) facts {
	cfg := p.options.Config()
	var calls sync.WaitGroup
	clusters := make([]report.Cluster, len(cfg.Clusters))
	for i, c := range cfg.Clusters {
		clusters[i] = report.Cluster{Name: c.Name, Sidecars: make([]report.Answer, len(c.APIs))}
		for replica, api := range c.APIs {
			calls.Go(func() { clusters[i].Sidecars[replica] = p.answer(ctx, api, mayRead || !cfg.NamesCallers(), token) })
		}
	}
	calls.Wait()

	f := facts{report.Judge(clusters, cfg.Links), make([]list[holds.Hold], len(clusters)), make([]list[holds.Conflict], len(clusters)), cfg.From("")}
	for i, c := range f.Clusters {
		api, s := informant(c)
		if s == nil {
			continue
		}
		if c.Name == p.options.Cluster {
			api = p.options.API // a standby has the lists too, and needs no rights to ask itself
		}
		f.holds[i].keys, f.conflicts[i].keys = s.Holds, s.Conflicts
		if mayRead {
			calls.Go(func() { f.holds[i].fetch(ctx, p.holds, p.options.Holds, api, token, maxFetchedHolds) })
			calls.Go(func() { f.conflicts[i].fetch(ctx, p.conflicts, p.options.Conflicts, api, token, maxFetchedConflicts) })
		}
	}
	calls.Wait()
	return f
}

// answer keeps what readers share apart from what strangers do.
func (p *Page) answer(ctx context.Context, api string, withNames bool, token string) report.Answer {
	key := api
	if !withNames {
		key, token = "anonymous "+api, ""
	}
	s, err := p.statuses.get(ctx, key, 0, func(ctx context.Context) (status.Sidecar, error) {
		s, err := p.options.Status(ctx, api, token)
		if !withNames {
			s = s.Anonymous()
		}
		return s, err
	})
	if err != nil {
		return report.Answer{API: api, Error: err.Error()}
	}
	return report.Answer{API: api, Status: &s}
}

func (l *list[T]) fetch(ctx context.Context, from *cache[[]T], call func(context.Context, string, string) ([]T, error), api, token string, most int) {
	l.tooMany = l.keys > most
	if l.keys > 0 && !l.tooMany {
		l.items, l.err = from.get(ctx, api, l.keys, func(ctx context.Context) ([]T, error) { return call(ctx, api, token) })
	}
}

// informant returns a cluster's leader or, with none, the sidecar that has read
// most of its log. The status is nil if none answered.
func informant(c report.Cluster) (api string, best *status.Sidecar) {
	if leader := c.LeaderStatus(); leader != nil {
		return c.Leader, leader
	}
	for _, a := range c.Sidecars {
		if a.Status != nil && (best == nil || a.Status.Log.Sequence > best.Log.Sequence) {
			api, best = a.API, a.Status
		}
	}
	return api, best
}
