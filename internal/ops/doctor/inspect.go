package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/compaction"
	"geosync/compaction/guard"
	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/keyname"
)

const inspectDeadline = 8 * time.Second

// Route has any sidecar look at its own cluster.
var Route = api.Route[struct{}, Inspection]{
	Path: "/v1/inspect", Shared: true, Does: "Gives what this sidecar sees of its cluster, for doctor.",
}

// Inspection is what a sidecar sees of its cluster.
type Inspection struct {
	// Store, Gateways and TrustDeletes are from the sidecar's own file, whose
	// addresses are the likeliest to match the brokers'.
	Store        string   `json:"store"`
	Gateways     []string `json:"gateways"`
	TrustDeletes bool     `json:"trustDeletes"`

	BrokerError string         `json:"brokerError,omitempty"` // with it, the rest is empty
	Brokers     []admin.Broker `json:"brokers"`
	// Unrecorded maps each cluster that is named and has no record to a key that names it.
	Unrecorded map[string]string `json:"unrecorded"`
	// Gone maps each cluster outside the file that is geo-replicated to, and does not answer, to such a namespace.
	Gone     map[string]string `json:"gone,omitempty"`
	Findings []status.Finding  `json:"findings"`
	LogError string            `json:"logError,omitempty"`
	// Unwatched says why BookKeeper's metadata is not read, if it is not.
	Unwatched string `json:"unwatched,omitempty"`
	// Unreached says which brokers the leader cannot refresh.
	Unreached []string `json:"unreached,omitempty"`
}

// Inspector serves Route.
type Inspector struct {
	Cluster   string
	Config    func() *configs.Config
	Snapshot  func() *compaction.Snapshot
	Broker    *admin.Client
	Guard     *guard.Guard
	Unreached func() []string

	one sync.Mutex // the route may need no token, so callers take turns
}

// Inspect gives whatever it can learn in time.
func (i *Inspector) Inspect(ctx context.Context, _ struct{}) (Inspection, error) {
	i.one.Lock()
	defer i.one.Unlock()
	ctx, cancel := context.WithTimeout(ctx, inspectDeadline)
	defer cancel()
	own, _ := i.Config().Cluster(i.Cluster)
	seen := Inspection{Store: own.Store.String(), Gateways: own.Gateways, TrustDeletes: own.TrustDeletes}
	records, err := i.Broker.ClusterRecords(ctx)
	if err == nil {
		err = i.Broker.CheckName(ctx)
	}
	if err == nil {
		seen.Brokers, err = i.Broker.Brokers(ctx)
	}
	if err != nil {
		seen.BrokerError = err.Error()
		return seen, nil
	}
	seen.Findings, err = i.Guard.Inspect(ctx)
	if err != nil {
		seen.LogError = err.Error()
	}
	if err := i.Guard.Unwatched(ctx); err != nil {
		seen.Unwatched = err.Error()
	}
	seen.Unreached = i.Unreached()
	named, targets := namedClusters(i.Snapshot(), i.Cluster)
	seen.Unrecorded = named
	maps.DeleteFunc(seen.Unrecorded, func(name, _ string) bool { return slices.Contains(records, name) })
	maps.DeleteFunc(targets, func(name, _ string) bool {
		return !slices.Contains(records, name) || slices.Contains(i.Config().Names(), name)
	})
	seen.Gone = i.silent(ctx, targets)
	return seen, nil
}

// silent returns those of the clusters at whose address nothing listens.
func (i *Inspector) silent(ctx context.Context, clusters map[string]string) map[string]string {
	names := slices.Collect(maps.Keys(clusters))
	answers := make([]bool, len(names))
	var knocks sync.WaitGroup
	for at, name := range names {
		knocks.Go(func() {
			address, err := i.Broker.Listening(ctx, name)
			answers[at] = address != "" || err != nil
		})
	}
	knocks.Wait()
	maps.DeleteFunc(clusters, func(name, _ string) bool { return answers[slices.Index(names, name)] })
	return clusters
}

// namedClusters maps each cluster that a shown document names, and each that this one geo-replicates to, to the first such key.
func namedClusters(snapshot *compaction.Snapshot, own string) (named, targets map[string]string) {
	named, targets = map[string]string{}, map[string]string{}
	for path := range snapshot.Under("/admin/policies/") {
		policies := policy.ReadPolicies(snapshot.Doc(path))
		for _, name := range policies.Clusters() {
			named[name] = cmp.Or(named[name], keyname.Of(path))
		}
		for _, name := range policies.Targets(own) {
			targets[name] = cmp.Or(targets[name], keyname.Of(path))
		}
	}
	delete(named, "global") // Pulsar's legacy name for all clusters
	return named, targets
}
