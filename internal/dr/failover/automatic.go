package failover

import (
	"context"
	"errors"
	"time"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/probe"
	"geosync/internal/wait"
)

// watch is the probing of one cluster for one group.
type watch struct {
	group, cluster string
	probe          configs.Probe
}

func (n *Node) automaticGroups() (names []string) {
	cfg := n.Config()
	for _, group := range cfg.Failover {
		if group.Automatic && len(cfg.Clusters) >= configs.MinVoters {
			names = append(names, group.Name)
		}
	}
	return names
}

func (n *Node) watches() (watches []watch) {
	for _, name := range n.automaticGroups() {
		group, _ := n.Config().Group(name)
		for _, cluster := range group.Clusters {
			watches = append(watches, watch{name, cluster, group.Probe})
		}
	}
	return watches
}

func (n *Node) watch(ctx context.Context, w watch) {
	var samples window
	var last vote
	wait.Every(ctx, w.probe.Interval, func() {
		err := n.probeOnce(ctx, w)
		now := time.Now()
		samples = append(samples.since(now.Add(-w.probe.Window)), sample{now, err != nil})
		if errors.Is(err, probe.ErrRefused) {
			samples = nil // the broker lives, and nothing more is known
		}
		if next := samples.vote(w.probe, now); next != last && ctx.Err() == nil {
			n.Logger.Info("changed its vote", "group", w.group, "on", w.cluster, "vote", next, "error", err)
			last = next
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.windows[w] = samples
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.windows, w)
}

func (n *Node) probeOnce(ctx context.Context, w watch) error {
	ctx, cancel := context.WithTimeout(ctx, w.probe.Timeout)
	defer cancel()
	cluster, _ := n.Config().Cluster(w.cluster)
	err := n.RoundTrip(ctx, cluster, admin.ProbeTopic().String())
	if errors.Is(err, probe.ErrRefused) && w.cluster == n.Cluster {
		err = errors.Join(err, n.Broker.CreateProbeTopic(ctx))
	}
	return err
}

// moveByVote moves a group here when the votes say so. Only the target acts, since it alone is known to live.
func (n *Node) moveByVote(ctx context.Context, name string) {
	var timer proposalTimer
	often(ctx, func() { n.consider(ctx, name, &timer) })
}

func (n *Node) consider(ctx context.Context, name string, timer *proposalTimer) {
	key, _ := Key(name)
	cfg := n.Config()
	voters := n.voters()
	group, _ := cfg.Group(name)
	n.mu.Lock()
	active, err := n.known.active(cfg, name)
	current := n.known.groups[name].current(key)
	decided := n.known.decided[name]
	n.mu.Unlock()
	votes := countVotes(cfg, name, voters)
	p := proposal{}
	if err == nil {
		p = votes.proposal(group, active.Cluster, current)
	}
	if !timer.due(group, p, decided, time.Now()) || p.to != n.Cluster || !voters[0].Leads {
		return
	}
	if _, err := n.move(ctx, order{Group: group, Reason: votes.reason(p), failback: p.failback}, &current); err != nil {
		n.Logger.Error("the automatic failover failed, and will be tried again", "group", name, "error", err)
		n.mu.Lock()
		n.declined[name] = time.Now().Add(2*p.wait(group) + probeTimeout) // time for the next cluster to try
		n.mu.Unlock()
	}
	*timer = proposalTimer{}
}
