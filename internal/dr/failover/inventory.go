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

	"geosync/internal/pulsar/admin"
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
	// The rest is filled in only by an inspection.
	Partitions map[string]int      `json:"partitions"` // of persistent topics
	Topics     map[string][]string `json:"topics"`     // subscriptions, by persistent topic, partition or scalable topic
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
		RateLimits: map[string][]string{}, Ensemble: p.Persistence.Bookies, Migrated: p.Migrated,
	}
	for _, field := range policy.RateLimits() {
		ns.RateLimits[field] = document.Names(units, field)
	}
	return ns
}

// takeStock asks no broker, so a failover waits for none.
func (n *Node) takeStock(ctx context.Context, access store.Reader, docs documents) (inventory, error) {
	stock := inventory{Cluster: n.Cluster, Tenants: map[string][]string{}, Holds: map[string]string{}}
	records, err := access.List(ctx, "/admin/clusters", 1)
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
	return stock, nil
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
	stock, err := n.takeStock(ctx, n.Maker.Store, docs)
	if err != nil {
		return stock, err
	}
	stock.noteHolds(group.Namespaces, n.Held(group.Clusters))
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

// listTopics lists a namespace's topics and subscriptions, and loads only scalable ones.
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
	var mu sync.Mutex
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
	for _, topic := range topics {
		if topic.IsSystem() || topic.Domain == "non-persistent" {
			continue
		}
		questions.Go(func() error {
			names, err := n.Broker.Subscriptions(ctx, topic)
			mu.Lock()
			defer mu.Unlock()
			ns.Topics[topic.String()] = names
			return err
		})
	}
	return questions.Wait()
}
