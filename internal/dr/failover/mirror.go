package failover

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

const (
	// failingFor is how long the mirror must fail at a topic for that to block.
	failingFor = 5 * time.Second
	// brokersLife is how long their releases and defaults are taken as known.
	brokersLife = time.Minute
)

// Mirror is a sidecar's reconciler.
type Mirror interface {
	Readiness(namespaces []string, patience time.Duration) (map[string]topics.Readiness, error)
	Take(ctx context.Context, namespaces []string) error
	Refresh(ctx context.Context, namespaces []string) error
	Settings() (admin.TopicSettings, bool)
}

// mirrorState is how far a cluster's broker has what its log says of a namespace. The log outlasts its sources.
type mirrorState struct {
	Kinds      []string `json:"kinds"`
	Unchecked  bool     `json:"unchecked,omitempty"`
	Pending    int      `json:"pending,omitempty"`
	LagSeconds float64  `json:"lagSeconds,omitempty"`
	Failures   []string `json:"failures,omitempty"`
	Loose      []loose  `json:"loose,omitempty"`
	// Ignored says that the configuration store has global topic policies, and that the brokers look for them elsewhere.
	Ignored bool `json:"ignored,omitempty"`
}

func (m mirrorState) has(kind policy.Kind) bool { return slices.Contains(m.Kinds, kind.Name()) }

// loose is a subscription of a geo-replicated topic whose position Pulsar does not replicate.
type loose struct {
	Topic string `json:"topic"`
	Name  string `json:"name"`
	// IsHere says that this cluster has it, and so keeps the messages for it.
	IsHere bool `json:"isHere"`
	// IsUnread says that it is a copy whose consumers are elsewhere, as after a failback.
	IsUnread bool `json:"isUnread,omitempty"`
	// What this cluster retains of the topic otherwise.
	RetainSeconds float64 `json:"retainSeconds"`
	RetainBytes   float64 `json:"retainBytes"`
}

func (n *Node) describeBrokers(ctx context.Context) policy.Brokers {
	n.mu.Lock()
	brokers, fresh := n.brokers, time.Since(n.brokersAt) < brokersLife
	n.mu.Unlock()
	if fresh {
		return brokers
	}
	now, err := n.Broker.Describe(ctx)
	if err != nil {
		return brokers
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.brokers, n.brokersAt = now, time.Now()
	return now
}

func (n *Node) noteMirror(ctx context.Context, stock *inventory, docs documents, isActive bool) {
	brokers := n.describeBrokers(ctx)
	settings, known := n.Mirror.Settings()
	stock.UnloadsUnlisted = len(brokers.Releases) > 0 && brokers.UnloadsUnlisted()
	stock.MakesPartitions = brokers.MakesPartitions()
	stock.CreatesRemotely = settings.CreatesRemotely
	all, err := n.Mirror.Readiness(docs.namespaces(), failingFor)
	if err != nil {
		stock.MirrorError = err.Error()
	}
	for i := range stock.Namespaces {
		ns := &stock.Namespaces[i]
		ready := all[ns.Name]
		ns.Mirror = mirrorState{
			Kinds: policy.KindNames(ready.Kinds), Unchecked: ready.Unchecked, Pending: len(ready.Pending),
			LagSeconds: ready.Lag.Seconds(), Failures: ready.Failures,
		}
		ns.Mirror.Ignored = known && !settings.InStore && n.hasStoredPolicies(ns.Name)
		inherited := policy.Inherited(docs[ns.key()])
		for _, key := range ready.Loose {
			limits := n.limitsOf(key, brokers, inherited)
			e := n.Replica.Record(key.Path).Entry
			isOwn := slices.ContainsFunc(e.State.Living(), func(life merge.Stamp) bool { return life.Cluster() == n.Cluster })
			ns.Mirror.Loose = append(ns.Mirror.Loose, loose{
				Topic: keyname.TopicOf(key), Name: keyname.PartOf(key), IsHere: e.Has != nil, IsUnread: e.Has != nil && !isOwn && !isActive,
				RetainSeconds: min(limits.RetainFor, math.MaxFloat64), RetainBytes: min(limits.RetainBytes, math.MaxFloat64),
			})
		}
	}
}

// hasStoredPolicies reports whether the configuration store has global ones that the mirror does not carry too.
func (n *Node) hasStoredPolicies(namespace string) bool {
	prefix := policy.TopicPolicies.Under(namespace)
	return slices.ContainsFunc(n.Replica.Under(prefix), func(path string) bool {
		mirrored := policy.OwnPolicies.Under(namespace) + strings.TrimPrefix(path, prefix) + "/" + policy.GlobalScope
		return n.Replica.Record(path).Entry.Doc != nil && n.Replica.Record(mirrored).Entry.Doc == nil
	})
}

// limitsOf returns those of a subscription's topic.
func (n *Node) limitsOf(subscription policy.Key, brokers policy.Brokers, inherited []byte) policy.Limits {
	topic, _ := admin.TopicOf(subscription) // the mirror has read its name
	key, _ := keyname.Mirrored(policy.OwnPolicies, topic.Namespace, topic.Whole().Name, policy.LocalScope)
	return policy.Place{Key: key, Namespace: inherited}.LimitsOf(brokers, n.Replica.Record(key.Path).Entry.Has)
}
