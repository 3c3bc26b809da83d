package policy

import (
	"encoding/json"
	"slices"
)

// The words that make a policy destroy something.
const (
	evicting     = "consumer_backlog_eviction"
	whenCaughtUp = "delete_when_subscriptions_caught_up"
)

// The kinds of backlog quota.
const (
	QuotaOfSize = "destination_storage"
	QuotaOfAge  = "message_age"
)

// Policies is the fields whose values the rules compute with, of a namespace, a
// tenant or a partitioned topic. A test holds its names to the table's.
type Policies struct {
	Lists
	Deleted  bool `json:"deleted"` // a broker of this cluster is deleting it
	Migrated bool `json:"migrated"`

	TTLSeconds    *float64         `json:"message_ttl_in_seconds"`
	ExpiryMinutes *float64         `json:"subscription_expiration_time_minutes"`
	Quotas        map[string]Quota `json:"backlog_quota_map"`
	Retention     *Retention       `json:"retention_policies"`
	Inactivity    *Inactivity      `json:"inactive_topic_policies"`

	Persistence struct {
		Bookies      int    `json:"bookkeeperEnsemble"` // 0 for the broker's default
		StorageClass string `json:"managedLedgerStorageClassName"`
	} `json:"persistence"`
	ResourceGroup string `json:"resource_group_name"`
	EntryFilters  struct {
		Names string `json:"entryFilterNames"`
	} `json:"entryFilters"`
	Bundles *struct {
		Boundaries []string `json:"boundaries"`
		Count      int      `json:"numBundles"`
	} `json:"bundles"`

	TenantClusters []string `json:"allowedClusters"`
	Partitions     int      `json:"partitions"`
}

// Lists is a namespace's two cluster lists.
type Lists struct {
	Replication []string `json:"replication_clusters"`
	Allowed     []string `json:"allowed_clusters"`
}

// Quota is one backlog quota.
type Quota struct {
	OldBytes float64  `json:"limit"`
	Bytes    *float64 `json:"limitSize"`
	Seconds  float64  `json:"limitTime"`
	Policy   string   `json:"policy"`
}

// Retention says how long acknowledged messages stay.
type Retention struct {
	Minutes   float64 `json:"retentionTimeInMinutes"`
	Megabytes float64 `json:"retentionSizeInMB"`
}

// Inactivity says when a broker deletes an idle topic.
type Inactivity struct {
	Deletes bool    `json:"deleteWhileInactive"`
	Mode    string  `json:"inactiveTopicDeleteMode"`
	Seconds float64 `json:"maxInactiveDurationSeconds"`
}

// ReadPolicies takes a field that does not parse as unset.
func ReadPolicies(znode []byte) (p Policies) {
	_ = json.Unmarshal(znode, &p)
	return p
}

// Clusters returns those that a tenant's or a namespace's document names.
func (p Policies) Clusters() []string {
	return slices.Concat(p.TenantClusters, p.Replication, p.Allowed)
}

// Listed returns the clusters of both lists, in order and once each.
func (l Lists) Listed() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Replication, l.Allowed))))
}

// Names reports whether either list has the cluster. If not, its brokers destroy the namespace's topics.
func (l Lists) Names(cluster string) bool {
	return slices.Contains(l.Replication, cluster) || slices.Contains(l.Allowed, cluster)
}

// Serves reports whether the cluster's brokers take clients.
func (l Lists) Serves(cluster string) bool {
	return slices.Contains(l.Allowed, cluster) || len(l.Allowed) == 0 && slices.Contains(l.Replication, cluster)
}

// Targets returns, in order, the clusters to which this one copies its messages.
func (l Lists) Targets(cluster string) []string {
	if !slices.Contains(l.Replication, cluster) {
		return nil
	}
	return slices.Sorted(slices.Values(minus(l.Replication, []string{cluster})))
}

func (q Quota) bytes() float64 {
	if q.Bytes == nil {
		return q.OldBytes
	}
	return *q.Bytes
}

func minus(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
