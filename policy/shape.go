package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"geosync/internal/document"
	"geosync/internal/lattice"
)

const (
	replication = "replication_clusters"
	allowed     = "allowed_clusters"
	partitions  = "partitions"
)

// spelling is the unit that holds the writer's whole document, less its local
// fields. Its only use is as the template for rendering: it gives a peer the
// origin's empty fields, defaults and order, and all clusters agree on it.
const spelling = "spelling"

type fields = map[string]*document.Shape

func object(f fields) *document.Shape { return &document.Shape{Form: document.Entries, Fields: f} }
func mapOf(each *document.Shape) *document.Shape {
	return &document.Shape{Form: document.Entries, Each: each}
}
func byDefault(json string) *document.Shape { return &document.Shape{Default: json} }

var (
	entries   = mapOf(nil)
	set       = &document.Shape{Form: document.Set}
	unordered = &document.Shape{Unordered: true}
	flag      = byDefault("false")
)

// shapes says what one admin call sets. Stored cells name these units, so
// changing a field's form is a change of the record format.
var shapes = map[Kind]*document.Shape{
	Tenant:           object(fields{"adminRoles": set, "allowedClusters": set}),
	PartitionedTopic: object(fields{"properties": entries, "deleted": flag}),
	ResourceGroup:    object(nil),
	FailoverDecision: object(nil), // its one field is its one unit
	ClusterRecord:    object(fields{"migrated": flag}),
	Namespace: object(fields{
		"auth_policies": object(fields{
			"namespace_auth":          mapOf(unordered),
			"destination_auth":        mapOf(&document.Shape{Form: document.Entries, Each: unordered, Optional: true}),
			"subscription_auth_roles": mapOf(&document.Shape{Form: document.Set, Optional: true}),
		}),
		replication: set,
		allowed:     set,

		"backlog_quota_map":         entries,
		"clusterDispatchRate":       entries,
		"clusterSubscribeRate":      entries,
		"latency_stats_sample_rate": entries,
		"properties":                entries,
		"publishMaxMessageRate":     entries,
		"replicatorDispatchRate":    entries,
		"subscriptionDispatchRate":  entries,
		"topicDispatchRate":         entries,
		"offload_policies": {
			Form: document.Entries, Optional: true,
			Fields: fields{"managedLedgerOffloadReadThreads": byDefault("2")},
		},

		"allowed_topic_property_keys_for_metrics": unordered,
		"subscription_types_enabled":              unordered,

		"delayed_delivery_policies":     {Fields: fields{"maxDeliveryDelayInMillis": byDefault("0")}},
		"deleted":                       flag,
		"encryption_required":           flag,
		"is_allow_auto_update_schema":   byDefault("true"),
		"migrated":                      flag,
		"offload_threshold":             byDefault("-1"),
		"offload_threshold_in_seconds":  byDefault("-1"),
		"schema_compatibility_strategy": byDefault(`"UNDEFINED"`),
		"schema_validation_enforced":    flag,
		"subscription_auth_mode":        byDefault(`"None"`),
	}),
}

var clusterLists = []string{replication, allowed}

func (k Key) shape() *document.Shape { return shapes[k.Kind] }

// safety prefers the largest partition count, and a listed cluster to a
// removed one: the other choice loses messages. Of failover decisions it prefers
// the newest, even between two creates.
func (k Key) safety(unit, value string) int64 {
	switch {
	case k.Kind == FailoverDecision:
		var dated struct {
			Time     int64
			Decision struct{ Time int64 } // in the spelling
		}
		_ = json.Unmarshal([]byte(value), &dated) // what has no time ranks last
		return max(dated.Time, dated.Decision.Time)
	case k.Kind == PartitionedTopic && field(unit) == partitions:
		count, _ := strconv.ParseInt(value, 10, 64)
		return count
	case k.Kind == Namespace && value != "" && slices.Contains(clusterLists, field(unit)):
		return 1
	default:
		return 0
	}
}

// field returns the top-level field that a unit lies in.
func field(unit string) string {
	rest, ok := strings.CutPrefix(unit, "/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// keepFields returns next, but with these fields as old has them.
func keepFields(next, old lattice.Units, names ...string) lattice.Units {
	kept := lattice.Units{}
	maps.Copy(kept, next)
	maps.DeleteFunc(kept, func(unit, _ string) bool { return slices.Contains(names, field(unit)) })
	for unit, value := range old {
		if slices.Contains(names, field(unit)) {
			kept[unit] = value
		}
	}
	return kept
}
