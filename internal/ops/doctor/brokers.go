package doctor

import (
	"maps"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/policy"
)

func (r *Report) inspection(cfg *configs.Config, v Visit) {
	seen := v.Inspection
	if auth.IsDenial(seen.BrokerError) {
		r.find(v.Name, "access", ownAccessFix, "its sidecar may not use its brokers: %s", seen.BrokerError)
		return
	} else if strings.Contains(seen.BrokerError, admin.ErrWrongName.Error()) {
		r.find(v.Name, "name", leaderFix(v.Name, seen.BrokerError), "%s", seen.BrokerError)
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
			holds.CreateRecord(cfg, v.Name, name)+orRetire(cfg, name),
			"it has no record of cluster %s, which %s names", name, seen.Unrecorded[name])
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Gone)) {
		r.find(v.Name, "gone", "correct its record, or open the way to it"+orRetire(cfg, name),
			"%s geo-replicates to %s, which is not in the file and does not answer, so its backlog grows", seen.Gone[name], name)
	}
	for _, reason := range seen.Unreached {
		r.note(v.Name, "%s", reason)
	}
	r.releases(v)
	r.routes(v)
}

func orRetire(cfg *configs.Config, name string) string {
	if _, isMember := cfg.Cluster(name); isMember {
		return ""
	}
	return "; or, if it is gone for good, `geosync retire " + display.ShellWord(name) + "`"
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
