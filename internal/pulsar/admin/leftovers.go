package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// MayHaveLocalPolicies reports whether the local store may hold a namespace's
// bundles, bookie affinity or migration mark. Only the broker's own delete of
// the namespace removes them, and a new one of that name would inherit them.
func (c *Client) MayHaveLocalPolicies(ctx context.Context, namespace string) (bool, error) {
	if isLegacy(namespace) && !slices.Contains([]string{"global", c.cluster}, strings.Split(namespace, "/")[1]) {
		return false, nil // its name binds it to another cluster
	}
	_, err := c.call(ctx, http.MethodGet, namespacePath("namespaces", namespace)+"/persistence/bookieAffinity", nil)
	switch {
	case notServed(err), refusedWith(err, http.StatusNotFound, "Namespace is deleted"):
		return true, nil // the broker refuses before it looks
	case refusedWith(err, http.StatusNotFound, ""):
		return false, nil
	default:
		return err == nil, err
	}
}

// ServesNamespace reports whether this cluster's brokers take a namespace's clients.
func (c *Client) ServesNamespace(ctx context.Context, namespace string) (bool, error) {
	placement, err := c.Placement(ctx, namespace)
	return err == nil && placement.Serves(c.cluster), err
}

// topicPolicies are the routes that each remove one of a topic's local policies.
// A quota goes before the retention that must stay above it.
var topicPolicies = []string{
	"backlogQuota?backlogQuotaType=destination_storage", "backlogQuota?backlogQuotaType=message_age", "retention",
	"autoSubscriptionCreation", "compactionThreshold", "deduplicationEnabled", "deduplicationSnapshotInterval",
	"delayedDelivery", "dispatchRate", "dispatcherPauseOnAckStatePersistent", "entryFilters", "inactiveTopicPolicies",
	"maxConsumers", "maxConsumersPerSubscription", "maxMessageSize", "maxProducers", "maxSubscriptionsPerTopic",
	"maxUnackedMessagesOnConsumer", "maxUnackedMessagesOnSubscription", "messageTTL", "offloadPolicies", "persistence",
	"publishRate", "replication", "replicatorDispatchRate", "schemaCompatibilityStrategy", "shadowTopics",
	"subscribeRate", "subscriptionDispatchRate", "subscriptionExpirationTime", "subscriptionTypesEnabled",
}

// DeleteTopicPolicies removes the policies of a partitioned topic whose znode is
// still there. Deleting its partitions one by one leaves them behind.
func (c *Client) DeleteTopicPolicies(ctx context.Context, t Topic) error {
	placement, err := c.Placement(ctx, t.Namespace)
	if err != nil || !placement.Serves(c.cluster) {
		return err // the broker could not reach them
	}
	// This route takes the global policies too. Geo-replication would carry that
	// to the peers, where they may belong to a new topic of the same name.
	if len(placement.Replication) < 2 {
		if _, err := c.call(ctx, http.MethodDelete, t.path()+"/policies", nil); !isAbsent(err) {
			return err
		}
	}
	for _, route := range topicPolicies {
		_, err := c.call(ctx, http.MethodDelete, t.path()+"/"+route, nil)
		if refusedWith(err, http.StatusNotFound, t.String()) {
			return nil // 3.0 knows no topic without partitions, and has removed its policies with them
		}
		if err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}
