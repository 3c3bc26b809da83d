package admin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"geosync/policy"
)

// The beacon is a property of a namespace that is for nothing else. A broker that
// does not show its latest value has not heard of that change.
const (
	beaconNamespace = logTenant + "/watch"
	beaconRoute     = "/v2/namespaces/" + beaconNamespace
	beaconProperty  = "beacon"
	// BeaconPath is the namespace's key.
	BeaconPath = "/admin/policies/" + beaconNamespace
)

// BeaconDocument returns the namespace with a value.
func BeaconDocument(cluster, value string) []byte {
	document, _ := json.Marshal(object{ // it has only strings, numbers and a boolean
		"replication_clusters": []string{cluster}, "bundles": oneBundle, "autoTopicCreationOverride": noCreation,
		"properties": object{beaconProperty: value},
	})
	return document
}

// BeaconIn undoes BeaconDocument.
func BeaconIn(document []byte) string {
	var namespace struct{ Properties map[string]string }
	_ = json.Unmarshal(document, &namespace) // what does not parse has none
	return namespace.Properties[beaconProperty]
}

// BeaconOwner returns the cluster whose leader wrote the namespace, or "".
func BeaconOwner(document []byte) string {
	return strings.Join(policy.ReadPolicies(document).Replication, ",")
}

// ErrOtherStore means that a broker does not read the store of its own cluster's sidecars.
var ErrOtherStore = errors.New("it reads the store of another cluster")

// Beacon returns the value that a broker has cached, or "".
func (c *Client) Beacon(ctx context.Context, broker string) (string, error) {
	document, err := c.shown(ctx, broker, beaconRoute)
	if owner := BeaconOwner(document); owner != "" && owner != c.cluster {
		return "", fmt.Errorf("%w, %s", ErrOtherStore, owner)
	}
	return BeaconIn(document), err
}

// ReadStore has a broker read its store, which also brings it the events that were sent before.
func (c *Client) ReadStore(ctx context.Context, broker string) error {
	_, err := c.shown(ctx, broker, "/v2/tenants/"+logTenant+"-"+rand.Text())
	return err
}

// MarkBeacon has a broker write a refresh mark where it does no harm if it is stored.
func (c *Client) MarkBeacon(ctx context.Context, broker, mark string) error {
	return c.refreshNamespace(ctx, broker, beaconNamespace, BeaconDocument(c.cluster, ""), mark)
}
