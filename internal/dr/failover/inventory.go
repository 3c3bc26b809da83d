package failover

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
)

const (
	parallelQuestions = 8
	// inspectTimeout bounds all of an inspection's questions to the broker.
	inspectTimeout = time.Minute
)

// inventory is what one cluster has of a group. It holds no document, and so no secret.
type inventory struct {
	Cluster    string              `json:"cluster"`
	Records    []string            `json:"records"`
	Tenants    map[string][]string `json:"tenants"` // their allowed clusters
	Namespaces []namespace         `json:"namespaces"`
	Holds      map[string]string   `json:"holds"` // reasons, by key
	// What the brokers' releases and settings mean.
	CreatesRemotely bool `json:"createsRemotely,omitempty"`
	UnloadsUnlisted bool `json:"unloadsUnlisted,omitempty"`
	MakesPartitions bool `json:"makesPartitions,omitempty"`
	// MirrorError says why nothing is known of the mirror.
	MirrorError string `json:"mirrorError,omitempty"`
	// The rest is filled in only by an inspection.
	Bookies    int    `json:"bookies"` // 0 if unknown
	ProbeError string `json:"probeError,omitempty"`
}

type namespace struct {
	Name        string              `json:"name"`
	Replication []string            `json:"replication"`
	Allowed     []string            `json:"allowed"`
	RateLimits  map[string][]string `json:"rateLimits"` // by field, the clusters that have one
	Ensemble    int                 `json:"ensemble"`
	Migrated    bool                `json:"migrated"`
	Mirror      mirrorState         `json:"mirror"`
	// The rest is filled in only by an inspection.
	Partitions map[string]int      `json:"partitions"`         // of persistent topics
	Topics     map[string][]string `json:"topics"`             // subscriptions, by persistent topic, partition or scalable topic
	Backlogs   []status.Backlog    `json:"backlogs,omitempty"` // of the subscriptions that Pulsar does not replicate
	Error      string              `json:"error,omitempty"`
}

func (ns namespace) key() policy.Key {
	key, _ := keyname.Parse(ns.Name, policy.Optional()...)
	return key
}

func describeNamespace(key policy.Key, znode []byte) namespace {
	units := key.Settings(znode)
	p := policy.ReadPolicies(znode)
	ns := namespace{
		Name: key.Namespace, Replication: document.Names(units, policy.ReplicationList), Allowed: document.Names(units, policy.AllowedList),
		RateLimits: map[string][]string{}, Ensemble: p.Persistence.Bookies,
	}
	for _, field := range policy.RateLimits() {
		ns.RateLimits[field] = document.Names(units, field)
	}
	return ns
}

// takeStock asks the brokers only what takes no time, and goes on without an answer.
func (n *Node) takeStock(ctx context.Context, group configs.Group, docs documents) (inventory, error) {
	stock := inventory{Cluster: n.Cluster, Tenants: map[string][]string{}, Holds: map[string]string{}}
	records, err := store.List(ctx, n.Maker.Store, "/admin/clusters", 1)
	if err != nil {
		return stock, fmt.Errorf("cannot read the store: %w", err)
	}
	for _, record := range records {
		stock.Records = append(stock.Records, path.Base(record))
	}
	for _, key := range docs.keys() {
		if key.Kind == policy.Tenant {
			stock.Tenants[key.Tenant] = document.Names(key.Settings(docs[key]), policy.TenantList)
		} else {
			stock.Namespaces = append(stock.Namespaces, describeNamespace(key, docs[key]))
		}
	}
	stock.noteHolds(group.Namespaces, n.Held(group.Clusters))
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/2)
	defer cancel()
	n.noteMigrated(ctx, &stock)
	n.noteMirror(ctx, &stock, docs, n.state(group.Name).Cluster == n.Cluster)
	return stock, nil
}

// noteMigrated asks a broker, since the mark is in its local store.
func (n *Node) noteMigrated(ctx context.Context, stock *inventory) {
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
	for i := range stock.Namespaces {
		questions.Go(func() error {
			placement, _ := n.Broker.Placement(ctx, stock.Namespaces[i].Name) // the probe reports a broker that does not answer
			stock.Namespaces[i].Migrated = placement.Migrated
			return nil
		})
	}
	_ = questions.Wait() // none fails
}

// noteWholeMigrated is not for the regular looks, since a broker that never migrated logs an error for the question.
func (n *Node) noteWholeMigrated(ctx context.Context, stock *inventory) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout/2)
	defer cancel()
	if whole, _ := n.Broker.Redirection(ctx); whole.WholeCluster { // as above
		for i := range stock.Namespaces {
			stock.Namespaces[i].Migrated = true
		}
	}
}

// noteHolds adds the held keys that matter to a group, shown here or not.
func (stock *inventory) noteHolds(globs []string, held map[string]string) {
	for path, reason := range held {
		key := keyname.At(path)
		_, above := stock.Tenants[key.Tenant]
		if key.Kind == policy.Tenant && above || slices.ContainsFunc(globs, key.Under) || len(globs) == 0 && key.Tenant != "" {
			stock.Holds[keyname.Of(path)] = reason
		}
	}
}

func (n *Node) inspect(ctx context.Context, q inspection) (inventory, error) {
	group, err := n.ownGroup(q.Group)
	if err != nil {
		return inventory{}, err
	}
	docs, err := readGroup(ctx, n.Maker.Store, group, n.Config().OptIn)
	if err != nil {
		return inventory{}, err
	}
	_ = n.Mirror.Refresh(ctx, docs.namespaces()) // taking stock meets the same failure
	stock, err := n.takeStock(ctx, group, docs)
	if err != nil {
		return stock, err
	}
	n.noteWholeMigrated(ctx, &stock)
	if q.Probe {
		if err := n.probeSelf(ctx); err != nil {
			stock.ProbeError = err.Error()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	// One quick question spares a dead broker all the others.
	brief, stop := context.WithTimeout(ctx, probeTimeout/2)
	defer stop()
	var silent error
	stock.Bookies, err = n.Broker.BookieCount(brief)
	if err != nil && !errors.As(err, new(*admin.Error)) {
		silent = err
	}
	// Pulsar's count includes the dead and the read-only ones.
	if writable, err := n.WritableBookies(brief); err == nil {
		stock.Bookies = writable
	}
	for i := range stock.Namespaces {
		err = silent
		if err == nil {
			err = n.listTopics(ctx, n.Maker.Store, &stock.Namespaces[i])
		}
		if err != nil {
			stock.Namespaces[i].Error = err.Error()
		}
	}
	return stock, nil
}

// listTopics lists a namespace's topics, and the subscriptions that the mirror does not answer for.
func (n *Node) listTopics(ctx context.Context, access store.Reader, ns *namespace) error {
	ns.Partitions = map[string]int{}
	ns.Topics = map[string][]string{}
	docs, err := readUnder(ctx, access, "/admin/partitioned-topics/"+ns.Name+"/persistent", 1, n.Config().OptIn)
	if err != nil {
		return err
	}
	for key, znode := range docs {
		if topic, err := admin.TopicOf(key); err == nil {
			ns.Partitions[topic.String()] = policy.ReadPolicies(znode).Partitions
		}
	}
	topics, err := n.Broker.Topics(ctx, ns.key())
	if err != nil {
		return err
	}
	loose := map[string]bool{}
	for _, s := range ns.Mirror.Loose {
		loose[s.Topic] = s.IsHere
	}
	var mu sync.Mutex
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
	for _, topic := range topics {
		if topic.IsSystem() || topic.Domain == "non-persistent" {
			continue
		}
		questions.Go(func() error {
			var names []string
			var backlogs []status.Backlog
			var err error
			if topic.IsScalable() || !ns.Mirror.has(policy.Subscription) {
				names, err = n.Broker.Subscriptions(ctx, topic)
			} else if loose[topic.String()] {
				backlogs, err = n.Broker.Backlogs(ctx, topic)
			}
			mu.Lock()
			defer mu.Unlock()
			ns.Topics[topic.String()] = names
			ns.Backlogs = append(ns.Backlogs, backlogs...)
			return err
		})
	}
	return questions.Wait()
}
