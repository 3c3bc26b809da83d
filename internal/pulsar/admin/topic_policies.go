package admin

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/merge"
)

// policyRoutes has the route of each policy that is mirrored, by its field. The rest say where
// a topic's data lies, which is each cluster's own business.
var policyRoutes = map[string]string{
	"autoSubscriptionCreationOverride": "autoSubscriptionCreation", "backLogQuotaMap": "backlogQuota",
	"compactionThreshold": "compactionThreshold", "deduplicationEnabled": "deduplicationEnabled",
	"deduplicationSnapshotIntervalSeconds": "deduplicationSnapshotInterval",
	"delayedDeliveryEnabled":               delayedRoute, "delayedDeliveryMaxDelayInMillis": delayedRoute, "delayedDeliveryTickTimeMillis": delayedRoute,
	"dispatchRate": "dispatchRate", "dispatcherPauseOnAckStatePersistentEnabled": "dispatcherPauseOnAckStatePersistent",
	"entryFilters": "entryFilters", "inactiveTopicPolicies": "inactiveTopicPolicies",
	"maxConsumerPerTopic": "maxConsumers", "maxConsumersPerSubscription": "maxConsumersPerSubscription",
	"maxMessageSize": "maxMessageSize", "maxProducerPerTopic": "maxProducers", "maxSubscriptionsPerTopic": "maxSubscriptionsPerTopic",
	"maxUnackedMessagesOnConsumer": "maxUnackedMessagesOnConsumer", "maxUnackedMessagesOnSubscription": "maxUnackedMessagesOnSubscription",
	"messageTTLInSeconds": "messageTTL", "publishRate": "publishRate", "replicatorDispatchRate": "replicatorDispatchRate",
	"retentionPolicies": "retention", "schemaCompatibilityStrategy": strategyRoute, "schemaValidationEnforced": validationRoute,
	"subscribeRate": "subscribeRate", "subscriptionDispatchRate": "subscriptionDispatchRate",
	"subscriptionExpirationTimeInMinutes": "subscriptionExpirationTime", "subscriptionPolicies": "dispatchRate",
	"subscriptionTypesEnabled": "subscriptionTypesEnabled",
}

const (
	delayedRoute    = "delayedDelivery"
	strategyRoute   = "schemaCompatibilityStrategy"
	validationRoute = "schemaValidationEnforced"
)

// MirroredPolicies returns those of a topic's policies that SetPolicy can write, as every release reads them back.
func MirroredPolicies(all map[string]any) map[string]any {
	kept := map[string]any{}
	for name, value := range all {
		if policyRoutes[name] != "" && value != nil {
			kept[name] = value
		}
	}
	for name, unset := range map[string]string{
		validationRoute: "false", "dispatcherPauseOnAckStatePersistentEnabled": "false", "delayedDeliveryMaxDelayInMillis": "0",
	} {
		if text, _ := json.Marshal(kept[name]); string(text) == unset { // it was decoded
			delete(kept, name)
		}
	}
	if quotas, ok := kept["backLogQuotaMap"].(map[string]any); ok {
		for _, quota := range quotas {
			if fields, ok := quota.(map[string]any); ok {
				if fields["limitSize"] == nil {
					fields["limitSize"] = fields["limit"]
				}
				delete(fields, "limit") // its older name
			}
		}
	}
	return kept
}

// PolicyWrites returns the units that SetPolicy must be given to turn some policies into others.
func PolicyWrites(has, wanted merge.Units) []string {
	var units []string
	for _, unit := range slices.Sorted(maps.Keys(has.Diff(wanted))) {
		isDelayed := func(unit string) bool { return policyRoutes[document.Path(unit)[0]] == delayedRoute }
		if !isDelayed(unit) || !slices.ContainsFunc(units, isDelayed) {
			units = append(units, unit)
		}
	}
	return units
}

// SetPolicy gives one of a topic's policies the value that it has among those wanted, or removes it.
func (c *Client) SetPolicy(ctx context.Context, t Topic, scope, unit string, wanted merge.Units) error {
	path := append(document.Path(unit), "")
	route, entry := policyRoutes[path[0]], path[1]
	if route == "" {
		return &Error{Method: http.MethodPost, Path: t.path(), Status: http.StatusNotImplemented, Reason: "this geosync cannot set " + unit}
	}
	method, query := http.MethodPost, url.Values{}
	var body any = json.RawMessage(wanted[unit])
	isSet := wanted[unit] != ""
	switch {
	case route == delayedRoute:
		body, isSet = delayedDelivery(wanted)
	case route == "backlogQuota":
		query.Set("backlogQuotaType", entry)
	case route == "messageTTL" || route == "subscriptionExpirationTime":
		query.Set(route, wanted[unit])
	case route == strategyRoute:
		method = http.MethodPut
	case route == validationRoute:
		body, isSet = isSet, true // no route removes it
	case entry != "":
		var own struct{ DispatchRate json.RawMessage }
		_ = json.Unmarshal([]byte(wanted[unit]), &own) // what is unset has none
		route, body = url.QueryEscape(entry)+"/"+route, own.DispatchRate
	}
	if !isSet {
		method, body = http.MethodDelete, nil
		query.Del(route)
	}
	if scope == policy.GlobalScope {
		query.Set("isGlobal", "true")
	}
	_, err := c.call(ctx, method, strings.TrimSuffix(t.path()+"/"+route+"?"+query.Encode(), "?"), body)
	return err
}

func delayedDelivery(wanted merge.Units) (body object, isSet bool) {
	body = object{}
	for name, field := range map[string]string{
		"active": "delayedDeliveryEnabled", "tickTime": "delayedDeliveryTickTimeMillis", "maxDeliveryDelayInMillis": "delayedDeliveryMaxDelayInMillis",
	} {
		if value := wanted[document.Unit(field)]; value != "" {
			body[name] = json.RawMessage(value)
		}
	}
	return body, len(body) > 0
}

// PolicyTopics returns the topic or the partitions in which brokers keep the policies of a namespace's topics, if they have made any.
func (c *Client) PolicyTopics(ctx context.Context, namespace string) ([]Topic, error) {
	return c.withPartitions(ctx, PersistentTopic(namespace, policy.PolicyTopic))
}

// Load has a broker take a topic without the rest of its bundle, as a client's lookup would not.
func (c *Client) Load(ctx context.Context, t Topic) error {
	return c.get(ctx, t.path()+"/stats", &struct{}{})
}

// Unload closes a topic. Its clients reconnect.
func (c *Client) Unload(ctx context.Context, t Topic) error {
	_, err := c.call(ctx, http.MethodPut, t.path()+"/unload", nil)
	return err
}
