package failover

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	standingInterval = 5 * time.Second
	// standingRest keeps the looks at a large group to a small share of the time.
	standingRest, troubledRest = 30, 4
	// leavingTime is how long after a decision its clients may still add to a backlog here.
	leavingTime    = 2 * time.Minute
	backlogTimeout = 25 * time.Second
)

var backlogsRoute = api.Route[inspection, []status.Backlog]{
	Path: "/v1/failover/backlogs", Leader: true, Reads: true, Does: "Gives the backlogs of a group's subscriptions on this cluster, whose topics it loads.",
}

const (
	backlogTries = 4
	backlogPause = 500 * time.Millisecond
)

// left is the backlogs that a group's clients have left on this cluster.
type left struct {
	backlogs []status.Backlog
	// final is the time of the decision since which only those can be left.
	final time.Time
}

// Lead watches this cluster's readiness for one term of its sidecar, which ends with ctx.
func (n *Node) Lead(ctx context.Context) {
	defer n.setStandings(nil)
	lefts := map[string]left{}
	for ctx.Err() == nil {
		began, places, standings := time.Now(), n.places(), map[string]status.Standing{}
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
	r, state := Readiness{Cluster: n.Cluster, Blockers: []status.Finding{}}, n.state(group.Name)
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

// measureLeft loads every topic with a subscription only until the clients have left. A failure hides no backlog.
func (n *Node) measureLeft(ctx context.Context, stock inventory, decided time.Time, before left) (now left) {
	var topics []admin.Topic
	var err error
	if before.final.Equal(decided) {
		for _, b := range before.backlogs {
			topics = append(topics, admin.ParseTopic(b.Topic))
		}
	} else {
		topics, err = n.servedTopics(ctx, stock.Namespaces)
	}
	if time.Since(decided) > leavingTime {
		now.final = decided
	}
	if err == nil {
		now.backlogs, err = n.backlogsOf(ctx, slices.Compact(topics))
	}
	if err != nil && len(now.backlogs) <= len(before.backlogs) {
		return before
	} else if err != nil {
		now.final = time.Time{}
	}
	return now
}

func (n *Node) servedTopics(ctx context.Context, namespaces []namespace) (all []admin.Topic, err error) {
	for _, ns := range namespaces {
		if serves(n.Cluster, ns.Replication, ns.Allowed) && !ns.Migrated {
			topics, unlisted := n.Broker.PersistentTopics(ctx, ns.Name)
			all, err = append(all, slices.DeleteFunc(topics, admin.Topic.IsSystem)...), errors.Join(err, unlisted)
		}
	}
	return all, err
}

func (n *Node) backlogsOf(ctx context.Context, topics []admin.Topic) ([]status.Backlog, error) {
	found := make([][]status.Backlog, len(topics))
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
	for i, topic := range topics {
		questions.Go(func() (err error) {
			// Before Pulsar 4.2, a cluster that the clients leave unloads their namespaces just then.
			for range backlogTries {
				found[i], err = n.Broker.Backlogs(ctx, topic)
				if err == nil || !wait.Sleep(ctx, backlogPause) {
					break
				}
			}
			return err
		})
	}
	err := questions.Wait()
	return append([]status.Backlog{}, slices.Concat(found...)...), err
}

func (n *Node) backlogs(ctx context.Context, q inspection) ([]status.Backlog, error) {
	group, err := n.ownGroup(q.Group)
	if err != nil {
		return nil, err
	}
	docs, err := readGroup(ctx, n.Maker.Store, group, n.Config().OptIn)
	if err != nil {
		return nil, err
	}
	stock, err := n.takeStock(ctx, group, docs)
	if err != nil {
		return nil, err
	}
	topics, err := n.servedTopics(ctx, stock.Namespaces)
	if err != nil {
		return nil, err
	}
	return n.backlogsOf(ctx, topics)
}

// noteBacklogs asks the cluster that the clients leave, if it lives.
func (m *Moved) noteBacklogs(ctx context.Context, client *api.Client, cfg *configs.Config, move Move) {
	from, known := cfg.Cluster(m.From)
	if !known || m.From == m.To || slices.Contains(move.Dead, m.From) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	// One with no leader has no broker either, for all that is worth waiting for.
	leader, err := client.Leader(ctx, from)
	if err == nil && !leader.Status.Ready {
		err = errors.New(leader.Status.Reason)
	}
	var backlogs []status.Backlog
	if err == nil {
		backlogs, err = api.Call(ctx, client, leader.API, backlogsRoute, inspection{Group: move.Group})
	}
	if err != nil {
		m.Uncounted = map[string]string{m.From: err.Error()}
	}
	m.Backlogs = append(m.Backlogs, backlogs...)
}
