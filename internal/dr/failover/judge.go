package failover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/hold"
)

// maxLag is how far behind a target may be and still count as ready.
const maxLag = 10 * time.Second

// Readiness says whether a cluster can serve a group. The JSON names are a contract with scripts.
type Readiness struct {
	Group   string `json:"group"`
	Cluster string `json:"cluster"`
	Ready   bool   `json:"ready"` // there are no blockers
	// Active is where the clients are now, if known.
	Active     string           `json:"active"`
	Namespaces []string         `json:"namespaces"`
	Behind     []Behind         `json:"behind"`
	Blockers   []status.Finding `json:"blockers"`
	// Notes need no action, or say what could not be checked.
	Notes      []string `json:"notes"`
	NotCovered []string `json:"notCovered"`

	cfg *configs.Config
}

// Behind bounds what a cluster lacks of one source.
type Behind struct {
	From  string           `json:"from"`
	State status.LinkState `json:"state"`
	// CurrentAsOf is when the cluster last had all of the source's changes, and
	// Seconds how long ago that is. Both are absent if that is not known.
	CurrentAsOf time.Time `json:"currentAsOf,omitzero"`
	Seconds     *float64  `json:"seconds,omitempty"`
}

func (b Behind) String() string {
	if b.Seconds == nil {
		return fmt.Sprintf("may lack any of %s's changes: the link is %s, and has not caught up under this leader", b.From, b.State)
	}
	return fmt.Sprintf("may lack %s's changes of the last %.1fs, since %s: the link is %s",
		b.From, *b.Seconds, b.CurrentAsOf.UTC().Format(time.RFC3339), b.State)
}

func (b Behind) lags() bool {
	return !(status.Link{State: b.State}).Flowing() || b.Seconds == nil || *b.Seconds > maxLag.Seconds()
}

func behind(cfg *configs.Config, leader status.Sidecar) []Behind {
	all := []Behind{}
	for _, link := range cfg.Links.Into(leader.Cluster) {
		seen := leader.LinkFrom(link.From)
		b := Behind{From: link.From, State: cmp.Or(seen.State, status.Down), CurrentAsOf: seen.CurrentAsOf}
		if !b.CurrentAsOf.IsZero() {
			b.Seconds = new(max(0, leader.Time.Sub(b.CurrentAsOf)).Round(time.Millisecond).Seconds())
		}
		all = append(all, b)
	}
	return all
}

func notCovered() []string {
	return []string{
		"messages and the positions of subscriptions, which need Pulsar's geo-replication and replicated subscriptions",
		"scalable topics, and the schemas, topic-level policies and non-partitioned topics of namespaces that are not mirrored",
		"functions, connectors, packages and transactions in flight",
		"the brokers' own settings, and the clients' credentials, certificates and way to the service URL",
	}
}

func (r *Readiness) block(check, fix, format string, args ...any) {
	r.Blockers = append(r.Blockers, status.Finding{Check: check, Problem: fmt.Sprintf(format, args...), Fix: fix})
}

func (r *Readiness) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// firstFew lists names, or the first few of many.
func firstFew(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// judge does no I/O. The sources are the group's other clusters that answered.
func (r *Readiness) judge(cfg *configs.Config, g configs.Group, leader status.Sidecar, target inventory, sources []inventory) {
	r.cfg = cfg
	if target.ProbeError != "" {
		r.block("probe", "look at its brokers and bookies, and run `geosync doctor`",
			"%s cannot produce and consume: %s", r.Cluster, target.ProbeError)
	}
	if !leader.Ready {
		r.block("log", "run `geosync doctor`", "%s takes no writes, so it cannot log a decision: %s", r.Cluster, leader.Reason)
	}
	if g.Automatic && len(cfg.Clusters) < configs.MinVoters {
		r.note("group %s never fails over by itself: with two clusters there is no majority", g.Name)
	}
	r.judgeLinks(cfg, g, leader)
	r.judgeStore(g, target)
	r.judgeLists(target)
	r.judgeMirror(g, target, sources)
	if target.Bookies == 0 {
		r.note("the bookies of %s could not be counted", r.Cluster)
	}
	for _, ns := range target.Namespaces {
		r.Namespaces = append(r.Namespaces, ns.Name)
		r.judgeNamespace(g, ns, target)
	}
	for _, source := range sources {
		if !slices.Contains(source.Records, r.Cluster) {
			r.block("cluster-records", r.createRecord(source.Cluster, r.Cluster),
				"%s has no record of %s, which the group's namespaces name after a failover", source.Cluster, r.Cluster)
		}
		for _, theirs := range source.Namespaces {
			r.compare(source.Cluster, theirs, target)
		}
	}
}

func (r *Readiness) judgeLinks(cfg *configs.Config, g configs.Group, leader status.Sidecar) {
	r.Behind = behind(cfg, leader)
	if len(r.Behind) == 0 {
		r.note("no link leads to %s, so it has none of the changes made elsewhere", r.Cluster)
	}
	for _, peer := range g.Clusters {
		if peer != r.Cluster && len(r.Behind) > 0 && !slices.ContainsFunc(r.Behind, func(b Behind) bool { return b.From == peer }) {
			r.note("no link leads straight from %s to %s, so it may lack any change made there; `geosync status` shows the links between",
				peer, r.Cluster)
		}
	}
	for _, b := range r.Behind {
		fix := "run `geosync status` for the cause; if " + b.From + " is dead, those changes arrive only when it returns"
		switch b.State {
		case status.Paused:
			fix = fmt.Sprintf("geosync resume %s:%s", b.From, r.Cluster)
		case status.Observing:
			fix = "remove `observe` from " + r.Cluster + " in its sidecars' file"
		}
		if b.lags() {
			r.block("lag", fix, "%s %s", r.Cluster, b)
		}
	}
}

// relays returns the links by which the changes of a group's clusters reach another cluster on their way to one.
func relays(cfg *configs.Config, g configs.Group, to string) (links []cluster.Link) {
	for _, peer := range g.Clusters {
		route := cfg.Links.Between(peer, to)
		for i := 1; i < len(route)-1; i++ {
			if !slices.ContainsFunc(links, func(l cluster.Link) bool { return l.From == route[i-1] && l.To == route[i] }) {
				links = append(links, cluster.Link{From: route[i-1], To: route[i]})
			}
		}
	}
	return links
}

func (r *Readiness) judgeRelay(cfg *configs.Config, from string, relay status.Sidecar) {
	for _, b := range behind(cfg, relay) {
		if b.From == from && b.lags() {
			r.block("lag", "run `geosync status` for the cause", "%s, which relays to %s, %s", relay.Cluster, r.Cluster, b)
		}
	}
}

// lasting returns the blockers that a cluster knows of by itself, and that a failover does not mend.
func lasting(cfg *configs.Config, g configs.Group, target inventory) []status.Finding {
	r := Readiness{Cluster: target.Cluster, Blockers: []status.Finding{}, cfg: cfg}
	r.judgeStore(g, target)
	r.judgeCopies(target, nil)
	return r.Blockers
}

func (r *Readiness) judgeStore(g configs.Group, target inventory) {
	for _, key := range slices.Sorted(maps.Keys(target.Holds)) {
		if target.Holds[key] == hold.Separated {
			r.block("holds", "take it out of the group, or see `geosync holds separate --undo`",
				"%s is separated, so it is not the same thing on every cluster", key)
			continue
		}
		if target.Holds[key] == hold.Schema {
			r.block("schemas", "geosync holds approve "+display.ShellWord(key)+" --cluster "+r.Cluster, "%s refuses a version of %s as incompatible", r.Cluster, key)
			continue
		}
		r.block("holds", "review it with `geosync holds --cluster "+r.Cluster+"`, and approve or reject it",
			"a change of %s is held (%s)", key, target.Holds[key])
	}
	for _, glob := range g.Namespaces {
		if !slices.ContainsFunc(target.Namespaces, func(ns namespace) bool { return ns.key().Under(glob) }) {
			r.block("namespaces", "create it, or see with `geosync check --explain` which filter stops it",
				"%s has no namespace that matches %s", r.Cluster, glob)
		}
	}
	named := map[string][]string{}
	for _, ns := range target.Namespaces {
		lists := policy.Lists{Replication: ns.Replication, Allowed: ns.Allowed}
		for _, cluster := range lists.Listed() {
			named[cluster] = append(named[cluster], ns.Name)
		}
		if ns.Migrated {
			r.block("migrated", "choose the cluster that it was migrated to",
				"%s was migrated away from %s, whose brokers send its clients on", ns.Name, r.Cluster)
		}
		if len(ns.Replication) == 0 {
			r.block("namespace-lists", "pulsar-admin namespaces set-clusters "+ns.Name+" --clusters "+cmp.Or(append(ns.Allowed, r.Cluster)...),
				"%s has no replication cluster, so no cluster serves it", ns.Name)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(named)) {
		if !slices.Contains(target.Records, cluster) {
			r.block("cluster-records", r.createRecord(r.Cluster, cluster),
				"%s has no record of the cluster %s, which is named by %s", r.Cluster, cluster, firstFew(named[cluster]))
		}
	}
}

func (r *Readiness) createRecord(on, of string) string {
	return holds.CreateRecord(r.cfg, on, of)
}

// with returns the clusters of some lists and this one, as pulsar-admin takes them.
func (r *Readiness) with(lists ...[]string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(append(slices.Concat(lists...), r.Cluster)))), ",")
}

func (r *Readiness) judgeLists(target inventory) {
	const mended = "`geosync failover to` adds it; or now: pulsar-admin "
	for _, tenant := range slices.Sorted(maps.Keys(target.Tenants)) {
		if allowed := target.Tenants[tenant]; !slices.Contains(allowed, r.Cluster) {
			r.block("tenant-list", mended+"tenants update "+tenant+" --allowed-clusters "+r.with(allowed),
				"the tenant %s does not allow %s", tenant, r.Cluster)
		}
	}
	for _, ns := range target.Namespaces {
		if !serves(r.Cluster, ns.Replication, ns.Allowed) {
			r.block("namespace-lists", mended+"namespaces set-allowed-clusters "+ns.Name+" --clusters "+r.with(ns.Replication, ns.Allowed),
				"the namespace %s does not allow %s", ns.Name, r.Cluster)
		}
	}
}

// judgeAnswers finds sidecars that would split a group's clients.
func (r *Readiness) judgeAnswers(states []status.Failover) {
	var clusters, urls []string
	for _, state := range states {
		if state.Cluster != "" && !slices.Contains(clusters, state.Cluster) {
			clusters = append(clusters, state.Cluster)
		}
		if state.Cluster != "" && !slices.Contains(urls, state.ServiceURL) {
			urls = append(urls, state.ServiceURL)
		}
	}
	switch {
	case len(clusters) > 1:
		r.block("answers", "open the way between the sidecars' api addresses",
			"sidecars send clients to different clusters: %s", firstFew(clusters))
	case len(urls) > 1:
		r.note("sidecars give different URLs for %s, which the group's serviceUrls would settle: %s", clusters[0], firstFew(urls))
	}
	if len(clusters) == 1 {
		r.Active = clusters[0]
	}
}
