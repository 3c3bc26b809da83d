package failover

import (
	"context"
	"maps"
	"slices"
	"time"

	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	standingInterval = 5 * time.Second
	// standingRest keeps the looks at a large group to a small share of the time.
	standingRest, troubledRest = 30, 4
	// leavingTime is how long after a decision its clients may still add to a backlog here.
	leavingTime = 2 * time.Minute
)

// Lead watches this cluster's readiness for one term of its sidecar, which ends with ctx.
func (n *Node) Lead(ctx context.Context) {
	defer n.setStandings(nil)
	lefts := map[string]left{}
	for ctx.Err() == nil {
		began := time.Now()
		places := n.places()
		standings := map[string]status.Standing{}
		rest := standingRest
		for _, group := range n.Config().Failover {
			if !slices.Contains(group.Clusters, n.Cluster) {
				continue
			}
			standings[group.Name], lefts[group.Name] = n.stand(ctx, group, lefts[group.Name])
			if s := standings[group.Name]; !s.Ready || s.Unread > 0 {
				rest = troubledRest
			}
		}
		n.setStandings(standings)
		pause, cancel := context.WithTimeout(ctx, min(max(standingInterval, time.Duration(rest)*time.Since(began)), leavingTime/2))
		for pause.Err() == nil && maps.Equal(places, n.places()) {
			wait.Beat(pause, time.Second, nil)
		}
		cancel()
	}
}

// places returns the cluster of each group.
func (n *Node) places() map[string]string {
	places := map[string]string{}
	for _, group := range n.Config().Failover {
		places[group.Name] = n.state(group.Name).Cluster
	}
	return places
}

func (n *Node) setStandings(standings map[string]status.Standing) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.standings = standings
}

// stand is a check that asks no peer, and makes no probe.
func (n *Node) stand(ctx context.Context, group configs.Group, before left) (status.Standing, left) {
	r := Readiness{Cluster: n.Cluster, Blockers: []status.Finding{}}
	state := n.state(group.Name)
	docs, err := readGroup(ctx, n.Maker.Store, group, n.Config().OptIn)
	var stock inventory
	if err == nil {
		stock, err = n.takeStock(ctx, group, docs)
	}
	if err != nil {
		r.block("sidecar", "run `geosync doctor`", "%s cannot be inspected: %v", n.Cluster, err)
	} else {
		stock.Bookies, _ = n.WritableBookies(ctx) // 0 is unknown
		r.judge(n.Config(), group, n.Replica.Status(), stock, nil)
	}
	now := before
	if state.Cluster == n.Cluster {
		// Its clients need nothing from the others.
		r.Blockers = slices.DeleteFunc(r.Blockers, func(b status.Finding) bool { return b.Check == "lag" })
		now = left{}
	} else if state.Decision != nil && err == nil {
		now = n.measureLeft(ctx, stock, state.Decision.Time, before)
	}
	s := status.Standing{Cluster: n.Cluster, Ready: len(r.Blockers) == 0, Blockers: r.Blockers[:min(len(r.Blockers), status.MaxProblems)]}
	s.Backlogs = append([]status.Backlog{}, now.backlogs[:min(len(now.backlogs), status.MaxBacklogs)]...)
	for _, b := range now.backlogs {
		s.Unread += b.Entries
	}
	return s, now
}
