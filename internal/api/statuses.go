package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/internal/wait"
)

const (
	// statusTimeout is how long a dead sidecar may delay the choice of another.
	statusTimeout = 5 * time.Second
	settlePause   = 100 * time.Millisecond
)

// Statuses asks all sidecars of these clusters at once, so that dead ones cost
// one timeout between them.
func (c *Client) Statuses(ctx context.Context, clusters ...configs.Cluster) []report.Cluster {
	var calls sync.WaitGroup
	var answered []report.Cluster
	for _, cluster := range clusters {
		answers := make([]report.Answer, len(cluster.APIs))
		answered = append(answered, report.Cluster{Name: cluster.Name, Sidecars: answers})
		for i, url := range cluster.APIs {
			calls.Go(func() {
				if sidecar, err := c.Status(ctx, url); err != nil {
					answers[i] = report.Answer{API: url, Error: err.Error()}
				} else {
					answers[i] = report.Answer{API: url, Status: &sidecar}
				}
			})
		}
	}
	calls.Wait()
	return answered
}

// SettleTime is the most that Settled waits. Oxia's client can take several seconds to return to a sidecar.
const SettleTime = 10 * time.Second

// Settled is Statuses, but gives a new leader half of the time that is left to check its brokers.
func (c *Client) Settled(ctx context.Context, clusters ...configs.Cluster) []report.Cluster {
	patience := SettleTime
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	isChecking := func(a report.Answer) bool { return a.Status != nil && a.Status.Checking }
	settled := make([]report.Cluster, len(clusters))
	var calls sync.WaitGroup
	for i, cluster := range clusters {
		calls.Go(func() {
			for until := time.Now().Add(patience); ; {
				settled[i] = c.Statuses(ctx, cluster)[0]
				if !slices.ContainsFunc(settled[i].Sidecars, isChecking) || time.Now().After(until) || !wait.Sleep(ctx, settlePause) {
					return
				}
			}
		})
	}
	calls.Wait()
	return settled
}

// Sidecars returns those of a cluster that answer, its leader first. It fails
// if none does.
func (c *Client) Sidecars(ctx context.Context, cluster configs.Cluster) ([]report.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(c.Timeout, statusTimeout), statusTimeout))
	defer cancel()
	found := report.Elect(c.Statuses(ctx, cluster)[0])
	var up []report.Answer
	for _, answer := range found.Sidecars {
		if answer.API == found.Leader {
			up = append([]report.Answer{answer}, up...)
		} else if answer.Status != nil {
			up = append(up, answer)
		}
	}
	if len(up) == 0 {
		first := found.Sidecars[0]
		return nil, fmt.Errorf("cluster %s is unreachable: %s: %s", cluster.Name, first.API, first.Error)
	}
	return up, nil
}

// Leader returns the sidecar that leads a cluster.
func (c *Client) Leader(ctx context.Context, cluster configs.Cluster) (report.Answer, error) {
	up, err := c.Sidecars(ctx, cluster)
	if err != nil {
		return report.Answer{}, err
	}
	if s := up[0].Status; s.Role != status.Leader {
		return report.Answer{}, fmt.Errorf("cluster %s has no leader: %s",
			cluster.Name, cmp.Or(s.Reason, "its standby names "+s.Leader+", which does not answer or is not in this file"))
	}
	return up[0], nil
}
