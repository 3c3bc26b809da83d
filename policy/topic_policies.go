package policy

import (
	"encoding/json"
	"slices"

	"geosync/policy/document"
	"geosync/policy/hold"
)

// topicNames has a topic's name for each of the namespace's fields that the rules compute with.
var topicNames = map[string]string{
	ttl: "messageTTLInSeconds", quotas: "backLogQuotaMap", retention: "retentionPolicies", expiry: "subscriptionExpirationTimeInMinutes",
	inactivity: "inactiveTopicPolicies", persistence: persistence, entryFilters: entryFilters, replication: "replicationClusters",
}

func topicPolicies() *Field {
	f := object(fields{
		topicNames[ttl]: of(Count), topicNames[expiry]: of(Count), topicNames[quotas]: backlogQuotas(),
		topicNames[retention]: retentionPolicies(), topicNames[inactivity]: inactivityPolicies(),
		topicNames[replication]: names().optional(), "shadowTopics": names().optional(),
		persistence: persistencePolicies(), entryFilters: object(fields{"entryFilterNames": of(Text)}),
		"offloadPolicies": offloadPolicies(), "schemaCompatibilityStrategy": schemaStrategy(), "subscriptionTypesEnabled": subscriptionTypes(),
		"dispatchRate": object(dispatchRate()), "subscriptionDispatchRate": object(dispatchRate()), "replicatorDispatchRate": object(dispatchRate()),
		"publishRate": object(publishRate()), "subscribeRate": object(subscribeRate()),
		"autoSubscriptionCreationOverride": object(fields{"allowAutoSubscriptionCreation": of(Flag)}),
		"subscriptionPolicies":             mapOf(of(Anything)).split().is(unbounded),
	}).
		with(Flag, 0, "isGlobal", "deduplicationEnabled", "delayedDeliveryEnabled", "dispatcherPauseOnAckStatePersistentEnabled", "schemaValidationEnforced").
		with(Count, 0, "maxProducerPerTopic", "maxConsumerPerTopic", "maxConsumersPerSubscription", "maxSubscriptionsPerTopic",
			"maxUnackedMessagesOnConsumer", "maxUnackedMessagesOnSubscription", "maxMessageSize", "deduplicationSnapshotIntervalSeconds").
		with(Long, 0, "delayedDeliveryTickTimeMillis", "delayedDeliveryMaxDelayInMillis", "compactionThreshold")
	// Brokers write what their getters say too, and never read it.
	for _, name := range []string{
		"backlogQuota", "compactionThreshold", "deduplication", "deduplicationSnapshotIntervalSeconds", "delayedDeliveryEnabled",
		"delayedDeliveryMaxDelayInMillis", "delayedDeliveryTickTimeMillis", "dispatchRate", "inactiveTopicPolicies", "maxConsumerPerTopic",
		"maxConsumersPerSubscription", "maxMessageSize", "maxProducerPerTopic", "maxSubscriptionsPerTopic", "maxUnackedMessagesOnConsumer",
		"maxUnackedMessagesOnSubscription", "messageTTL", "offloadPolicies", "persistentPolicy", "publishRate", "replicatorDispatchRate",
		"retention", "subscribeRate", "subscriptionDispatchRate", "subscriptionExpirationTimeInMinutes", "replicationClusters",
	} {
		f.Fields[name+"Set"] = of(Anything).is(local)
	}
	f.Fields["globalPolicies"] = of(Anything).is(local)
	return f
}

// spells returns the key's own names for these of a namespace's fields.
func (k Key) spells(names ...string) []string {
	if !k.Kind.IsTopicPolicies() {
		return names
	}
	own := make([]string, 0, len(names))
	for _, name := range names {
		if spelt, has := topicNames[name]; has {
			own = append(own, spelt)
		}
	}
	return own
}

// Inherited returns as much of a namespace's znode as the rules for its topics' policies need.
func Inherited(znode []byte) []byte {
	p := ReadPolicies(znode)
	p.Bundles = nil
	small, _ := json.Marshal(p) // it was read from JSON
	return small
}

// TopicPoliciesPrefix starts the path of each topic's policies under a namespace.
func (k Key) TopicPoliciesPrefix() string { return topicPoliciesRoot + "/" + k.Namespace + "/" }

// LeavesOut reports whether a topic's policies have a list of clusters that lacks one.
func LeavesOut(znode []byte, cluster string) bool {
	list := Place{Key: Key{Kind: TopicPolicies}}.inForce(znode).Replication
	return len(list) > 0 && !slices.Contains(list, cluster)
}

// inForce returns the policies that a znode puts in force. A topic's go over those of its namespace.
func (p Place) inForce(znode []byte) Policies {
	if !p.Key.Kind.IsTopicPolicies() {
		return ReadPolicies(znode)
	}
	all := ReadPolicies(p.Namespace)
	var own map[string]json.RawMessage
	_ = json.Unmarshal(znode, &own) // a broker reads none in what does not parse
	for name, spelt := range topicNames {
		if value := string(own[spelt]); value != "" && value != "null" && value != "[]" {
			_ = json.Unmarshal([]byte(`{"`+name+`":`+value+`}`), &all) // as in ReadPolicies
		}
	}
	return all
}

// topicRisks returns the fields of a topic's policies that must wait, and the first reason.
func (d *decision) topicRisks(next document.Doc) (waiting []string, reason string) {
	holdBack := func(names []string, why string) {
		if len(names) > 0 && reason == "" {
			reason = why
		}
		waiting = append(waiting, names...)
	}
	if d.facts.guards(hold.Leave) && d.Leaves(d.shown.Data, next.Data) && d.stake().AtStake {
		holdBack(d.Key.spells(replication), hold.Leave)
	}
	for _, r := range d.NewReferences(d.shown.Data, next.Data) {
		if d.lacks(r) {
			holdBack(d.Key.spells(referrers[r.Need]...), hold.Missing)
		}
	}
	if len(waiting) > 0 {
		next = d.withFields(next, d.shown, waiting...)
	}
	holdBack(d.destructive(next), hold.Retention)
	return waiting, reason
}
