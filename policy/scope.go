package policy

import (
	"path"
	"slices"
	"strings"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// Scope is what one cluster's operators chose beyond the defaults.
type Scope struct {
	// OptIn names the Optional paths that replicate.
	OptIn []string
	Local []Local
	// RateLimitsFrom names a cluster whose rate limits this one shows under its
	// own name, wherever it has none of its own.
	RateLimitsFrom string
}

// Local names fields of namespaces that neither leave a cluster nor enter it.
// The two cluster lists are local together, on every cluster or on none.
type Local struct {
	Namespaces []string // globs, as Key.Under takes them
	Fields     []string
}

// Under reports whether a glob names the key or something above it. A glob is
// "tenant" or "tenant/namespace", each part in the syntax of path.Match; a
// malformed one matches nothing.
func (k Key) Under(glob string) bool {
	tenant, namespace, hasNamespace := strings.Cut(glob, "/")
	if k.Tenant == "" || !matches(tenant, k.Tenant) {
		return false
	}
	_, name, ok := strings.Cut(k.Namespace, "/")
	// A legacy name is "cluster/namespace", and a star must span its slash,
	// or excluding "acme/*" would let it through.
	return !hasNamespace || ok && matches(namespace, strings.ReplaceAll(name, "/", "\x00"))
}

func matches(glob, name string) bool {
	ok, err := path.Match(glob, name)
	return ok && err == nil
}

// localFields never leave this cluster.
func (p Place) localFields() []string {
	names := alwaysLocal[p.Key.Kind]
	if p.Key.Kind != Namespace {
		return names
	}
	// Every fresh cluster makes these with only itself listed, and a union of
	// those lists would start geo-replication.
	if p.Key.Namespace == "public/default" || p.Key.Namespace == functions {
		names = append(names, clusterLists...)
	}
	for _, rule := range p.Scope.Local {
		if slices.ContainsFunc(rule.Namespaces, p.Key.Under) {
			names = append(names, rule.Fields...)
		}
	}
	return names
}

// Keeps reports whether a unit is a setting that never leaves this cluster. A broker's flags are no settings.
func (p Place) Keeps(unit string) bool {
	return slices.Contains(p.localFields(), field(unit)) && !p.Key.IsFlag(unit)
}

// IsFlag reports whether a unit only says what a broker is doing with the key.
func (k Key) IsFlag(unit string) bool { return k.has(local, unit) }

func (p Place) hasLocalLists() bool { return slices.Contains(p.localFields(), replication) }

// borrowRateLimits adds no cell, so a borrowed limit never travels.
func (p Place) borrowRateLimits(view merge.Units) {
	if p.Key.Kind != Namespace || p.Scope.RateLimitsFrom == "" {
		return
	}
	for _, name := range rateLimits {
		own, theirs := document.Unit(name, p.Cluster), view[document.Unit(name, p.Scope.RateLimitsFrom)]
		if view[own] == "" && theirs != "" {
			view[own] = theirs
		}
	}
}

// returnRateLimits undoes borrowRateLimits, for a doc that is about to give cells.
func (p Place) returnRateLimits(units merge.Units) {
	if p.Key.Kind != Namespace || p.Scope.RateLimitsFrom == "" {
		return
	}
	for _, name := range rateLimits {
		if own := document.Unit(name, p.Cluster); units[own] == units[document.Unit(name, p.Scope.RateLimitsFrom)] {
			delete(units, own)
		}
	}
}

// Shares reports whether a unit of this cluster's znode should equal its peers'.
func (p Place) Shares(unit string) bool {
	name := field(unit)
	borrowed := p.Scope.RateLimitsFrom != "" && slices.Contains(rateLimits, name) && unit == document.Unit(name, p.Cluster)
	return !borrowed && !slices.Contains(p.localFields(), name)
}
