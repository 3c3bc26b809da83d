package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	policiesRoot = "/admin/policies"
	topicsRoot   = "/admin/partitioned-topics"
	// These keep every list of children far below jute.maxbuffer.
	namespacesPerTenant = 1000
	topicsPerNamespace  = 100
	// finalTTL is what every namespace of a data set has, whatever its history.
	finalTTL = 3600
)

// dataSet is znodes in levels. A znode's parent is in an earlier level, or is that of all its level.
type dataSet [][]znode

func tenantDocument(cluster string) []byte {
	clusters, _ := json.Marshal(slices.Compact([]string{cluster, "west"})) // strings always encode
	return fmt.Appendf(nil, `{"adminRoles":["bench-admin"],"allowedClusters":%s}`, clusters)
}

// namespaceDocument is what Pulsar 4.2.4 writes for a namespace with only its TTL set.
func namespaceDocument(cluster string, ttl int) []byte {
	return fmt.Appendf(nil, `{"auth_policies":{"namespace_auth":{},"destination_auth":{},"subscription_auth_roles":{}},`+
		`"replication_clusters":[%q],"allowed_clusters":[],`+
		`"bundles":{"boundaries":["0x00000000","0x40000000","0x80000000","0xc0000000","0xffffffff"],"numBundles":4},`+
		`"backlog_quota_map":{},"clusterDispatchRate":{},"topicDispatchRate":{},"subscriptionDispatchRate":{},`+
		`"replicatorDispatchRate":{},"clusterSubscribeRate":{},"publishMaxMessageRate":{},"latency_stats_sample_rate":{},`+
		`"message_ttl_in_seconds":%d,"deleted":false,"encryption_required":false,"subscription_auth_mode":"None",`+
		`"offload_threshold":-1,"offload_threshold_in_seconds":-1,"schema_compatibility_strategy":"UNDEFINED",`+
		`"schema_validation_enforced":false,"subscription_types_enabled":[],"properties":{},"migrated":false}`, cluster, ttl)
}

// namespaceSet has two levels: tenants, and their namespaces.
func namespaceSet(cluster string, count int) dataSet {
	var tenants, namespaces []znode
	document := namespaceDocument(cluster, finalTTL)
	for i := range count {
		tenant := fmt.Sprintf("%s/bench-%04d", policiesRoot, i/namespacesPerTenant)
		if i%namespacesPerTenant == 0 {
			tenants = append(tenants, znode{tenant, tenantDocument(cluster)})
		}
		namespaces = append(namespaces, znode{fmt.Sprintf("%s/namespace-%07d", tenant, i), document})
	}
	return dataSet{tenants, namespaces}
}

// topicSet has this many keys, at least 3. Nearly all are partitioned topics, whose names and settings vary.
func topicSet(cluster string, keys int) dataSet {
	d := namespaceSet(cluster, max(keys/topicsPerNamespace, 1))
	mirror := func(level []znode, suffix string) (containers []znode) {
		for _, z := range level {
			containers = append(containers, znode{path: topicsRoot + z.path[len(policiesRoot):] + suffix})
		}
		return containers
	}
	domains := mirror(d[1], "/persistent")
	random := rand.New(rand.NewPCG(1, 1)) // every call gives the same set
	topics := make([]znode, keys-d.keys())
	for i := range topics {
		topics[i] = variedTopic(domains[i*len(domains)/len(topics)].path, random)
	}
	return append(d, mirror(d[0], ""), mirror(d[1], ""), domains, topics)
}

var words = strings.Fields(`orders payments invoices shipments returns clicks sessions audit metrics alerts
	created updated failed raw enriched retry dlq eu us apac web mobile batch stream`)

// variedTopic has a name of up to three words and an id, and up to 64 partitions. One in three has properties.
func variedTopic(domain string, random *rand.Rand) znode {
	word := func() string { return words[random.IntN(len(words))] }
	name := ""
	for range 1 + random.IntN(3) {
		name += word() + "-"
	}
	properties := ""
	if random.IntN(3) == 0 {
		properties = fmt.Sprintf(`,"properties":{"owner":"team-%s-%d","ticket":"%08x"}`, word(), random.IntN(100), random.Uint32())
	}
	document := fmt.Appendf(nil, `{"partitions":%d,"deleted":false%s}`, 1+random.IntN(64), properties)
	return znode{fmt.Sprintf("%s/%s%012x", domain, name, random.Uint64()>>16), document}
}

var benchTenant = regexp.MustCompile(`/bench-\d+/`)

// inLocalTenant moves all that lies under a set's tenants into geosync's own tenant, which
// does not replicate. A broker reacts to those znodes as to any others.
func (d dataSet) inLocalTenant() (moved dataSet) {
	for _, level := range d {
		if !benchTenant.MatchString(level[0].path) {
			continue
		}
		level = slices.Clone(level)
		for i, z := range level {
			level[i].path = benchTenant.ReplaceAllLiteralString(z.path, "/geosync/")
		}
		moved = append(moved, level)
	}
	return moved
}

func (d dataSet) keys() (count int) {
	for _, level := range d {
		if level[0].data != nil {
			count += len(level)
		}
	}
	return count
}

// families lists the parents of the last level.
func (d dataSet) families() (all []family) {
	for _, z := range d[len(d)-1] {
		if parent := path.Dir(z.path); len(all) == 0 || all[len(all)-1].path != parent {
			all = append(all, family{path: parent})
		}
		all[len(all)-1].children++
	}
	return all
}
