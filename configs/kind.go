package configs

import (
	"slices"

	"geosync/policy"
)

var kindNames = []string{
	policy.Tenant:           "tenants",
	policy.Namespace:        "namespaces",
	policy.PartitionedTopic: "partitionedTopics",
	policy.ResourceGroup:    "resourceGroups",
	policy.ClusterRecord:    "clusterRecords",
}

// KindName returns the file's name for a kind of object.
func KindName(kind policy.Kind) string {
	if kind == policy.FailoverDecision {
		return "failoverDecisions" // which no filter can name
	}
	return kindNames[kind]
}

// Kinds lists every kind that a filter can name, parents first.
func Kinds() []policy.Kind {
	return []policy.Kind{policy.Tenant, policy.Namespace, policy.PartitionedTopic, policy.ResourceGroup, policy.ClusterRecord}
}

// within reports whether a kind is another, or lies under it.
func within(kind, other policy.Kind) bool {
	return kind == other || other < kind && kind <= policy.PartitionedTopic
}

// without returns the kinds that a link leaves behind.
func (l *loader) without(include, exclude field) []policy.Kind {
	if include.isEmptyList() {
		l.report(include.line, "includeKinds is an empty list",
			"leave the key out to include every kind, or remove the link to send nothing")
	}
	included, excluded := l.kinds(include), l.kinds(exclude)
	var without []policy.Kind
	for _, kind := range Kinds() {
		wanted := len(included) == 0 || slices.ContainsFunc(included, func(k policy.Kind) bool { return within(k, kind) })
		if !wanted || slices.ContainsFunc(excluded, func(k policy.Kind) bool { return within(kind, k) }) {
			without = append(without, kind)
		}
	}
	for _, kind := range included {
		if slices.Contains(without, kind) {
			l.report(exclude.line, "excludeKinds takes out "+KindName(kind)+", which includeKinds names",
				"an excluded kind takes those under it, so remove one of the two")
		}
	}
	return without
}

func (l *loader) kinds(f field) []policy.Kind {
	var kinds []policy.Kind
	for _, name := range list(l, f, oneOf("a kind of object", kindNames[1:]...)) {
		kinds = append(kinds, policy.Kind(slices.Index(kindNames, name)))
	}
	return kinds
}
