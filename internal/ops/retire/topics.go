package retire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/policyfeed"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
)

const (
	parallelNamespaces = 4
	// How long a broker has to drop a backlog before its topic is unloaded, and after.
	graceTime = 5 * time.Second
	dropTime  = 20 * time.Second
	dropPause = 200 * time.Millisecond
)

// clearTopics takes the cluster out of the topics' own lists, and has the brokers drop what they keep for it.
func (svc Service) clearTopics(ctx context.Context, r Request, namespaces []string, stillListed bool) ([]change.Change, error) {
	client := &policyfeed.SharedClient{Connect: sync.OnceValues(svc.Connect)} // one failure stands for all namespaces
	defer client.Close()
	changes := make([][]change.Change, len(namespaces))
	var group errgroup.Group
	group.SetLimit(parallelNamespaces)
	for i, namespace := range namespaces {
		group.Go(func() error {
			ofLists, err := svc.clearLists(ctx, r, policyfeed.Options{Namespace: namespace, Broker: svc.Broker, Client: client, Changed: func(string) {}})
			if err != nil {
				return err
			}
			// While a list may still name the cluster, an unload would disconnect clients for nothing.
			mayUnload := !stillListed && !slices.ContainsFunc(ofLists, change.Change.IsSkipped)
			ofBacklogs, err := svc.clearBacklogs(ctx, r, namespace, mayUnload)
			changes[i] = append(ofLists, ofBacklogs...)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(changes...), err
}

func (svc Service) clearLists(ctx context.Context, r Request, options policyfeed.Options) (changes []change.Change, err error) {
	feed := policyfeed.New(ctx, options)
	defer feed.Close()
	if err := feed.Sync(ctx); err != nil {
		return nil, err
	}
	for _, list := range feed.Naming(r.Gone) {
		key, _ := keyname.Mirrored(policy.OwnPolicies, options.Namespace, list.Topic, list.Scope)
		c := change.Change{Key: keyname.Of(key.Path), Path: key.Path, Action: change.Update, Fields: []document.Difference{
			{Field: document.Field(document.Unit("replicationClusters", r.Gone)), Before: document.Member},
		}}
		others := slices.DeleteFunc(list.Clusters, func(name string) bool { return name == r.Gone })
		var failure error
		if len(others) == 0 {
			failure = fmt.Errorf("%w; use `pulsar-admin topics remove-replication-clusters`", policy.ErrNoOtherCluster)
		} else if !r.DryRun {
			failure = svc.Broker.SetTopicClusters(ctx, admin.PersistentTopic(options.Namespace, list.Topic), list.Scope, others)
		}
		if failure != nil {
			c.Action, c.Note = change.Skip, failure.Error()
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (svc Service) clearBacklogs(ctx context.Context, r Request, namespace string, mayUnload bool) ([]change.Change, error) {
	topics, err := svc.Broker.PersistentTopics(ctx, namespace)
	if err != nil {
		return nil, err
	}
	c := change.Change{Key: namespace, Path: keyname.Path(namespace), Action: change.Update, Fields: []document.Difference{}}
	count := 0
	for _, topic := range topics {
		keeps, err := svc.Broker.KeepsBacklogFor(ctx, topic, r.Gone)
		if err != nil {
			return nil, err
		}
		if !keeps {
			continue
		}
		count++
		if r.DryRun {
			continue
		}
		if err := svc.dropBacklog(ctx, topic, r.Gone, mayUnload); err != nil {
			c.Action, c.Note = change.Skip, fmt.Sprintf("%s: %v", topic, err)
			return []change.Change{c}, nil
		}
	}
	if count == 0 {
		return nil, nil
	}
	c.Note = fmt.Sprintf("the backlog for %s goes, in %s", r.Gone, display.Count(count, "topic"))
	return []change.Change{c}, nil
}

// dropBacklog unloads a topic that keeps it. A broker can leave a cursor behind when it stops a replicator.
func (svc Service) dropBacklog(ctx context.Context, topic admin.Topic, gone string, mayUnload bool) error {
	if err := svc.awaitDrop(ctx, topic, gone, graceTime); err == nil || !mayUnload {
		return err
	}
	unloadErr := svc.Broker.Unload(ctx, topic)
	if err := svc.awaitDrop(ctx, topic, gone, dropTime); err != nil {
		return errors.Join(err, unloadErr)
	}
	return nil
}

// awaitDrop loads the topic, since only then does a broker compare its cursors with its lists.
func (svc Service) awaitDrop(ctx context.Context, topic admin.Topic, gone string, patience time.Duration) error {
	return wait.Retry(ctx, patience, dropPause, func(ctx context.Context) error {
		unloaded := svc.Broker.Load(ctx, topic)
		keeps, err := svc.Broker.KeepsBacklogFor(ctx, topic, gone)
		if keeps {
			return errors.Join(fmt.Errorf("it still replicates to %s; see `pulsar-admin topics get-replication-clusters`", gone), unloaded)
		}
		return err
	})
}
