package failover

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

// maxListed bounds the blockers of one kind in a namespace.
const maxListed = 20

// judgeMirror finds what keeps the target from learning of all that its peers have, and from making it.
func (r *Readiness) judgeMirror(g configs.Group, target inventory, sources []inventory) {
	r.judgeCopies(target, sources)
	for _, stock := range append([]inventory{target}, sources...) {
		for _, ns := range stock.Namespaces {
			if ns.Mirror.Unchecked || ns.Mirror.LagSeconds > maxLag.Seconds() {
				r.block("mirror", "wait, and check again", "%s is still comparing the topics of %s with its log, or making them", stock.Cluster, ns.Name)
			}
			if stock.Cluster != r.Cluster {
				r.judgeFailures(stock.Cluster, ns)
			}
		}
	}
	for _, source := range sources {
		r.judgeDeletes(source)
	}
	var unmirrored []string
	for _, ns := range target.Namespaces {
		if len(ns.Mirror.Kinds) < len(policy.MirroredKinds()) {
			unmirrored = append(unmirrored, ns.Name)
		}
		r.judgeRoutes(g, ns)
		r.judgeUnread(ns)
		if ns.Mirror.Ignored {
			r.block("mirror", "give its brokers the peers' topicPoliciesServiceClassName, or set those policies without --global",
				"the brokers of %s do not read the global topic policies that its peers keep in the configuration store for %s", r.Cluster, ns.Name)
		}
		if target.UnloadsUnlisted && len(ns.Replication) > 1 && !slices.Contains(ns.Replication, r.Cluster) {
			r.block("unloads", "upgrade its brokers to Pulsar 4.2, or run: pulsar-admin namespaces set-clusters "+ns.Name+" --clusters "+r.with(ns.Replication),
				"the brokers of %s unload %s whenever its policies change, since it is not one of its replication clusters", r.Cluster, ns.Name)
		}
	}
	if len(unmirrored) > 0 && target.MirrorError == "" {
		r.note("the file's `mirror` leaves out some of what these have, so applications may lack it on %s: %s", r.Cluster, firstFew(unmirrored))
	}
}

// judgeDeletes finds what a source still has, and the log no longer gives the target.
func (r *Readiness) judgeDeletes(source inventory) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(source.Holds)), func(name string) bool {
		reason := source.Holds[name]
		return reason != hold.Delete && reason != hold.Brake || !keyname.At(keyname.Path(name)).Kind.IsMirrored()
	})
	for _, name := range names[:min(len(names), maxListed)] {
		r.block("mirror", "if it is needed: geosync holds reject "+display.ShellWord(name)+" --cluster "+source.Cluster+"; or else approve that hold",
			"%s has %s, whose delete it holds, and %s may lack it", source.Cluster, name, r.Cluster)
	}
}

// judgeUnread finds the copies that fill up with geo-replicated messages.
func (r *Readiness) judgeUnread(ns namespace) {
	var found []loose
	for _, s := range ns.Mirror.Loose {
		whole := loose{Topic: policy.WholeTopic(s.Topic), Name: s.Name}
		if s.IsUnread && !slices.Contains(found, whole) && len(found) < maxListed {
			found = append(found, whole)
			r.block("positions", whole.fix(), "nobody reads %s of %s on %s, so its backlog grows, and a quota would then stop the producers", s.Name, whole.Topic, r.Cluster)
		}
	}
}

func (s loose) fix() string {
	return fmt.Sprintf("on the cluster of its consumers: pulsar-admin topics set-replicated-subscription-status %s --subscription %s --enable",
		display.ShellWord(s.Topic), display.ShellWord(s.Name))
}

// judgeRoutes finds the kinds that a filter stops, though it lets their namespace through.
func (r *Readiness) judgeRoutes(g configs.Group, ns namespace) {
	for _, peer := range g.Clusters {
		var stopped []string
		for _, kind := range policy.MirroredKinds() {
			example := policy.Key{Path: ns.key().Path, Kind: kind, Tenant: ns.key().Tenant, Namespace: ns.Name}
			if ns.Mirror.has(kind) && r.cfg.Links.Carrying(example).Between(peer, r.Cluster) == nil {
				stopped = append(stopped, kind.Name())
			}
		}
		if len(stopped) > 0 && peer != r.Cluster && r.cfg.Links.Carrying(ns.key()).Between(peer, r.Cluster) != nil {
			r.block("mirror", "add them to the links' includeKinds, or take them out of excludeKinds",
				"no link carries the %s of %s from %s to %s", firstFew(stopped), ns.Name, peer, r.Cluster)
		}
	}
}

func (r *Readiness) judgeFailures(cluster string, ns namespace) {
	for _, failure := range ns.Mirror.Failures[:min(len(ns.Mirror.Failures), maxListed)] {
		r.block("mirror", "mend what its broker names; the sidecar tries again by itself", "%s %s", cluster, failure)
	}
}

// judgeCopies finds what no failover mends.
func (r *Readiness) judgeCopies(target inventory, sources []inventory) {
	if target.MirrorError != "" {
		r.block("mirror", "run `geosync doctor`", "%s cannot say which topics it lacks: %s", r.Cluster, target.MirrorError)
	}
	var replicated []string
	for _, ns := range target.Namespaces {
		r.judgeFailures(r.Cluster, ns)
		r.judgeLoose(ns, sources)
		if ns.isReplicatedTo(r.Cluster) {
			replicated = append(replicated, ns.Name)
		}
	}
	if len(replicated) > 0 && target.CreatesRemotely {
		r.block("new-topics", "set createTopicToRemoteClusterForReplication=false in the broker.conf of each broker of "+r.Cluster+", and restart them",
			"while a peer is dead, a new topic hangs on %s in %s", r.Cluster, firstFew(replicated))
	}
}

// judgeLoose finds the subscriptions whose unread messages the target does not keep. A failover makes them at its earliest message.
func (r *Readiness) judgeLoose(ns namespace, sources []inventory) {
	backlogs := map[[2]string]status.Backlog{}
	for _, source := range sources {
		for _, theirs := range source.Namespaces {
			for _, b := range theirs.Backlogs {
				backlogs[[2]string{b.Topic, b.Subscription}] = b
			}
		}
	}
	var found []loose
	for _, s := range ns.Mirror.Loose {
		b, hasBacklog := backlogs[[2]string{s.Topic, s.Name}]
		outlasts := hasBacklog && (float64(b.Bytes) > s.RetainBytes || time.Since(b.Oldest).Seconds() > s.RetainSeconds)
		s.Topic = policy.WholeTopic(s.Topic)
		if !s.IsHere && (s.RetainSeconds <= 0 || s.RetainBytes <= 0 || outlasts) && !slices.Contains(found, s) && len(found) < maxListed {
			found = append(found, s)
		}
	}
	for _, s := range found {
		r.block("positions", "give the topic a retention that covers the backlog, or "+s.fix(), "the consumers of %s would skip unread messages of %s: Pulsar does not replicate the subscription, and %s does not retain its backlog",
			s.Name, s.Topic, r.Cluster)
	}
}

func (ns namespace) isReplicatedTo(cluster string) bool {
	return len(ns.Replication) > 1 && slices.Contains(ns.Replication, cluster)
}
