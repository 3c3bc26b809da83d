package lint

import (
	"fmt"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
	"geosync/policy/keyname"
)

// relays finds, for each link, a key that it stops and that arrives anyway.
func (c *checker) relays() {
	// Only a cluster with a second way in can be reached around a filter.
	suspects := slices.DeleteFunc(slices.Clone(c.Links), func(link cluster.Link) bool {
		return Describe(link.Filter) == "" || len(c.Links.Into(link.To)) < 2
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
	for _, link := range suspects {
		for _, key := range keys {
			if route := c.around(link, key); route != nil {
				c.reportRelay(link, key, route)
				break
			}
		}
	}
}

// around returns the route by which a change that a link stops is relayed to
// that link's end, or nil.
func (c *checker) around(link cluster.Link, key policy.Key) cluster.Route {
	if link.Filter.Allows(key) {
		return nil
	}
	open := c.Links.Carrying(key)
	ways := slices.Clone(open)
	if excludedBy(link.Filter, key) == "" && !slices.Contains(link.Filter.Without, key.Kind) {
		// Links that each include their own share split the keys on purpose.
		ways = slices.DeleteFunc(ways, func(last cluster.Link) bool { return last.To == link.To && len(last.Filter.Include) > 0 })
	}
	arrives := ways.RoutesTo(link.To, "")
	if route := arrives[link.From]; route != nil {
		return route
	}
	stopped := open.RoutesTo(link.From, link.To)
	for _, origin := range c.Names() {
		if stopped[origin] != nil && len(arrives[origin]) > 2 {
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
