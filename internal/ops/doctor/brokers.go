package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

func (r *Report) inspection(v Visit) {
	seen := v.Inspection
	if isDenial(seen.BrokerError) {
		r.find(v.Name, "access", ownAccessFix, "its sidecar may not use its brokers: %s", seen.BrokerError)
		return
	} else if seen.BrokerError != "" {
		r.find(v.Name, "unreachable", "start its brokers, or correct its admin in the file",
			"its brokers do not answer its sidecar: %s", seen.BrokerError)
		return
	}
	for _, finding := range seen.Findings {
		r.Findings = append(r.Findings, Finding{v.Name, finding})
	}
	if seen.LogError != "" && v.Leader != "" { // with no leader, its reason has said it
		r.find(v.Name, "log", "see the logs of the broker that owns "+admin.LogTopic(v.Name),
			"the log's settings cannot be read: %s", seen.LogError)
	}
	if seen.Unwatched != "" && seen.LogError == "" {
		r.note(v.Name, "a deleted ledger is noticed only when the log is next read whole: %s", seen.Unwatched)
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Unrecorded)) {
		r.find(v.Name, "cluster-record",
			fmt.Sprintf("on %s: pulsar-admin clusters create %s --url ADMIN_URL --broker-url PULSAR_URL", v.Name, name),
			"it has no record of cluster %s, which %s names", name, seen.Unrecorded[name])
	}
	for _, reason := range seen.Unreached {
		r.note(v.Name, "%s", reason)
	}
	r.releases(v)
	r.routes(v)
}

func (r *Report) watches(v Visit) {
	stale := v.Stale()
	for _, reason := range stale {
		r.find(v.Name, "watch", "if that lasts, restart the broker", "%s", reason)
	}
	if leader := v.LeaderStatus(); leader != nil && len(stale) == 0 && len(leader.Watchless) > 0 {
		r.find(v.Name, "watch", "restart those brokers", "these brokers have lost their watch, so each change of a namespace makes its clients reconnect: %s",
			strings.Join(leader.Watchless, ", "))
	}
}

func (r *Report) releases(v Visit) {
	var releases []string
	for _, broker := range v.Inspection.Brokers {
		release, err := policy.ParseRelease(broker.Release)
		switch {
		case err != nil:
			r.note(v.Name, "broker %s was not checked: %s", broker.Address, broker.Error)
			continue
		case !release.IsSupported():
			r.find(v.Name, "release", policy.Upgrade, "broker %s runs Pulsar %s, which has no allowed_clusters, so this cluster takes no change from a peer", broker.Address, broker.Release)
		}
		releases = append(releases, broker.Release)
	}
	if len(releases) > 0 {
		r.note(v.Name, "its brokers run Pulsar %s", strings.Join(slices.Compact(slices.Sorted(slices.Values(releases))), " and "))
	}
}

// routes finds the brokers that bypass the gateway, and holds the rule for
// deletes against them.
func (r *Report) routes(v Visit) {
	seen := v.Inspection
	store, chroot := admin.SplitZooKeeperURL(seen.Store)
	gateways, _ := admin.SplitZooKeeperURL(strings.Join(seen.Gateways, ","))
	wanted := "zk:" + strings.Join(seen.Gateways, ",") + chroot
	if len(gateways) == 0 {
		wanted = seen.Store
	}
	direct, through := 0, 0
	for _, broker := range seen.Brokers {
		hosts, path := admin.SplitZooKeeperURL(broker.ConfigurationStore)
		if local, _ := admin.SplitZooKeeperURL(broker.LocalStore); slices.ContainsFunc(local, func(host string) bool { return slices.Contains(gateways, host) }) {
			r.find(v.Name, "locks", "set its metadataStoreUrl to ZooKeeper itself, and restart it",
				"broker %s keeps its locks on the gateway, which hides the end of a session from it", broker.Address)
		}
		fix := "set its configurationMetadataStoreUrl to " + wanted + ", and restart it"
		switch {
		case broker.Error != "":
		case len(hosts) == 0 || path != chroot:
			r.find(v.Name, "store", fix+"; or correct store in the file",
				"broker %s keeps its configuration in %s, which is not %s", broker.Address, broker.ConfigurationStore, seen.Store)
		case len(gateways) == 0:
			direct++
		case !slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(gateways, host) }):
			through++
		case slices.ContainsFunc(hosts, func(host string) bool { return slices.Contains(store, host) }) || gatewaysAreIdle(v):
			direct++
			r.find(v.Name, "gateway", fix, "broker %s bypasses the gateway, so its writes are logged only afterwards: it uses %s",
				broker.Address, broker.ConfigurationStore)
		default:
			r.note(v.Name, "broker %s uses %s, which the file names neither as the gateway nor as the store",
				broker.Address, broker.ConfigurationStore)
		}
	}
	switch {
	case direct > 0 && !seen.TrustDeletes:
		r.find(v.Name, "drift", "set `drift: {deletes: trust}` for this cluster while any broker goes straight to the store",
			"a delete through a broker that goes straight to the store is undone")
	case through > 0 && through == len(seen.Brokers) && seen.TrustDeletes:
		r.find(v.Name, "drift", "remove `drift: {deletes: trust}` for this cluster",
			"every broker uses the gateway, yet a znode that is deleted straight in the store is deleted on every peer")
	}
}

// gatewaysAreIdle proves, whatever the names, that no broker uses a gateway.
func gatewaysAreIdle(v Visit) bool {
	for _, answer := range v.Sidecars {
		if s := answer.Status; s == nil || s.Gateway != nil && s.Gateway.Sessions > 0 {
			return false
		}
	}
	return true
}
