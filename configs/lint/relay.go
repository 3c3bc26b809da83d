package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/keyname"
)

// relays finds, for each link, a key that it stops and that arrives anyway.
func (c *checker) relays() {
	// Only a cluster with a second way in can be reached around a filter.
	waysIn := map[string]int{}
	for _, link := range c.Links {
		waysIn[link.To]++
	}
	suspects := slices.DeleteFunc(slices.Clone(c.Links), func(link cluster.Link) bool {
		return waysIn[link.To] < 2 || Describe(link.Filter) == ""
	})
	if len(suspects) == 0 {
		return
	}
	var lists [][]string
	for _, link := range c.Links {
		lists = append(lists, link.Filter.Include, link.Filter.Exclude)
	}
	slices.SortFunc(lists, slices.Compare)
	keys, err := c.search.examples("*", slices.CompactFunc(lists, slices.Equal), c.OptIn)
	if err != nil {
		c.gaveUp("relays around filters", err)
		return
	}
	keys = append(keys, globalKeys(c.OptIn)...)
	type relay struct {
		key   policy.Key
		route cluster.Route
	}
	found := make([]relay, len(suspects))
	for _, key := range keys {
		f := newFlow(c.Links, key)
		for i, link := range suspects {
			if found[i].route == nil && f.reached[link.To] && !f.carries[ends(link)] {
				found[i] = relay{key, f.around(link, c.Names)}
			}
		}
	}
	for i, link := range suspects {
		if found[i].route != nil {
			c.reportRelay(link, found[i].key, found[i].route)
		}
	}
}

// flow is where one key goes.
type flow struct {
	key      policy.Key
	open     cluster.Graph
	reached  map[string]bool
	carries  map[[2]string]bool
	arrivals map[arrival]map[string]cluster.Route
}

// arrival names the routes to a cluster. Those that are unshared end with no link that has an include.
type arrival struct {
	to       string
	unshared bool
}

func ends(link cluster.Link) [2]string { return [2]string{link.From, link.To} }

func newFlow(links cluster.Graph, key policy.Key) flow {
	f := flow{key, links.Carrying(key), map[string]bool{}, map[[2]string]bool{}, map[arrival]map[string]cluster.Route{}}
	for _, link := range f.open {
		f.carries[ends(link)], f.reached[link.To] = true, true
	}
	return f
}

// relayed returns the routes that pass another cluster.
func (f flow) relayed(a arrival) map[string]cluster.Route {
	if f.arrivals[a] == nil {
		ways := slices.DeleteFunc(slices.Clone(f.open), func(last cluster.Link) bool {
			return a.unshared && last.To == a.to && len(last.Filter.Include) > 0
		})
		f.arrivals[a] = ways.RoutesTo(a.to, "")
		maps.DeleteFunc(f.arrivals[a], func(_ string, route cluster.Route) bool { return len(route) <= 2 })
	}
	return f.arrivals[a]
}

// around returns the route by which a change that a link stops is relayed to
// that link's end, or nil.
func (f flow) around(link cluster.Link, origins func() []string) cluster.Route {
	// Links that each include their own share split the keys on purpose.
	splits := excludedBy(link.Filter, f.key) == "" && !slices.Contains(link.Filter.Without, f.key.Kind)
	arrives := f.relayed(arrival{link.To, splits})
	if len(arrives) == 0 || arrives[link.From] != nil {
		return arrives[link.From]
	}
	stopped := f.open.RoutesTo(link.From, link.To)
	for _, origin := range origins() {
		if stopped[origin] != nil && arrives[origin] != nil {
			return arrives[origin]
		}
	}
	return nil
}

func (c *checker) reportRelay(link cluster.Link, key policy.Key, route cluster.Route) {
	name := keyname.Of(key.Path)
	var hops []string
	for i := range len(route) - 1 {
		hops = append(hops, cluster.Link{From: route[i], To: route[i+1]}.String())
	}
	c.findings = append(c.findings, Finding{
		Type: relayed, Key: name, Route: route,
		Message: fmt.Sprintf("link %s %s, but a key such as %s reaches %s by %s", link, rule(link.Filter, key), name, link.To, route),
		Fix:     fmt.Sprintf("give link %s the same filter, or remove it from link %s", strings.Join(hops, " or "), link),
	})
}
