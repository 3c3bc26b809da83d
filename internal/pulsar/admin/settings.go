package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"geosync/policy"
)

// Unsafe is a policy under which the log could be lost, or its writer blocked.
type Unsafe struct {
	Setting string // its name for people
	Level   string // "namespace", "topic" or "global topic"
	Value   string // as JSON
	Harm    string
	repairs []policyCall // each name is a whole path
}

// rule is what one policy must be.
type rule struct {
	setting, harm string
	field         string // in the namespace's document
	route         string // sets it on the namespace, and removes it from the topic
	topicRoute    string // reads it from the topic; empty if topics do not have it
	safe          func(value []byte, cluster string) bool
}

// is makes a rule's test. No value is safe unless it is set, since the
// brokers' default would count.
func is[T any](safe func(value T, cluster string) bool) func([]byte, string) bool {
	return func(data []byte, cluster string) bool {
		var value *T
		return json.Unmarshal(data, &value) == nil && value != nil && safe(*value, cluster)
	}
}

type quota struct{ LimitSize, LimitTime int64 }

// rate is a dispatch rate or a publish rate.
type rate struct {
	DispatchThrottlingRateInMsg, DispatchThrottlingRateInByte int64
	PublishThrottlingRateInMsg, PublishThrottlingRateInByte   int64
}

var (
	isZero = is(func(limit int64, _ string) bool { return limit == 0 })
	isFast = is(func(rates map[string]rate, own string) bool {
		r := rates[own]
		return max(min(r.DispatchThrottlingRateInMsg, r.DispatchThrottlingRateInByte), min(r.PublishThrottlingRateInMsg, r.PublishThrottlingRateInByte)) >= noLimit
	})
)

func (c *Client) rules() []rule {
	return append(slices.Clip(fixedRules), rule{"retention", "is not the file's history", "retention_policies", "retention", "retention",
		is(func(r policy.Retention, _ string) bool { return r == c.logRetention() })})
}

var fixedRules = []rule{
	{"compaction threshold", "lets the broker trim records that were never compacted",
		"compaction_threshold", "compactionThreshold", "compactionThreshold",
		is(func(bytes int64, _ string) bool { return bytes > 0 })},
	{"inactive topic policy", "lets the broker delete the log while no sidecar runs",
		"inactive_topic_policies", "inactiveTopicPolicies", "inactiveTopicPolicies",
		is(func(p struct{ DeleteWhileInactive bool }, _ string) bool { return !p.DeleteWhileInactive })},
	{"message TTL", "lets records expire", "message_ttl_in_seconds", "messageTTL", "messageTTL",
		is(func(seconds int64, _ string) bool { return seconds == 0 })},
	{"subscription expiry", "lets the broker drop the subscription that keeps the records",
		"subscription_expiration_time_minutes", "subscriptionExpirationTime", "",
		is(func(minutes int64, _ string) bool { return minutes == 0 })},
	{"backlog quota", "lets the broker evict records or block the writer", "backlog_quota_map", "backlogQuota", "backlogQuotaMap",
		is(func(quotas map[string]quota, _ string) bool {
			size, hasSize := quotas["destination_storage"]
			age, hasAge := quotas["message_age"]
			return hasSize && hasAge && size.LimitSize < 0 && age.LimitTime <= 0
		})},
	{"topic auto-creation", "lets a reader make a deleted log again, empty", "autoTopicCreationOverride", "autoTopicCreation", "",
		is(func(p struct{ AllowAutoTopicCreation bool }, _ string) bool { return !p.AllowAutoTopicCreation })},
	{"geo-replication", "copies the log to another cluster, or takes it from this one",
		"replication_clusters", replicationRoute, replicationRoute,
		is(func(clusters []string, own string) bool { return slices.Equal(clusters, []string{own}) })},
	{"subscription types", "may keep every reader out", "subscription_types_enabled", "subscriptionTypesEnabled", "",
		is(func(types []string, _ string) bool { return slices.Contains(types, "Exclusive") })},
	{"consumer limit", "may keep a reader out", "max_consumers_per_topic", "maxConsumersPerTopic", "", isZero},
	{"subscription limit", "may keep a reader out", "max_subscriptions_per_topic", "maxSubscriptionsPerTopic", "", isZero},
	{"dispatch rate", "may slow its readers", "topicDispatchRate", "dispatchRate", "", isFast},
	{"subscription dispatch rate", "may slow its readers", "subscriptionDispatchRate", "subscriptionDispatchRate", "", isFast},
	{"publish rate", "may slow its writer", "publishMaxMessageRate", "publishRate", "", isFast},
}

// UnsafePolicies checks the log's namespace, and says whether it is marked as migrated.
func (c *Client) UnsafePolicies(ctx context.Context) (unsafe []Unsafe, migrated bool, err error) {
	document, err := c.call(ctx, http.MethodGet, logNamespacePath, nil)
	if err != nil {
		return nil, false, err
	}
	namespace := ReadLogNamespace(document)
	var policies map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(document, &policies), c.admitted(ctx, namespace)); err != nil {
		return nil, false, err
	}
	_, calls := c.logPolicies()
	for _, r := range c.rules() {
		value := policies[r.field]
		if r.safe(value, c.cluster) || r.route == replicationRoute && namespace.isLentTo(c.cluster) {
			continue
		}
		found := Unsafe{Setting: r.setting, Level: "namespace", Value: string(value), Harm: r.harm}
		if isUnset(value) {
			found.Value = "unset"
		}
		for _, call := range calls {
			if strings.HasPrefix(call.name, r.route) {
				found.repairs = append(found.repairs, policyCall{call.method, logNamespacePath + "/" + call.name, call.value})
			}
		}
		unsafe = append(unsafe, found)
	}
	return unsafe, string(policies["migrated"]) == "true", nil
}

// UnsafeOverrides checks the policies on the log's topic, which beat its namespace's.
func (c *Client) UnsafeOverrides(ctx context.Context) (unsafe []Unsafe, err error) {
	for _, level := range []string{"topic", "global topic"} {
		query := fmt.Sprintf("?isGlobal=%t", level != "topic")
		for _, r := range c.rules() {
			if r.topicRoute == "" {
				continue
			}
			value, err := c.call(ctx, http.MethodGet, c.logPath()+"/"+r.topicRoute+query, nil)
			if err != nil && !isAbsent(err) {
				return unsafe, err
			}
			if isUnset(value) || r.safe(value, c.cluster) {
				continue
			}
			removal := c.logPath() + "/" + r.route + query
			repairs := []policyCall{{http.MethodDelete, removal, nil}}
			if r.route == "backlogQuota" {
				repairs = append(repairs, policyCall{http.MethodDelete, removal + "&backlogQuotaType=message_age", nil})
			}
			unsafe = append(unsafe, Unsafe{r.setting, level, string(value), r.harm, repairs})
		}
	}
	return unsafe, nil
}

// Repair sets a namespace's policy to geosync's own, or removes a topic's.
func (c *Client) Repair(ctx context.Context, unsafe Unsafe) error {
	for _, call := range unsafe.repairs {
		if _, err := c.call(ctx, call.method, call.name, call.value); err != nil {
			return err
		}
	}
	return nil
}

func isUnset(value []byte) bool {
	return slices.Contains([]string{"", "null", "{}", "[]"}, string(value))
}
