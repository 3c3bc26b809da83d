package configs

import (
	"slices"

	"geosync/policy"
)

// without returns the kinds that a link leaves behind.
func (l *loader) without(include, exclude field) []policy.Kind {
	if include.isEmptyList() {
		l.report(include.line, "includeKinds is an empty list",
			"leave the key out to include every kind, or remove the link to send nothing")
	}
	included, excluded := l.kindsAmong(include, policy.FilteredKinds()), l.kindsAmong(exclude, policy.FilteredKinds())
	var without []policy.Kind
	for _, kind := range policy.FilteredKinds() {
		wanted := len(included) == 0 || slices.ContainsFunc(included, func(k policy.Kind) bool { return k.Within(kind) })
		if !wanted || slices.ContainsFunc(excluded, func(k policy.Kind) bool { return kind.Within(k) }) {
			without = append(without, kind)
		}
	}
	for _, kind := range included {
		if slices.Contains(without, kind) {
			l.report(exclude.line, "excludeKinds takes out "+kind.Name()+", which includeKinds names",
				"an excluded kind takes those under it, so remove one of the two")
		}
	}
	return without
}

func (l *loader) kindsAmong(f field, choices []policy.Kind) []policy.Kind {
	names := policy.KindNames(choices)
	var kinds []policy.Kind
	for _, name := range list(l, f, oneOf("a kind of object", names...)) {
		kinds = append(kinds, choices[slices.Index(names, name)])
	}
	return kinds
}
