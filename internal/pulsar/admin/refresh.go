package admin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path"
	"strings"

	"geosync/policy"
)

// The beacon is a property of a namespace that is for nothing else. A broker that
// does not show its latest value has not heard of that change.
const (
	beaconNamespace = logTenant + "/watch"
	beaconProperty  = "beacon"
	// BeaconPath is the namespace's key, and BeaconParent that of its tenant.
	BeaconPath   = "/admin/policies/" + beaconNamespace
	BeaconParent = "/admin/policies/" + logTenant
)

// ErrNoRefresh means that only a restart makes a broker act on a change of such a key.
var ErrNoRefresh = errors.New("Pulsar applies that kind of change only through its watch") //nolint:staticcheck // it starts with a name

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

// tell sends a request to one broker, and follows no redirect.
func (c *Client) tell(ctx context.Context, broker, method, path string, document any) ([]byte, error) {
	base, err := c.brokerURL(ctx, broker)
	if err != nil {
		return nil, err
	}
	body, _, err := c.send(ctx, method, base+"/admin"+path, document)
	return body, err
}

// shown returns a document as a broker has cached it, or nil.
func (c *Client) shown(ctx context.Context, broker, path string) ([]byte, error) {
	body, err := c.tell(ctx, broker, http.MethodGet, path, nil)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil, nil
	}
	return body, err
}

// Beacon returns the value that a broker has cached, or "".
func (c *Client) Beacon(ctx context.Context, broker string) (string, error) {
	document, err := c.shown(ctx, broker, "/v2/namespaces/"+beaconNamespace)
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

// Refresh has a broker read a key again, whose document is nil if it is deleted.
// The broker must be behind a gateway, or the mark is stored.
func (c *Client) Refresh(ctx context.Context, broker string, key policy.Key, document []byte, mark string) error {
	switch key.Kind {
	case policy.Tenant:
		return c.refreshTenant(ctx, broker, key.Tenant, document, mark)
	case policy.Namespace:
		return c.refreshNamespace(ctx, broker, key.Namespace, document, mark)
	case policy.PartitionedTopic:
		return c.refreshPartitions(ctx, broker, key, document)
	default:
		return ErrNoRefresh
	}
}

func (c *Client) refreshTenant(ctx context.Context, broker, name string, document []byte, mark string) error {
	route := "/v2/tenants/" + url.PathEscape(name)
	shown, err := c.shown(ctx, broker, route)
	if err != nil || shown == nil && document == nil {
		return err
	}
	method := http.MethodPost
	if shown == nil {
		method, shown = http.MethodPut, document
	}
	// It has the clusters that the broker shows, since Pulsar checks a change of those.
	var tenant struct {
		AdminRoles      []string `json:"adminRoles"`
		AllowedClusters []string `json:"allowedClusters"`
	}
	if err := json.Unmarshal(shown, &tenant); err != nil {
		return err
	}
	tenant.AdminRoles = append(tenant.AdminRoles, mark)
	_, err = c.tell(ctx, broker, method, route, tenant)
	return err
}

func (c *Client) refreshNamespace(ctx context.Context, broker, name string, document []byte, mark string) error {
	route := namespacePath("namespaces", name)
	_, err := c.tell(ctx, broker, http.MethodPut, route+"/property/geosync/"+mark, nil)
	if !refusedWith(err, http.StatusNotFound, "") {
		return err
	}
	if document == nil {
		return nil
	}
	// The broker has cached that there is none.
	var namespace struct {
		Replication []string `json:"replication_clusters,omitempty"`
		Allowed     []string `json:"allowed_clusters,omitempty"`
		Properties  object   `json:"properties"`
	}
	if err := json.Unmarshal(document, &namespace); err != nil {
		return err
	}
	namespace.Properties = object{"geosync": mark}
	_, err = c.tell(ctx, broker, http.MethodPut, route, namespace)
	return err
}

// refreshPartitions needs no write: a broker that is asked for a missing partition reads its topic again.
func (c *Client) refreshPartitions(ctx context.Context, broker string, key policy.Key, document []byte) error {
	topic, err := TopicOf(key)
	if err != nil {
		return err
	}
	base, err := c.brokerURL(ctx, broker)
	if err != nil {
		return err
	}
	var wanted struct{ Partitions int }
	_ = json.Unmarshal(document, &wanted) // no document has no partitions
	missing := topic.Partition(math.MaxInt32 - 1).path()
	// From 5.0 on only a lookup does that, which may also assign a bundle.
	for _, question := range []string{"/admin" + missing + "/partitions", "/lookup/v2/topic" + strings.TrimPrefix(missing, "/v2")} {
		_, _, err = c.send(ctx, http.MethodGet, base+question, nil)
		if err != nil && !errors.As(err, new(*Error)) {
			return err
		}
		err = c.showsPartitions(ctx, broker, topic, wanted.Partitions)
		if err == nil {
			break
		}
	}
	return err
}

func (c *Client) showsPartitions(ctx context.Context, broker string, topic Topic, count int) error {
	shown, err := c.shown(ctx, broker, topic.path()+"/partitions")
	if refusedWith(err, http.StatusPreconditionFailed, "") || refusedWith(err, http.StatusTemporaryRedirect, "") {
		return nil // this cluster does not serve the namespace
	}
	var has struct{ Partitions int }
	_ = json.Unmarshal(shown, &has) // as in a document
	if err == nil && has.Partitions != count {
		err = fmt.Errorf("it shows %d partitions, and not %d", has.Partitions, count)
	}
	return err
}

// Bundles returns the bundles that a broker serves, by namespace.
func (c *Client) Bundles(ctx context.Context, broker string) (map[string][]string, error) {
	body, err := c.tell(ctx, broker, http.MethodGet, c.brokerPath(broker)+"/ownedNamespaces", nil)
	if err != nil {
		return nil, err
	}
	var owned map[string]json.RawMessage
	if err := json.Unmarshal(body, &owned); err != nil {
		return nil, err
	}
	bundles := map[string][]string{}
	for name := range owned {
		bundles[path.Dir(name)] = append(bundles[path.Dir(name)], path.Base(name))
	}
	return bundles, nil
}

// UnloadBundle closes a bundle's topics, whose clients then connect again.
func (c *Client) UnloadBundle(ctx context.Context, namespace, bundle string) error {
	_, err := c.call(ctx, http.MethodPut, namespacePath("namespaces", namespace)+"/"+bundle+"/unload", nil)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil
	}
	return err
}
