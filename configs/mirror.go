package configs

import (
	"slices"

	"gopkg.in/yaml.v3"

	"geosync/policy"
	"geosync/policy/canary"
)

// Mirror is a rule that has namespaces' topics, and what those have, follow on the peers.
type Mirror struct {
	Namespaces []string // globs
	Kinds      []policy.Kind
}

var mirrorKeys = []key{
	{name: "namespaces", example: "[acme/*]", required: true},
	{name: "kinds", example: "[topics, schemas, subscriptions, topicPolicies]"},
}

// mirror returns nil only if the file does not say.
func (l *loader) mirror(f field) []Mirror {
	if f.value == nil {
		return nil
	}
	rules := []Mirror{}
	if f.value.Kind != yaml.SequenceNode {
		l.report(f.line, "mirror is "+describe(f.value), "it must be a list: "+f.usage()+", or [] to turn it off")
		return rules
	}
	for _, item := range f.items() {
		fields, _ := l.fields(item.value, item.line, "the mirror's rule", mirrorKeys)
		l.refuseEmptyLists(fields, "namespaces", "kinds")
		rule := Mirror{Namespaces: set(l.globs(fields["namespaces"])), Kinds: policy.MirroredKinds()}
		if chosen := l.kindsAmong(fields["kinds"], policy.MirroredKinds()); len(chosen) > 0 {
			rule.Kinds = slices.Compact(slices.Sorted(slices.Values(chosen)))
		}
		rules = append(rules, rule)
	}
	return rules
}

// Covers reports whether a namespace with these lists is one of the group's.
func (g Group) Covers(key policy.Key, lists policy.Lists) bool {
	if len(g.Namespaces) > 0 {
		return slices.ContainsFunc(g.Namespaces, key.Under)
	}
	return !canary.Is(key.Tenant) && !canary.Is(g.Name) && slices.ContainsFunc(g.Clusters, lists.Serves)
}

// GroupsOf returns the groups that a namespace with these lists belongs to.
func (c *Config) GroupsOf(key policy.Key, lists policy.Lists) []Group {
	return slices.DeleteFunc(slices.Clone(c.Failover), func(g Group) bool { return !g.Covers(key, lists) })
}

// MirrorsAny reports whether the file has any namespace mirrored.
func (c *Config) MirrorsAny() bool {
	return len(c.Mirror) > 0 || c.Mirror == nil && len(c.Failover) > 0
}

// Mirrors returns the kinds that a cluster mirrors in a namespace with these lists.
func (c *Config) Mirrors(cluster string, key policy.Key, lists policy.Lists) (kinds []policy.Kind) {
	if canary.Is(key.Tenant) {
		return nil
	}
	if c.Mirror == nil && slices.ContainsFunc(c.GroupsOf(key, lists), func(g Group) bool { return slices.Contains(g.Clusters, cluster) }) {
		return policy.MirroredKinds()
	}
	for _, rule := range c.Mirror {
		if slices.ContainsFunc(rule.Namespaces, key.Under) {
			kinds = append(kinds, rule.Kinds...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds)))
}
