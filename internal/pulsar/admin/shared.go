package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"geosync/policy"
)

// The keys of the log's tenant and namespace.
const (
	LogTenantKey    = "/admin/policies/" + logTenant
	LogNamespaceKey = "/admin/policies/" + logNamespace
)

// ErrSharedStore means that another cluster's sidecars run on the configuration store.
var ErrSharedStore = errors.New("it shares its configuration store")

// LogNamespace is what the log's namespace says of whose it is.
type LogNamespace struct {
	policy.Lists
	Rates map[string]rate `json:"topicDispatchRate"`
}

// ReadLogNamespace takes what does not parse for nobody's.
func ReadLogNamespace(document []byte) (n LogNamespace) {
	_ = json.Unmarshal(document, &n)
	return n
}

// isLentTo reports whether the cluster keeps its log in another's namespace. With one
// replication cluster, brokers copy nothing, and those that are only allowed keep their topics.
func (n LogNamespace) isLentTo(cluster string) bool {
	return len(n.Replication) == 1 && n.Replication[0] != cluster && slices.Contains(n.Allowed, cluster)
}

// CheckOwner fails if another cluster's sidecars made the namespace. Only they lift its rates, so a mere edit of its list is no such sign.
func (n LogNamespace) CheckOwner(cluster string) error {
	for _, other := range n.Replication {
		if n.Rates[other].DispatchThrottlingRateInMsg >= noLimit && !slices.Contains(n.Replication, cluster) {
			return SharedWith(other, cluster)
		}
	}
	return nil
}

// SharedWith returns an ErrSharedStore that names the way out.
func SharedWith(owner, cluster string) error {
	return fmt.Errorf("%w with %s, whose sidecars keep their log in %s there; give it a store of its own with `geosync split --cluster %s --from %[2]s`",
		ErrSharedStore, owner, logNamespace, cluster)
}

// admitted goes by the tenant too, which is the only sign where the rates have yet to be lifted.
func (c *Client) admitted(ctx context.Context, n LogNamespace) error {
	if err := n.Admits(c.cluster); err != nil || n.Names(c.cluster) || len(n.Replication) == 0 {
		return err
	}
	tenant, err := c.call(ctx, http.MethodGet, "/v2/tenants/"+logTenant, nil)
	if err != nil || slices.Contains(policy.ReadPolicies(tenant).TenantClusters, c.cluster) {
		return err
	}
	return SharedWith(n.Replication[0], c.cluster)
}

// Admits fails if the cluster could have a log only by taking the namespace from another, whose brokers would then delete theirs.
func (n LogNamespace) Admits(cluster string) error {
	if n.isLentTo(cluster) {
		return nil
	}
	return n.CheckOwner(cluster)
}

// StoreOwner returns the cluster whose sidecars run on the store that the brokers read, or "".
func (c *Client) StoreOwner(ctx context.Context) (string, error) {
	document, err := c.call(ctx, http.MethodGet, beaconRoute, nil)
	if isAbsent(err) {
		return "", nil
	}
	return BeaconOwner(document), err
}

// CheckName fails unless the brokers call their cluster as this client does.
func (c *Client) CheckName(ctx context.Context) error {
	settings, err := c.runtimeSettings(ctx)
	if name := settings["clusterName"]; name != "" && name != c.cluster {
		return fmt.Errorf("%w %q, and the file calls it %q", ErrWrongName, name, c.cluster)
	}
	return err
}

// ErrWrongName is the start of CheckName's verdict.
var ErrWrongName = errors.New("the brokers call their cluster")
