package admin

import (
	"context"
	"net/http"
	"net/url"

	"geosync/policy/canary"
)

// CreateCanary makes a drill's tenant and namespace, for this cluster alone.
// It takes over no tenant that exists.
func (c *Client) CreateCanary(ctx context.Context, name canary.Name) error {
	here := []string{c.cluster}
	tenant := object{"allowedClusters": here, "adminRoles": []string{name.Mark()}}
	if _, err := c.call(ctx, http.MethodPut, canaryPath(name), tenant); err != nil {
		return err
	}
	_, err := c.call(ctx, http.MethodPut, namespacePath("namespaces", name.Namespace()), object{
		"replication_clusters": here,
		"bundles":              oneBundle,
	})
	return err
}

// CreateCanaryTopic makes a topic of one partition, unless it exists.
func (c *Client) CreateCanaryTopic(ctx context.Context, t Topic) error {
	return c.create(ctx, t.path()+"/partitions?createLocalTopicOnly=true", 1)
}

// keptSubscription never reads, so it shows whether a topic has lost messages.
const keptSubscription = "kept"

// KeepCanaryMessages has a drill's topic keep its messages from now on, unless it does.
func (c *Client) KeepCanaryMessages(ctx context.Context, t Topic) error {
	return c.create(ctx, t.Partition(0).path()+"/subscription/"+keptSubscription, nil)
}

// KeptCanaryMessages counts those messages.
func (c *Client) KeptCanaryMessages(ctx context.Context, t Topic) (int, error) {
	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}
	err := c.get(ctx, t.Partition(0).path()+"/stats?getPreciseBacklog=true", &stats)
	return stats.Subscriptions[keptSubscription].MsgBacklog, err
}

// SetCanaryProperty sets a property of a drill's namespace.
func (c *Client) SetCanaryProperty(ctx context.Context, name canary.Name, key, value string) error {
	_, err := c.call(ctx, http.MethodPut,
		namespacePath("namespaces", name.Namespace())+"/property/"+url.PathEscape(key)+"/"+url.PathEscape(value), nil)
	return err
}

// DeleteCanaryTenant deletes a drill's tenant, once it has no namespace.
func (c *Client) DeleteCanaryTenant(ctx context.Context, name canary.Name) error {
	return c.remove(ctx, canaryPath(name), false)
}

func canaryPath(name canary.Name) string { return "/v2/tenants/" + url.PathEscape(string(name)) }
