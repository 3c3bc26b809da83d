package doctor

import (
	"context"
	"encoding/json"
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
	Findings   []status.Finding  `json:"findings"`
	LogError   string            `json:"logError,omitempty"`
	// Unwatched says why BookKeeper's metadata is not read, if it is not.
	Unwatched string `json:"unwatched,omitempty"`
	// Unreached says which brokers the leader cannot refresh.
	Unreached []string `json:"unreached,omitempty"`
}

// Inspector serves Route.
type Inspector struct {
	Cluster   func() configs.Cluster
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
	own := i.Cluster()
	seen := Inspection{Store: own.Store.String(), Gateways: own.Gateways, TrustDeletes: own.TrustDeletes}
	records, err := i.Broker.ClusterRecords(ctx)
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
	seen.Unrecorded = namedClusters(i.Snapshot())
	maps.DeleteFunc(seen.Unrecorded, func(name, _ string) bool { return slices.Contains(records, name) })
	return seen, nil
}

// namedClusters maps each cluster that a shown document names to the first key that does.
func namedClusters(snapshot *compaction.Snapshot) map[string]string {
	named := map[string]string{}
	for _, path := range slices.Sorted(slices.Values(snapshot.Paths(func(_ uint64, shown bool) bool { return shown }))) {
		if key, _ := policy.ParseKey(path); key.Kind != policy.Tenant && key.Kind != policy.Namespace {
			continue
		}
		var lists struct {
			Tenant      []string `json:"allowedClusters"`
			Replication []string `json:"replication_clusters"`
			Allowed     []string `json:"allowed_clusters"`
		}
		_ = json.Unmarshal(snapshot.Get(path).Entry.Doc, &lists) // what does not parse names no cluster
		for _, name := range slices.Concat(lists.Tenant, lists.Replication, lists.Allowed) {
			if named[name] == "" && name != "global" { // Pulsar's legacy name for all clusters
				named[name] = keyname.Of(path)
			}
		}
	}
	return named
}
