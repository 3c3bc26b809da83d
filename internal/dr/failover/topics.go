package failover

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/policy"
)

func (r *Readiness) judgeNamespace(g configs.Group, ns namespace, target inventory) {
	if target.Bookies > 0 && ns.Ensemble > target.Bookies {
		r.block("bookies", "add bookies, or make `persistence` a local field and lower it on "+r.Cluster,
			"%s writes to %d bookies, and %s has %d", ns.Name, ns.Ensemble, r.Cluster, target.Bookies)
	}
	for _, peer := range g.Clusters {
		lacking := slices.DeleteFunc(policy.RateLimits(), func(field string) bool {
			return !slices.Contains(ns.RateLimits[field], peer) || slices.Contains(ns.RateLimits[field], r.Cluster)
		})
		if len(lacking) > 0 {
			r.block("rate-limits", fmt.Sprintf("set them on %s too, or give it `rateLimitsFrom: %s`", r.Cluster, peer),
				"%s has limits for %s and none for %s: %s", ns.Name, peer, r.Cluster, strings.Join(lacking, ", "))
		}
	}
	if !serves(r.Cluster, ns.Replication, ns.Allowed) {
		return // its partitions are made once it is
	}
	if ns.Error != "" {
		r.block("topics", "look at the brokers of "+r.Cluster, "the topics of %s cannot be listed: %s", ns.Name, ns.Error)
		return
	}
	r.judgePartitions(ns, target.MakesPartitions)
}

// judgePartitions allows for brokers that collect idle partitions, and make them again for a client, with no subscription.
func (r *Readiness) judgePartitions(ns namespace, areMadeOnDemand bool) {
	made, isSubscribed := map[string]int{}, map[string]bool{}
	for name, subscriptions := range ns.Topics {
		if whole := policy.WholeTopic(name); whole != name {
			made[whole]++
			isSubscribed[whole] = isSubscribed[whole] || len(subscriptions) > 0
		}
	}
	var idle []string
	for _, topic := range slices.Sorted(maps.Keys(ns.Partitions)) {
		if made[topic] >= ns.Partitions[topic] {
			continue
		}
		lack := fmt.Sprintf("%s has %d of its %d partitions", topic, made[topic], ns.Partitions[topic])
		if areMadeOnDemand && !isSubscribed[topic] {
			idle = append(idle, lack)
		} else {
			r.block("partitions", fmt.Sprintf("on %s: pulsar-admin topics create-missed-partitions %s", r.Cluster, display.ShellWord(topic)), "%s", lack)
		}
	}
	if len(idle) > 0 {
		r.note("%s makes missing partitions when a client comes: %s", r.Cluster, firstFew(idle))
	}
}

// subscribeTo says how to make subscriptions of a topic.
func subscribeTo(topic string, names []string) string {
	var commands []string
	for _, name := range names {
		command := fmt.Sprintf("pulsar-admin topics create-subscription %s --subscription %s --messageId earliest", display.ShellWord(topic), display.ShellWord(name))
		if path, scalable := strings.CutPrefix(topic, "topic://"); scalable {
			command = "PUT /admin/v2/scalable/" + path + "/subscriptions/" + url.PathEscape(name) + ", once the topic exists"
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, "; ")
}

// compare finds what a source has in a namespace, and the target lacks.
func (r *Readiness) compare(source string, theirs namespace, target inventory) {
	if !serves(source, theirs.Replication, theirs.Allowed) {
		return
	}
	at := slices.IndexFunc(target.Namespaces, func(ns namespace) bool { return ns.Name == theirs.Name })
	if at < 0 {
		r.block("namespaces", "see with `geosync check --explain "+theirs.Name+"` whether a link carries it",
			"%s has the namespace %s, and %s does not", source, theirs.Name, r.Cluster)
		return
	}
	ours := target.Namespaces[at]
	if why := cmp.Or(theirs.Error, ours.Error); why != "" {
		r.note("the topics of %s were not compared with those on %s: %s", ours.Name, source, why)
		return
	}
	for _, topic := range slices.Sorted(maps.Keys(theirs.Partitions)) {
		if ours.Partitions[topic] < theirs.Partitions[topic] {
			r.block("partitions", "see with `geosync verify` why they differ", "%s has %d partitions on %s, and %d on %s",
				topic, theirs.Partitions[topic], source, ours.Partitions[topic], r.Cluster)
		}
	}
	missing := map[string][]string{}
	plain := []string{}
	for _, topic := range slices.Sorted(maps.Keys(theirs.Topics)) {
		whole := policy.WholeTopic(topic)
		if _, has := ours.Topics[topic]; !has && whole == topic && (!ours.Mirror.has(policy.PlainTopic) || strings.HasPrefix(topic, "topic://")) {
			plain = append(plain, topic)
		}
		for _, name := range theirs.Topics[topic] {
			if !slices.Contains(ours.Topics[topic], name) && !slices.Contains(missing[whole], name) {
				missing[whole] = append(missing[whole], name)
			}
		}
	}
	if len(plain) > 0 {
		r.note("%s lacks these topics of %s, which clients can use only if it creates topics on demand: %s", r.Cluster, source, firstFew(plain))
	}
	for _, topic := range slices.Sorted(maps.Keys(missing)) {
		slices.Sort(missing[topic])
		r.block("subscriptions", fmt.Sprintf("on %s: %s", r.Cluster, subscribeTo(topic, missing[topic])),
			"%s lacks subscriptions that it has on %s, whose consumers would miss what is produced before they arrive: %s",
			topic, source, firstFew(missing[topic]))
	}
}
