package drill

import (
	"fmt"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/configs"
	"geosync/configs/lint"
	"geosync/internal/dr/drill/canaries"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/document"
)

// plan is the way that a canary's changes take.
type plan struct {
	route, back cluster.Route // back is empty over one-way links
	// Whether partitioned topics take each way too.
	topics, topicsBack bool
	// reach is every cluster that can come to have the canary.
	reach []string
}

// newPlan fails, and says what to add, if the file keeps the canary from the target.
func newPlan(cfg *configs.Config, name canary.Name, from, to string) (p plan, err error) {
	explain := func(key string) lint.Explanation {
		e, _ := lint.Explain(cfg, key) // a canary's names are well formed
		return e
	}
	namespace := explain(name.Namespace())
	p.route = routeOf(namespace, from, to)
	p.back = routeOf(namespace, to, from)
	if len(p.route) == 0 {
		return p, whyNoRoute(cfg, namespace, from, to)
	}
	topic := explain(canaries.Topic(name).String())
	p.topics = len(routeOf(topic, from, to)) > 0
	p.topicsBack = len(routeOf(topic, to, from)) > 0
	tenant := explain(string(name))
	for _, c := range cfg.Clusters {
		if c.Name == from || len(routeOf(tenant, from, c.Name)) > 0 {
			p.reach = append(p.reach, c.Name)
		}
		key, _ := policy.ParseKey(namespace.Path)
		if (c.Name == from || c.Name == to) &&
			!(policy.Place{Key: key, Cluster: c.Name, Scope: c.Scope}).Shares(document.Unit("properties", beatKey)) {
			return p, fmt.Errorf("a drill measures with its namespace's properties, which are local on %s; narrow that rule under `local` so that it leaves out %s*", c.Name, canary.Prefix)
		}
	}
	return p, nil
}

func routeOf(e lint.Explanation, from, to string) cluster.Route {
	at := slices.IndexFunc(e.Routes, func(f lint.Flow) bool { return f.From == from && f.To == to })
	if at < 0 {
		return nil
	}
	return e.Routes[at].Route
}

// whyNoRoute names the filters on the shortest route that there would be without any.
func whyNoRoute(cfg *configs.Config, namespace lint.Explanation, from, to string) error {
	open := *cfg
	open.Links = slices.Clone(cfg.Links)
	for i := range open.Links {
		open.Links[i].Filter.Include = nil
		open.Links[i].Filter.Exclude = nil
		open.Links[i].Filter.Without = nil
	}
	unfiltered, _ := lint.Explain(&open, namespace.Key)
	route := routeOf(unfiltered, from, to)
	if len(route) == 0 {
		return fmt.Errorf("no links lead from %s to %s, so %s is no standby of it", from, to, to)
	}
	key, _ := policy.ParseKey(namespace.Path)
	var fixes []string
	for _, link := range cfg.Links {
		if at := slices.Index(route, link.To); at < 1 || route[at-1] != link.From {
			continue
		}
		f := link.Filter
		if slices.Contains(f.Without, key.Kind) {
			fixes = append(fixes, fmt.Sprintf("let the kind namespaces cross the link %s", link))
		}
		if at := slices.IndexFunc(f.Exclude, key.Under); at >= 0 {
			fixes = append(fixes, fmt.Sprintf("narrow the exclude %q of the link %s, so that it leaves out %s*",
				f.Exclude[at], link, canary.Prefix))
		}
		if len(f.Include) > 0 && !slices.ContainsFunc(f.Include, key.Under) {
			fixes = append(fixes, fmt.Sprintf("add %s* to the include of the link %s", canary.Prefix, link))
		}
	}
	return fmt.Errorf("filters keep a drill's canary from reaching %s: %s; then reload the sidecars", to, strings.Join(fixes, ", and "))
}
