package failover

import (
	"context"
	"errors"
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
	// backlogTimeout outlasts the 30 s for which Pulsar 3.0 stalls a topic's load that meets an unload.
	backlogTimeout = 45 * time.Second
	backlogTries   = 4
	backlogPause   = 500 * time.Millisecond
)

// left is the backlogs that a group's clients have left on this cluster.
type left struct {
	backlogs []status.Backlog
	// final is the time of the decision since which only those can be left.
	final time.Time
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
			all = append(all, slices.DeleteFunc(topics, admin.Topic.IsSystem)...)
			err = errors.Join(err, unlisted)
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
