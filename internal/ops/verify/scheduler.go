package verify

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	// firstRound lets a new term's links connect, and its own scan go first.
	firstRound    = 3 * time.Second
	roundInterval = 5 * time.Minute
	// retryInterval follows a round that proved too little, and doubles.
	retryInterval = 10 * time.Second
	// recheck is how soon a reload, or the end of a catch-up, brings a round forward.
	recheck = time.Second
)

// Scheduler has a leader verify and repair the links into its cluster.
type Scheduler struct {
	Local  *Local
	Dial   func(context.Context, configs.Cluster) (Site, error)
	Logger *slog.Logger

	mu    sync.Mutex
	links map[string]lastResult // by source
}

type lastResult struct {
	differences []Difference
	proved      time.Time
}

// Lead works for one term of its sidecar, which ends with ctx.
func (s *Scheduler) Lead(ctx context.Context) {
	defer s.forget()
	cfg := s.Local.Config()
	due := time.Now().Add(firstRound)
	retry := retryInterval
	for wait.Beat(ctx, recheck, nil) {
		before := cfg
		cfg = s.Local.Config()
		switch {
		case cfg != before && cfg.Fingerprint() != before.Fingerprint():
			due = time.Now().Add(firstRound)
			retry = retryInterval
		case time.Now().Before(due):
		case time.Since(due) < roundInterval && slices.ContainsFunc(s.Local.Replica.Status().Links, isBusy):
		case s.round(ctx, cfg):
			due = time.Now().Add(roundInterval)
			retry = retryInterval
		default:
			due = time.Now().Add(retry)
			retry = min(2*retry, roundInterval)
		}
	}
}

// isBusy puts rounds off in the first minutes of a catch-up, which they would only slow down.
func isBusy(l status.Link) bool {
	return l.State == status.CatchingUp && l.LagSeconds < roundInterval.Seconds()
}

// round reports whether it proved every link.
func (s *Scheduler) round(ctx context.Context, cfg *configs.Config) bool {
	own := s.Local.Cluster
	began := time.Now()
	v := Verifier{Graph: cfg.Links, Open: func(ctx context.Context, name string) (Site, error) {
		if name == own {
			return s.Local, nil
		}
		peer, _ := cfg.Cluster(name)
		return s.Dial(ctx, peer)
	}}
	links := cfg.Links.Into(own)
	report := v.Verify(ctx, links)
	// A sidecar has no rights on its peers, whose own leaders mend them.
	if plan := slices.DeleteFunc(Plan(report), func(r Repair) bool { return r.Cluster != own }); len(plan) > 0 {
		s.Logger.Warn("repairing what a verification found", "rescan", plan[0].Rescan, "reread", plan[0].Reread)
		report = v.Repair(ctx, links, plan)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := map[string]lastResult{}
	all := true
	for _, link := range report.Links {
		last := lastResult{link.Differences, s.links[link.From].proved}
		if link.Error == "" && len(link.Differences)+link.InFlight == 0 {
			last.proved = began
		} else {
			all = false
			if link.Error != "" && ctx.Err() == nil {
				s.Logger.Info("cannot verify a link", "link", link.From+":"+own, "reason", link.Error)
			}
		}
		found[link.From] = last
	}
	s.links = found
	return all
}

func (s *Scheduler) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = nil
}

// each visits the last findings of the links that are still configured.
func (s *Scheduler) each(visit func(cluster.Link, lastResult)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, link := range s.Local.Config().Links.Into(s.Local.Cluster) {
		if last, ok := s.links[link.From]; ok {
			visit(link, last)
		}
	}
}

// Warn adds what stays different to a status.
func (s *Scheduler) Warn(sidecar *status.Sidecar) {
	s.each(func(link cluster.Link, last lastResult) {
		if len(last.differences) == 0 {
			return
		}
		first := last.differences[0]
		more := ""
		if len(last.differences) > 1 {
			more = fmt.Sprintf(" and %d more", len(last.differences)-1)
		}
		sidecar.Warnings = append(sidecar.Warnings, fmt.Sprintf("link %s differs in %s (%s)%s; see `geosync verify`",
			link, first.Key, first.Cause, more))
	})
}

var (
	provedMetric = prometheus.NewDesc("geosync_link_last_verified_timestamp_seconds",
		"When the link's two stores were last proved equal, in Unix time. Absent before this leader's first proof.", []string{"from", "to"}, nil)
	differencesMetric = prometheus.NewDesc("geosync_link_differences",
		"Keys that stayed different in the link's last verification.", []string{"from", "to"}, nil)
)

// Describe is part of prometheus.Collector.
func (s *Scheduler) Describe(out chan<- *prometheus.Desc) {
	out <- provedMetric
	out <- differencesMetric
}

// Collect is part of prometheus.Collector.
func (s *Scheduler) Collect(out chan<- prometheus.Metric) {
	s.each(func(link cluster.Link, last lastResult) {
		out <- prometheus.MustNewConstMetric(differencesMetric, prometheus.GaugeValue, float64(len(last.differences)), link.From, link.To)
		if !last.proved.IsZero() {
			out <- prometheus.MustNewConstMetric(provedMetric, prometheus.GaugeValue,
				float64(last.proved.UnixMilli())/1000, link.From, link.To)
		}
	})
}
