package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/configs"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/topics"
	"geosync/policy"
	"geosync/policy/canary"
)

const (
	probeTimeout   = 20 * time.Second
	takeTimeout    = 80 * time.Second
	learnTimeout   = 3 * time.Second
	parallelWrites = 32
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
	// Blockers are what is known to be wrong on the target, and the move does not mend.
	Blockers []status.Finding `json:"blockers"`
	// Unconfirmed are the sidecars that were not seen to give the new answer.
	Unconfirmed []Unconfirmed `json:"unconfirmed"`
	// Backlogs are what the clients leave unread on the other clusters.
	Backlogs []status.Backlog `json:"backlogs"`
	// Uncounted says, for each of those that did not answer, why not.
	Uncounted map[string]string `json:"uncounted,omitempty"`
}

// Unconfirmed is a sidecar that may still send clients elsewhere.
type Unconfirmed struct {
	Cluster string `json:"cluster"`
	API     string `json:"api"`
	Reason  string `json:"reason"`
}

// ownGroup returns a group as this sidecar's file has it. Only a drill brings its own.
func (n *Node) ownGroup(asked configs.Group) (configs.Group, error) {
	group, ok := n.Config().Group(asked.Name)
	if _, legal := Key(asked.Name); legal && canary.Is(asked.Name) {
		group = asked
		ok = true
	}
	switch {
	case !ok:
		return group, fmt.Errorf("the sidecar of %s has no group %q; give it this file", n.Cluster, asked.Name)
	case !slices.Contains(group.Clusters, n.Cluster):
		return group, fmt.Errorf("%s is not in group %s, by its sidecar's file", n.Cluster, group.Name)
	default:
		return group, nil
	}
}

// probeSelf produces and consumes on a new topic, as clients that arrive will.
func (n *Node) probeSelf(ctx context.Context) error {
	n.probing.Lock()
	defer n.probing.Unlock()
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
	n.askedAbout(group.Name)
	if !until(ctx, voteLifetime+pollInterval, func(context.Context) bool { return n.hasPolled() }) {
		return Moved{}, errors.New("nobody was moved: the sidecar has just started, and has yet to ask its peers")
	}
	if err := n.probeSelf(ctx); err != nil {
		return Moved{}, fmt.Errorf("%s cannot produce and consume, so nobody was moved: %w", n.Cluster, err)
	}
	cfg := n.Config()
	report := n.Replica.Status()
	if !report.Ready {
		return Moved{}, fmt.Errorf("%s takes no writes, so nobody was moved: %s", n.Cluster, report.Reason)
	}
	docs, err := readGroup(ctx, n.Maker.Store, group, cfg.OptIn)
	if err != nil {
		return Moved{}, err
	}
	stock, err := n.takeStock(ctx, group, docs)
	if err != nil {
		return Moved{}, err
	}
	n.noteWholeMigrated(ctx, &stock)
	if len(stock.Namespaces) > 0 && !slices.ContainsFunc(stock.Namespaces, func(ns namespace) bool { return !ns.Migrated }) {
		return Moved{}, fmt.Errorf("nobody was moved: %s has migrated the group's namespaces away, and its brokers would send the clients on", n.Cluster)
	}
	moved := Moved{
		Group: group.Name, From: n.state(group.Name).Cluster, To: n.Cluster, ServiceURL: cfg.ServiceURL(group, n.Cluster),
		Behind: behind(cfg, report), Blockers: lasting(cfg, group, stock), Unconfirmed: []Unconfirmed{}, Backlogs: []status.Backlog{},
	}
	moved.Changes = n.admitAll(ctx, docs, admission(n.Cluster, stock.UnloadsUnlisted), o.DryRun)
	if o.DryRun {
		return moved, nil
	}
	if votedOn != nil {
		if why := moved.unfit(stock, o.failback); why != "" {
			return moved, fmt.Errorf("nobody was moved: %s", why)
		}
	}
	remaining, err := n.makeReady(ctx, group)
	if err != nil {
		return moved, fmt.Errorf("nobody was moved: %w", err)
	}
	// Making a subscription hides that its messages are gone.
	hidden := slices.DeleteFunc(moved.Blockers, func(b status.Finding) bool { return b.Check != "positions" || slices.Contains(remaining, b) })
	moved.Blockers = append(remaining, hidden...)
	d := decision{Version: formatVersion, Cluster: n.Cluster, From: moved.From, Automatic: votedOn != nil, Reason: o.Reason}
	if canary.Is(group.Name) {
		d.ServiceURL = moved.ServiceURL
	}
	d, err = n.decide(ctx, n.Maker, group.Name, d, votedOn)
	if err != nil {
		return moved, fmt.Errorf("the decision for group %s: %w", group.Name, err)
	}
	moved.Decision = new(d.shown())
	n.Logger.Warn("took a group's clients", "group", group.Name, "from", d.From, "automatic", d.Automatic, "reason", d.Reason,
		"behind", moved.Behind, "blockers", moved.Blockers, "skipped", moved.Skipped())
	return moved, nil
}

// makeReady gives the broker all that the clients need, and returns what still stands in their way.
func (n *Node) makeReady(ctx context.Context, group configs.Group) ([]status.Finding, error) {
	docs, err := readGroup(ctx, n.Maker.Store, group, n.Config().OptIn)
	if err != nil {
		return nil, err
	}
	taking, cancel := context.WithTimeout(ctx, takeTimeout)
	defer cancel()
	if err := n.Mirror.Take(taking, docs.namespaces()); err != nil && !errors.Is(err, topics.ErrNoLeader) { // that one is a blocker
		return nil, fmt.Errorf("%s is not ready: %w; it goes on, so run this again", n.Cluster, err)
	}
	stock, err := n.takeStock(ctx, group, docs)
	return lasting(n.Config(), group, stock), err
}

// Skipped returns the keys whose cluster lists could not be changed.
func (m Moved) Skipped() (keys []string) {
	for _, c := range m.Changes {
		if c.IsSkipped() {
			keys = append(keys, c.Key)
		}
	}
	return keys
}

// Servable reports whether nothing is known to keep the target from serving a namespace of the group.
func (m Moved) Servable() bool {
	return len(m.Skipped()) == 0 && !slices.ContainsFunc(m.Blockers, func(b status.Finding) bool { return b.Check != "holds" && b.Check != "new-topics" })
}

// unfit says why votes must not make this move, or "". Clients leave a dead
// cluster for any that serves some of them, and a working one only for one with no fault.
func (m Moved) unfit(target inventory, failback bool) string {
	skipped := m.Skipped()
	servable := slices.ContainsFunc(target.Namespaces, func(ns namespace) bool {
		alone := inventory{Cluster: target.Cluster, Records: target.Records, Namespaces: []namespace{ns}}
		r := Readiness{Cluster: target.Cluster, cfg: &configs.Config{}}
		r.judgeStore(configs.Group{}, alone)
		return len(r.Blockers) == 0 && !slices.Contains(skipped, ns.Name) && !slices.Contains(skipped, ns.key().Tenant)
	})
	blocker := slices.IndexFunc(m.Blockers, func(b status.Finding) bool { return b.Check != "new-topics" }) // no peer is dead at a failback
	lagging := slices.IndexFunc(m.Behind, Behind.lags)
	switch {
	case !servable:
		return m.To + " can serve none of the group's namespaces; see `geosync failover check " + m.To + "`"
	case !failback:
		return ""
	case blocker >= 0:
		return m.Blockers[blocker].Problem
	case len(skipped) > 0:
		return "these do not allow " + m.To + ": " + firstFew(skipped)
	case lagging >= 0:
		return m.To + " " + m.Behind[lagging].String()
	default:
		return ""
	}
}

// admitAll goes on after a failure, since one namespace must not keep the others down.
func (n *Node) admitAll(ctx context.Context, docs documents, edit func(policy.Key, []byte) []byte, dryRun bool) []change.Change {
	changes := make([]change.Change, 0, len(docs)) // so that appending moves none
	for _, kind := range []policy.Kind{policy.Tenant, policy.Namespace} {
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for _, key := range docs.keys() {
			if key.Kind != kind {
				continue
			}
			after := edit(key, docs[key])
			if after == nil {
				continue
			}
			described, _ := change.Describe(key, docs[key], after)
			changes = append(changes, described)
			if dryRun {
				continue
			}
			c := &changes[len(changes)-1]
			writes.Go(func() error {
				if err := Edit(ctx, n.Maker, key, edit); err != nil {
					c.Action = change.Skip
					c.Note = err.Error()
				}
				return nil
			})
		}
		_ = writes.Wait() // each change holds its own failure
	}
	return changes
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
	now := n.Replica.Now() // one for all attempts, so that each writes the same decision
	err := rewrite(ctx, maker, key, func(before []byte) ([]byte, error) {
		if d.made() && decode(before) == d {
			return before, nil // an attempt in doubt went through
		}
		known, _ := n.syncGroup(group)
		known.Newest = newest(known.Newest, decode(before))
		if d.made() && known.Newest == d {
			return d.encode(), nil // it is logged, and not yet applied
		}
		if votedOn != nil && known.current(key) != *votedOn {
			return nil, errors.New("another was made since the vote")
		}
		d.Time = known.nextTime(now)
		return d.encode(), nil
	})
	if err == nil {
		n.syncGroup(group)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.known.learn(time.Now(), map[string]knowledge{group: {Newest: d}})
	}
	return d, err
}

// forget deletes the decision of a drill's group, and with it the group.
func (n *Node) forget(ctx context.Context, f forgetting) (Forgotten, error) {
	forgotten := Forgotten{Changes: []change.Change{}}
	key, ok := Key(f.Group)
	if !ok || !canary.Is(f.Group) {
		return forgotten, fmt.Errorf("%q is not a drill's group, so its decision stays", f.Group)
	}
	n.askedAbout(f.Group)
	n.moving.Lock()
	defer n.moving.Unlock()
	if !f.DryRun { // both can write to the log
		n.catchUp(ctx, f.Group)
		defer n.syncGroup(f.Group)
	}
	err := rewrite(ctx, n.Maker, key, func(before []byte) ([]byte, error) {
		if len(before) > 0 {
			deleted, _ := change.Describe(key, before, nil)
			forgotten.Changes = []change.Change{deleted}
		}
		if f.DryRun {
			return before, nil
		}
		return nil, nil
	})
	return forgotten, err
}
