package admin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strings"

	"geosync/policy"
)

// ErrNoRefresh means that only a restart makes a broker act on a change of such a key.
var ErrNoRefresh = errors.New("Pulsar applies that kind of change only through its watch") //nolint:staticcheck // it starts with a name

// ErrNoGateway means that a broker cannot be made to read a key, since a marked write would be stored.
var ErrNoGateway = errors.New("it goes straight to the store, and not through a gateway")

// Refresh has a broker read a key again, whose document is nil if it is deleted.
// Give no mark for a broker that is off the gateway, where it would be stored.
func (c *Client) Refresh(ctx context.Context, broker string, key policy.Key, document []byte, mark string) error {
	cluster, isRecord := key.RecordOf()
	switch {
	case key.Kind == policy.PartitionedTopic:
		return c.refreshPartitions(ctx, broker, key, document)
	case key.Kind == policy.Namespace && mark == "":
		return c.rewriteNamespace(ctx, broker, key.Namespace, document)
	case key.Kind == policy.Namespace:
		return c.refreshNamespace(ctx, broker, key.Namespace, document, mark)
	case key.Kind == policy.Tenant && mark == "":
		return c.showsTenant(ctx, broker, key, document)
	case mark == "" && (isRecord || key.Kind == policy.TopicPolicies):
		return ErrNoGateway
	case key.Kind == policy.Tenant:
		return c.refreshTenant(ctx, broker, key.Tenant, mark)
	case key.Kind == policy.TopicPolicies:
		return c.refreshTopicPolicies(ctx, broker, key, mark)
	case isRecord:
		return c.refreshRecord(ctx, broker, cluster, mark)
	default:
		return ErrNoRefresh
	}
}

func (c *Client) refreshTenant(ctx context.Context, broker, name, mark string) error {
	route := "/v2/tenants/" + url.PathEscape(name)
	shown, err := c.shown(ctx, broker, route)
	if err != nil {
		return err
	}
	if shown == nil {
		_, err = c.tell(ctx, broker, http.MethodPut, route, object{"adminRoles": []string{mark}, "allowedClusters": []string{c.cluster}})
		return err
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
	_, err = c.tell(ctx, broker, http.MethodPost, route, tenant)
	return err
}

// showsTenant writes nothing, since an update replaces the whole tenant and could undo an edit.
func (c *Client) showsTenant(ctx context.Context, broker string, key policy.Key, document []byte) error {
	shown, err := c.shown(ctx, broker, "/v2/tenants/"+url.PathEscape(key.Tenant))
	if err == nil && ((shown == nil) != (document == nil) || !maps.Equal(key.Settings(shown), key.Settings(document))) {
		return ErrNoGateway
	}
	return err
}

func (c *Client) refreshRecord(ctx context.Context, broker, cluster, mark string) error {
	route, marked := "/v2/clusters/"+url.PathEscape(cluster), object{"listenerName": mark}
	_, err := c.tell(ctx, broker, http.MethodPost, route, marked)
	if refusedWith(err, http.StatusNotFound, "") {
		_, err = c.tell(ctx, broker, http.MethodPut, route, marked)
	}
	return err
}

// rewriteNamespace has a broker remove a property that is not there, by a write that checks its version.
func (c *Client) rewriteNamespace(ctx context.Context, broker, name string, document []byte) error {
	_, err := c.tell(ctx, broker, http.MethodDelete, namespacePath("namespaces", name)+"/property/geosync-"+rand.Text(), nil)
	if document == nil && refusedWith(err, http.StatusNotFound, "") {
		return nil
	}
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
	count := policy.ReadPolicies(document).Partitions
	if count > 0 && c.showsPartitions(ctx, broker, topic, count) == nil {
		return nil // it had not cached the topic
	}
	missing := topic.Partition(math.MaxInt32 - 1).path()
	// From 5.0 on only a lookup does that, which may also assign a bundle.
	for _, question := range []string{"/admin" + missing + "/partitions", "/lookup/v2/topic" + strings.TrimPrefix(missing, "/v2")} {
		_, _, err = c.send(ctx, http.MethodGet, base+question, nil)
		if !isAnswer(err) {
			return err
		}
		err = c.showsPartitions(ctx, broker, topic, count)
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
	if has := policy.ReadPolicies(shown).Partitions; err == nil && has != count {
		err = fmt.Errorf("it shows %d partitions, and not %d", has, count)
	}
	return err
}

// Bundles returns the ranges of a namespace's bundles as a broker has them, whoever serves those.
func (c *Client) Bundles(ctx context.Context, broker, namespace string) (ranges []string, err error) {
	shown, err := c.shown(ctx, broker, namespacePath("namespaces", namespace))
	if bundles := policy.ReadPolicies(shown).Bundles; bundles != nil {
		for i := 1; i < len(bundles.Boundaries); i++ {
			ranges = append(ranges, bundles.Boundaries[i-1]+"_"+bundles.Boundaries[i])
		}
	}
	return ranges, err
}

// UnloadBundle closes a bundle's topics if this broker serves it. Their clients then connect again.
func (c *Client) UnloadBundle(ctx context.Context, broker, namespace, bundle string) error {
	_, err := c.tell(ctx, broker, http.MethodPut, namespacePath("namespaces", namespace)+"/"+url.PathEscape(bundle)+"/unload", nil)
	for _, notItsOwn := range []int{http.StatusTemporaryRedirect, http.StatusNotFound, http.StatusPreconditionFailed} {
		if refusedWith(err, notItsOwn, "") {
			return nil
		}
	}
	return err
}
