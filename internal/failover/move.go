package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/admin"
	"geosync/internal/canary"
	"geosync/internal/change"
	"geosync/internal/config"
	"geosync/internal/status"
	"geosync/policy"
)

const (
	probeTimeout   = 20 * time.Second
	writeTimeout   = 15 * time.Second
	learnTimeout   = 3 * time.Second
	parallelWrites = 32
	// writeAttempts allows for a document that changes between its read and its write.
	writeAttempts  = 3
	maxReasonBytes = 500
)

// Moved is what a failover did, or would do. The JSON names are a contract with scripts.
type Moved struct {
	Group string `json:"group"`
	// From is empty if the target could not know where the clients were.
	From       string `json:"from"`
	To         string `json:"to"`
	ServiceURL string `json:"serviceUrl"`
	// Decision is nil in a dry run.
	Decision *status.Decision `json:"decision"`
	// Changes are those of cluster lists. One that failed has the action "skip".
	Changes []change.Change `json:"changes"`
	Behind  []Behind        `json:"behind"`
	// Blockers are what the target's store shows to be wrong, and the move does not mend.
	Blockers []Blocker `json:"blockers"`
	// Unconfirmed are the sidecars that were not seen to give the new answer.
	Unconfirmed []Unconfirmed `json:"unconfirmed"`
}

// Unconfirmed is a sidecar that may still send clients elsewhere.
type Unconfirmed struct {
	Cluster string `json:"cluster"`
	API     string `json:"api"`
	Reason  string `json:"reason"`
}

// ownGroup returns a group as this sidecar's file has it. Only a drill brings its own.
func (n *Node) ownGroup(asked config.Group) (config.Group, error) {
	group, ok := n.Config().Group(asked.Name)
	if _, legal := Key(asked.Name); legal && canary.Is(asked.Name) {
		group, ok = asked, true
	}
	switch {
	case !ok:
		return group, fmt.Errorf("the sidecar of %s has no group %q; give it this file, and SIGHUP", n.Cluster, asked.Name)
	case !slices.Contains(group.Clusters, n.Cluster):
		return group, fmt.Errorf("%s is not in group %s, by its sidecar's file", n.Cluster, group.Name)
	default:
		return group, nil
	}
}

// probeSelf produces and consumes on a new topic, as clients that arrive will.
func (n *Node) probeSelf(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	own, _ := n.Config().Cluster(n.Cluster)
	return n.Broker.WithScratchTopic(ctx, func(topic admin.Topic) error { return n.RoundTrip(ctx, own, topic.String()) })
}

// move takes a group's clients. An automatic move names the decision that was
// voted on, and yields to any later one.
func (n *Node) move(ctx context.Context, o order, votedOn *decision) (Moved, error) {
	group, err := n.ownGroup(o.Group)
	if err != nil {
		return Moved{}, err
	}
	if len(o.Reason) > maxReasonBytes && votedOn == nil {
		return Moved{}, fmt.Errorf("the reason is longer than %d bytes", maxReasonBytes)
	}
	if err := n.probeSelf(ctx); err != nil {
		return Moved{}, fmt.Errorf("%s cannot produce and consume, so nobody was moved: %w", n.Cluster, err)
	}
	cfg, report := n.Config(), n.Replica.Status()
	if !report.Ready {
		return Moved{}, fmt.Errorf("%s takes no writes, so nobody was moved: %s", n.Cluster, report.Reason)
	}
	maker, err := n.Maker()
	if err != nil {
		return Moved{}, err
	}
	docs, err := readGroup(ctx, maker.Store, group, cfg.OptIn)
	if err != nil {
		return Moved{}, err
	}
	stock, err := n.takeStock(ctx, maker.Store, docs)
	if err != nil {
		return Moved{}, err
	}
	stock.noteHolds(group.Namespaces, n.Held())
	moved := Moved{
		Group: group.Name, From: n.state(group.Name).Cluster, To: n.Cluster, ServiceURL: cfg.ServiceURL(group, n.Cluster),
		Behind: behind(cfg, report), Blockers: lasting(group, stock), Unconfirmed: []Unconfirmed{},
		Changes: n.admitAll(ctx, maker, docs, o.DryRun),
	}
	if o.DryRun {
		return moved, nil
	}
	d := decision{Version: formatVersion, Cluster: n.Cluster, From: moved.From, Automatic: votedOn != nil, Reason: o.Reason}
	if canary.Is(group.Name) {
		d.ServiceURL = moved.ServiceURL
	}
	if d, err = n.decide(ctx, maker, group.Name, d, votedOn); err != nil {
		return moved, fmt.Errorf("the decision for group %s: %w", group.Name, err)
	}
	moved.Decision = new(d.shown())
	n.Logger.Warn("took a group's clients", "group", group.Name, "from", d.From, "automatic", d.Automatic, "reason", d.Reason,
		"behind", moved.Behind, "blockers", moved.Blockers, "skipped", moved.Skipped())
	return moved, nil
}

// Skipped returns the keys whose cluster lists could not be changed.
func (m Moved) Skipped() (keys []string) {
	for _, c := range m.Changes {
		if c.Action == change.Skip {
			keys = append(keys, c.Key)
		}
	}
	return keys
}

// admitAll goes on after a failure, since one namespace must not keep the others down.
func (n *Node) admitAll(ctx context.Context, maker change.Maker, docs documents, dryRun bool) []change.Change {
	changes := make([]change.Change, 0, len(docs)) // so that appending moves none
	for _, kind := range []policy.Kind{policy.Tenant, policy.Namespace} {
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for _, key := range docs.keys() {
			if key.Kind != kind {
				continue
			}
			after := admit(key, docs[key], n.Cluster)
			if after == nil {
				continue
			}
			described, _ := change.Describe(key, docs[key], after)
			if changes = append(changes, described); dryRun {
				continue
			}
			c := &changes[len(changes)-1]
			writes.Go(func() error {
				err := rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
					if before == nil {
						return nil, errors.New("it was deleted meanwhile")
					}
					if after := admit(key, before, n.Cluster); after != nil {
						return after, nil
					}
					return before, nil
				})
				if err != nil {
					c.Action, c.Note = change.Skip, err.Error()
				}
				return nil
			})
		}
		_ = writes.Wait() // each change holds its own failure
	}
	return changes
}

// rewrite replaces a znode by what edit makes of it. Nil is no znode.
func rewrite(ctx context.Context, maker change.Maker, key policy.Key, edit func(before []byte) ([]byte, error)) (err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for attempt := 0; attempt < writeAttempts && (err == nil || ctx.Err() == nil); attempt++ {
		nodes, unread := maker.Store.Read(ctx, []string{key.Path})
		if unread != nil {
			return errors.Join(err, fmt.Errorf("cannot read the store: %w", unread))
		}
		after, refused := edit(nodes[0].Data)
		if refused != nil || slices.Equal(after, nodes[0].Data) {
			return refused
		}
		if _, err = maker.Make(ctx, key, nodes[0].Data, after); err == nil {
			return nil
		}
	}
	return err
}

// catchUp has the log take in what peers have said, so that the next write
// replaces that and is not reported as a conflict with it.
func (n *Node) catchUp(ctx context.Context, group string) {
	until(ctx, learnTimeout, func(context.Context) bool {
		_, logged := n.syncGroup(group)
		return logged
	})
}

func (n *Node) decide(ctx context.Context, maker change.Maker, group string, d decision, votedOn *decision) (decision, error) {
	n.moving.Lock()
	defer n.moving.Unlock()
	key, _ := Key(group)
	n.catchUp(ctx, group)
	err := rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
		if d.made() && decode(before) == d {
			return before, nil // an attempt in doubt went through
		}
		known, _ := n.syncGroup(group)
		known.Newest = newest(known.Newest, decode(before))
		if votedOn != nil && known.current(key) != *votedOn {
			return nil, errors.New("another was made since the vote")
		}
		d.Time = known.nextTime(time.Now())
		return d.encode(), nil
	})
	if err == nil {
		n.syncGroup(group)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.board.learn(map[string]knowledge{group: {Newest: d}})
	}
	return d, err
}

// forget deletes the decision of a drill's group, and with it the group.
func (n *Node) forget(ctx context.Context, named Named) (none struct{}, err error) {
	key, ok := Key(named.Group)
	if !ok || !canary.Is(named.Group) {
		return none, fmt.Errorf("%q is not a drill's group, so its decision stays", named.Group)
	}
	maker, err := n.Maker()
	if err != nil {
		return none, err
	}
	n.moving.Lock()
	defer n.moving.Unlock()
	n.catchUp(ctx, named.Group)
	err = rewrite(ctx, maker, key, func([]byte) ([]byte, error) { return nil, nil })
	n.syncGroup(named.Group)
	return none, err
}
