package admin

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"time"

	"geosync/policy"
)

const (
	logTenant        = "geosync"
	logNamespace     = logTenant + "/wal"
	logNamespacePath = "/v2/namespaces/" + logNamespace
	replicationRoute = "replication"
	// compactionThresholdBytes must be above 0: that gives the topic its
	// compaction subscription, without which the broker trims the log.
	compactionThresholdBytes = 16 << 20
	noLimit                  = 1 << 30 // messages or bytes a second
	// DefaultHistory is how long the log keeps what compaction has removed, and historyMegabytes how much of it.
	DefaultHistory   = 30 * 24 * time.Hour
	historyMegabytes = 1024
)

// LogTopic returns the name of a cluster's log.
func LogTopic(cluster string) string { return "persistent://" + logNamespace + "/" + cluster }

func (c *Client) logPath() string {
	return "/v2/persistent/" + logNamespace + "/" + url.PathEscape(c.cluster)
}

type object = map[string]any

var (
	oneBundle  = object{"numBundles": 1, "boundaries": []string{"0x00000000", "0xffffffff"}}
	noCreation = object{"allowAutoTopicCreation": false}
)

// KeepHistory sets the retention that the log is to have.
func (c *Client) KeepHistory(history time.Duration) { c.history.Store(&history) }

func (c *Client) logRetention() policy.Retention {
	history := *cmp.Or(c.history.Load(), new(DefaultHistory))
	if history == 0 {
		return policy.Retention{}
	}
	return policy.Retention{Minutes: math.Ceil(history.Minutes()), Megabytes: historyMegabytes}
}

// logPolicies returns the log's namespace policies, both as one document and
// as the calls that set each. They override every broker default that could
// delete, trim, copy or re-create the log, or block or slow its writer or its readers.
func (c *Client) logPolicies() (document object, calls []policyCall) {
	clusters := []string{c.cluster}
	noDeletion := object{
		"deleteWhileInactive": false, "inactiveTopicDeleteMode": "delete_when_no_subscriptions", "maxInactiveDurationSeconds": 86400,
	}
	noQuota := object{"limitSize": -1, "limitTime": -1, "policy": "producer_request_hold"}
	// A rate of 0 or less would leave the brokers' default in force.
	fastDispatch := object{"dispatchThrottlingRateInMsg": noLimit, "dispatchThrottlingRateInByte": noLimit, "ratePeriodInSecond": 1}
	fastPublish := object{"publishThrottlingRateInMsg": noLimit, "publishThrottlingRateInByte": noLimit}
	exclusive := []string{"Exclusive"}
	retention := c.logRetention()
	return object{
			"subscription_types_enabled":           exclusive,
			"max_consumers_per_topic":              0,
			"max_subscriptions_per_topic":          0,
			"topicDispatchRate":                    object{c.cluster: fastDispatch},
			"subscriptionDispatchRate":             object{c.cluster: fastDispatch},
			"publishMaxMessageRate":                object{c.cluster: fastPublish},
			"bundles":                              oneBundle,
			"autoTopicCreationOverride":            noCreation,
			"inactive_topic_policies":              noDeletion,
			"replication_clusters":                 clusters,
			"message_ttl_in_seconds":               0,
			"subscription_expiration_time_minutes": 0,
			"backlog_quota_map":                    object{"destination_storage": noQuota, "message_age": noQuota},
			"compaction_threshold":                 compactionThresholdBytes,
			"retention_policies":                   retention,
		}, []policyCall{
			{http.MethodPost, "autoTopicCreation", noCreation},
			{http.MethodPost, "inactiveTopicPolicies", noDeletion},
			{http.MethodPost, replicationRoute, clusters},
			{http.MethodPost, "messageTTL", 0},
			{http.MethodPost, "subscriptionExpirationTime", 0},
			{http.MethodPost, "backlogQuota?backlogQuotaType=destination_storage", noQuota},
			{http.MethodPost, "backlogQuota?backlogQuotaType=message_age", noQuota},
			{http.MethodPost, "retention", retention},
			{http.MethodPut, "compactionThreshold", compactionThresholdBytes},
			{http.MethodPost, "subscriptionTypesEnabled", exclusive},
			{http.MethodPost, "maxConsumersPerTopic", 0},
			{http.MethodPost, "maxSubscriptionsPerTopic", 0},
			{http.MethodPost, "dispatchRate", fastDispatch},
			{http.MethodPost, "subscriptionDispatchRate", fastDispatch},
			{http.MethodPost, "publishRate", fastPublish},
		}
}

type policyCall struct {
	method, name string
	value        any
}

// CreateLog makes whatever is missing of the log's tenant, namespace and
// topic, and sets the namespace's policies. Repeating it is safe.
func (c *Client) CreateLog(ctx context.Context) error {
	if err := c.CheckName(ctx); err != nil {
		return err
	}
	if err := c.create(ctx, "/v2/tenants/"+logTenant, object{"allowedClusters": []string{c.cluster}}); err != nil {
		return err
	}
	// A new namespace has its policies from the start, or a peer's waiting
	// reader could auto-create the topic.
	document, _ := c.logPolicies()
	if _, refusal := c.call(ctx, http.MethodPut, logNamespacePath, document); refusal != nil {
		found, err := c.call(ctx, http.MethodGet, logNamespacePath, nil)
		if err != nil {
			return refusal
		}
		if err := c.setLogPolicies(ctx, ReadLogNamespace(found)); err != nil {
			return err
		}
	}
	if err := c.create(ctx, c.logPath(), nil); err != nil {
		return err
	}
	return c.restoreGrants(ctx)
}

func (c *Client) setLogPolicies(ctx context.Context, found LogNamespace) error {
	if err := c.admitted(ctx, found); err != nil {
		return err
	}
	_, calls := c.logPolicies()
	for _, call := range calls {
		if call.name == replicationRoute && found.isLentTo(c.cluster) {
			continue
		}
		if _, err := c.call(ctx, call.method, logNamespacePath+"/"+call.name, call.value); err != nil {
			return err
		}
	}
	return nil
}

// DeleteLog removes the log's topic, in use or not. A missing one is no error.
func (c *Client) DeleteLog(ctx context.Context) error {
	if err := c.keepGrants(ctx); err != nil {
		return err
	}
	path := c.logPath()
	if count, err := c.LogPartitions(ctx); err == nil && count > 0 {
		path += "/partitions"
	}
	return c.remove(ctx, path, true)
}

// UnloadLog closes the log on its broker, which disconnects its producer and readers.
func (c *Client) UnloadLog(ctx context.Context) error {
	return c.Unload(ctx, PersistentTopic(logNamespace, c.cluster))
}

// Compact starts a compaction of the log, unless one is running.
func (c *Client) Compact(ctx context.Context) error {
	return c.create(ctx, c.logPath()+"/compaction", nil)
}

// Compaction is the state of the log's latest compaction since its broker loaded it.
type Compaction struct {
	Status    string `json:"status"` // NOT_RUN, RUNNING, SUCCESS or ERROR
	LastError string `json:"lastError"`
}

// CompactionStatus reports on the log's latest compaction.
func (c *Client) CompactionStatus(ctx context.Context) (Compaction, error) {
	var status Compaction
	err := c.get(ctx, c.logPath()+"/compaction", &status)
	return status, err
}
