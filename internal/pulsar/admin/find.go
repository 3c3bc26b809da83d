package admin

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"geosync/policy"
)

// maxDated bounds the topics whose age one Find asks for.
const maxDated = 50

// Find returns those of a namespace's topics that exist here, by their full names,
// each with when it was made if that is known. It loads none.
func (c *Client) Find(ctx context.Context, namespace string, names []string) (map[string]int64, error) {
	listed := map[string]Topic{}
	asked := map[string]bool{}
	for _, name := range names {
		domain, _, _ := strings.Cut(name, "://")
		if asked[domain] {
			continue
		}
		asked[domain] = true
		topics, err := c.topicsIn(ctx, domain, namespace)
		if err != nil {
			return nil, err
		}
		for _, topic := range topics {
			listed[topic.String()] = topic
		}
	}
	found := map[string]int64{}
	for _, name := range names {
		topic, exists := listed[name]
		if !exists {
			continue
		}
		var s stored
		if topic.Domain == persistent && len(found) < maxDated {
			_ = c.get(ctx, topic.path()+"/internal-info", &s) // the next listing tells if it has gone
		}
		made, _ := time.Parse(time.RFC3339, s.CreationDate)
		found[name] = max(made.UnixMilli(), 0)
	}
	return found, nil
}

// FindCopy is Find for the topic that a key's policies apply to, or for one of its partitions.
func (c *Client) FindCopy(ctx context.Context, key policy.Key) (map[string]int64, error) {
	topics, err := c.Topics(ctx, key)
	if err != nil {
		return nil, err
	}
	if len(topics) == 0 {
		return map[string]int64{}, nil
	}
	return c.Find(ctx, key.Namespace, []string{topics[0].String()})
}

func (c *Client) topicsIn(ctx context.Context, domain, namespace string) (topics []Topic, err error) {
	if domain != persistent && domain != nonPersistent {
		return c.ScalableTopics(ctx, namespace)
	}
	names, err := c.topics(ctx, domain, namespace)
	for _, name := range names {
		topics = append(topics, Topic{domain, namespace, name})
	}
	return topics, err
}

// HasTopics reports whether a user's topic lies under a tenant, a namespace or a partitioned topic.
func (c *Client) HasTopics(ctx context.Context, key policy.Key) (bool, error) {
	if key.Kind != policy.Tenant {
		topics, err := c.Topics(ctx, key)
		return slices.ContainsFunc(topics, func(t Topic) bool { return !t.IsSystem() }), err
	}
	var namespaces []string
	if err := c.get(ctx, "/v2/namespaces/"+url.PathEscape(key.Tenant), &namespaces); err != nil {
		return false, err
	}
	for _, namespace := range namespaces {
		if has, err := c.HasTopics(ctx, policy.Key{Kind: policy.Namespace, Namespace: namespace}); has || err != nil {
			return has, err
		}
	}
	return false, nil
}

// Has reports whether this cluster has what a namespace refers to.
func (c *Client) Has(ctx context.Context, r policy.Reference) (bool, error) {
	var names []string
	var err error
	switch r.Need {
	case policy.NeedsRecord:
		names, err = c.ClusterRecords(ctx)
	case policy.NeedsGroup:
		err = c.get(ctx, "/v2/resourcegroups", &names)
	case policy.NeedsBookies:
		needed, _ := strconv.Atoi(r.Name)
		count, err := c.BookieCount(ctx)
		return count >= needed, err
	case policy.NeedsStorage:
		// No route lists the classes, but Pulsar's own storage has none beside its default.
		settings, err := c.runtimeSettings(ctx)
		return err == nil && !strings.HasPrefix(settings["managedLedgerStorageClassName"], "org.apache.pulsar."), err
	case policy.NeedsFilter:
		return c.hasEntryFilter(ctx, r.Name)
	}
	return slices.Contains(names, r.Name), err
}

// hasEntryFilter tries the filter on a namespace that does not exist, since no
// route lists them. A broker checks the filter first, and then changes nothing.
func (c *Client) hasEntryFilter(ctx context.Context, name string) (bool, error) {
	_, err := c.call(ctx, http.MethodPost, "/v2/namespaces/geosync/none/entryFilters", object{"entryFilterNames": name})
	switch {
	case refusedWith(err, http.StatusBadRequest, ""):
		return false, nil
	case refusedWith(err, http.StatusNotFound, ""):
		return true, nil
	default:
		return err == nil, err
	}
}
