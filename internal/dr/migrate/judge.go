package migrate

import (
	"fmt"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

// Finding is a problem, and what to do about it.
type Finding struct {
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Report is how far a migration is.
type Report struct {
	From       string            `json:"from"`
	To         string            `json:"to"`
	URLs       admin.ClusterURLs `json:"urls"`
	Namespaces []Progress        `json:"namespaces"`
	Blockers   []Finding         `json:"blockers"`
	Warnings   []Finding         `json:"warnings"`
	Done       bool              `json:"done"` // every namespace is drained
}

func (r *Report) block(fix, format string, args ...any) {
	if finding := (Finding{fmt.Sprintf(format, args...), fix}); !slices.Contains(r.Blockers, finding) {
		r.Blockers = append(r.Blockers, finding)
	}
}

func (r *Report) warn(fix, format string, args ...any) {
	if finding := (Finding{fmt.Sprintf(format, args...), fix}); !slices.Contains(r.Warnings, finding) {
		r.Warnings = append(r.Warnings, finding)
	}
}

// Any reports whether a namespace is at one of these stages.
func (r *Report) Any(stages ...string) bool {
	return slices.ContainsFunc(r.Namespaces, func(p Progress) bool { return slices.Contains(stages, p.Stage) })
}

// judgeClusters takes the name of a namespace that blue has migrated, if its URLs are others.
func (r *Report) judgeClusters(cfg *configs.Config, blue, green Cluster, sentElsewhere string) {
	var release [2]int
	_, _ = fmt.Sscanf(blue.Release, "%d.%d", &release[0], &release[1]) // the sidecar has parsed it
	if slices.Compare(release[:], []int{3, 2}) < 0 {
		r.block("upgrade its brokers to 3.2 or later",
			"%s has a broker of Pulsar %s, which cannot migrate a namespace", r.From, blue.Release)
	} else if slices.Compare(release[:], []int{4, 2}) < 0 {
		r.warn("try a namespace that you can spare first",
			"%s has a broker of Pulsar %s, and migration is tested only with 4.2", r.From, blue.Release)
	}
	for _, broker := range blue.Brokers {
		if broker.CheckSeconds <= 0 {
			r.block("set clusterMigrationCheckDurationSeconds above 0 in its broker.conf, and restart it",
				"the broker %s of %s never looks for topics to migrate", broker.Broker, r.From)
		}
		if broker.Error != "" {
			r.warn("make sure that its clusterMigrationCheckDurationSeconds is above 0",
				"the broker %s of %s cannot be asked: %s", broker.Broker, r.From, broker.Error)
		}
		if broker.TLS && r.URLs.BrokerTLS == "" {
			r.warn("give --url pulsar+ssl://HOST:PORT", "clients that reach %s by TLS have no URL to follow", r.From)
		}
	}
	for _, side := range []struct {
		Cluster
		name, other string
	}{{blue, r.From, r.To}, {green, r.To, r.From}} {
		if side.Redirection.WholeCluster {
			r.block("clear the mark with pulsar-admin clusters update-cluster-migration",
				"all of %s is marked as migrated, which terminates its log", side.name)
		}
		if !slices.Contains(side.Records, side.other) {
			r.block(holds.CreateRecord(cfg, side.name, side.other),
				"%s has no record of the cluster %s", side.name, side.other)
		}
	}
	const giveURL = "give --url, as the clients reach "
	if err := checkURLs(r.URLs); err != nil {
		r.block(giveURL+r.To, "%v", err)
	}
	for _, member := range cfg.From("").Clusters {
		isBlue := member.Name == r.From
		if isBlue && leadsTo(r.URLs, member.Pulsar, blue.URLs.Broker, blue.URLs.BrokerTLS) {
			r.block(giveURL+r.To, "the URL for the clients is that of %s itself", r.From)
		} else if member.Name != r.To && leadsTo(r.URLs, member.Pulsar) {
			r.block(giveURL+r.To, "the URL for the clients is that of %s", member.Name)
		}
	}
	if sentElsewhere != "" {
		r.block("give those with --url, or change them with pulsar-admin clusters update-cluster-migration, without --migrated",
			"%s has one set of URLs for all that it migrates, and sends the clients of %s to %s",
			r.From, sentElsewhere, blue.Redirection.To)
	}
}

// sharesLists is false where each cluster keeps the two lists to itself.
func sharesLists(cluster configs.Cluster, key policy.Key) bool {
	return policy.Place{Key: key, Cluster: cluster.Name, Scope: cluster.Scope}.Shares(document.Unit("replication_clusters"))
}

func (r *Report) judgeNamespace(cfg *configs.Config, key policy.Key, blue, green Namespace) {
	name := key.Namespace
	r.judgeScalable(blue)
	if blue.Placement.Migrated {
		return // whatever is wrong now, its backlog needs following
	}
	blue.Contents = blue.persistent()
	needed := []policy.Key{key}
	for _, state := range blue.Topics {
		if topic := admin.PersistentTopic(name, state.Name); topic.Whole() != topic {
			partitioned, _ := policy.ParseKey(keyname.Path(topic.Whole().String()))
			needed = append(needed, partitioned)
			break // a filter treats them alike
		}
	}
	for _, kind := range policy.MirroredKinds() {
		example := policy.Key{Path: key.Path, Kind: kind, Tenant: key.Tenant, Namespace: name}
		if cfg.Links.Carrying(example).Between(r.From, r.To) == nil && cfg.Links.Carrying(key).Between(r.From, r.To) != nil {
			r.block("add it to the links' includeKinds, or take it out of excludeKinds", "no link carries the kind %s from %s to %s", kind.Name(), r.From, r.To)
		}
	}
	if at := slices.IndexFunc(needed, func(k policy.Key) bool { return cfg.Links.Carrying(k).Between(r.From, r.To) == nil }); at >= 0 {
		stays := keyname.Of(needed[at].Path)
		r.block("add a link or widen its filter; geosync check --explain "+stays+" shows the rules",
			"no link carries %s from %s to %s", stays, r.From, r.To)
	}
	if !blue.Placement.Serves(r.From) {
		r.block("leave it out", "%s does not serve %s", r.From, name)
	}
	if green.Placement.Migrated || slices.ContainsFunc(green.Topics, func(t admin.TopicState) bool { return t.Terminated }) {
		r.block("on "+r.To+", lift the namespace's migration mark, and delete its terminated topics once they are drained",
			"%s has itself migrated %s, or terminated a topic in it", r.To, name)
	}
	member, _ := cfg.Cluster(r.To)
	switch replicas := blue.Placement.Replication; {
	case !sharesLists(member, key):
		if !green.Placement.Serves(r.To) {
			r.block("on "+r.To+", run pulsar-admin namespaces set-clusters "+name+" --clusters "+r.To,
				"the cluster lists of %s are local, and %s does not serve it", name, r.To)
		}
	case len(replicas) > 1 && !slices.Contains(replicas, r.To):
		r.block("add "+r.To+" to its replication clusters, or end its geo-replication",
			"%s is geo-replicated between %s, so %s would start to replicate to them", name, strings.Join(replicas, " and "), r.To)
	case len(replicas) > 1:
		r.warn("make sure that its consumers tolerate duplicates",
			"%s is geo-replicated, so consumers may read on %s what they have read on %s", name, r.To, r.From)
	}
	subscribed := func(t admin.TopicState) bool { return len(t.Subscriptions) > 0 }
	unread := Contents{Namespace: name, Topics: slices.DeleteFunc(slices.Clone(blue.Topics), subscribed)}
	if names := unread.wholeTopics(); len(names) > 0 {
		r.warn("subscribe to those whose messages you still need",
			"%s has topics with no subscription, such as %s: their messages stay on %s, out of readers' reach", name, names[0], r.From)
	}
}

// judgeExpiry blocks where green would delete a subscription whose consumers still read on blue.
func (r *Report) judgeExpiry(green, blue Namespace, brokers []admin.MigrationSettings) {
	minutes := 0
	for _, broker := range brokers {
		minutes = max(minutes, broker.ExpiryMinutes)
	}
	placement := green.Placement
	if !placement.Exists {
		placement = blue.Placement
	}
	if placement.ExpiryMinutes != nil {
		minutes = *placement.ExpiryMinutes
	}
	if minutes > 0 {
		r.block("until it is drained: pulsar-admin namespaces set-subscription-expiration-time "+display.ShellWord(blue.Namespace)+" --time 0",
			"%s deletes a subscription of %s that has had no consumer for %d min, with its messages", r.To, blue.Namespace, minutes)
	}
}

// judgeScalable blocks on each scalable topic. A broker would terminate its
// segments, and send their clients to a cluster that knows nothing of the topic.
func (r *Report) judgeScalable(blue Namespace) {
	for _, state := range blue.Topics {
		if !state.Scalable {
			continue
		}
		fix := "move its clients to " + r.To + " yourself, let them read its backlog on " + r.From
		if blue.Placement.Migrated {
			fix += " (if the broker will not load it, lift the namespace's migration mark until the next run)"
		}
		fix += ", and delete it there: DELETE /admin/v2/scalable/" + blue.Namespace + "/" + state.Name
		r.block(fix, "%s is a scalable topic, which Pulsar cannot migrate", blue.topic(state))
	}
}

// concerns reports whether a znode is one of these namespaces, or lies above or under one.
func concerns(path string, namespaces []policy.Key) bool {
	key, _ := policy.ParseKey(path)
	return slices.ContainsFunc(namespaces, func(n policy.Key) bool { return path == n.Parent() || key.Namespace == n.Namespace })
}

func (r *Report) judgeHolds(cluster string, held []holds.Hold, namespaces []policy.Key) {
	for _, h := range held {
		switch {
		case !concerns(h.Path, namespaces):
		case h.Reason == hold.Revocation && !h.Unclear: // it passes in seconds, each time that a broker deletes an idle topic
		case h.Reason == hold.Separated && !slices.Contains(h.SeparatedOn, cluster): // blue and green still share it
		case h.Reason == hold.Separated:
			r.block("see geosync holds separate --undo", "%s %s", h.Key, h.Effect)
		default:
			r.block("decide it; see geosync holds "+keyname.Of(h.Path)+" --cluster "+cluster,
				"%s holds a change of %s (%s)", cluster, h.Key, h.Reason)
		}
	}
}
