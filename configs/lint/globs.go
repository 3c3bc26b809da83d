package lint

import (
	"fmt"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
)

// filters finds links that carry nothing, and globs that decide nothing.
func (c *checker) filters() {
	for _, edge := range edges(c.Links) {
		name := "link " + edge.String()
		if edge.twoWay {
			name = "link " + edge.From + " <-> " + edge.To
		}
		c.filter(name, edge.Filter)
	}
}

func (c *checker) filter(name string, filter cluster.Filter) {
	if len(KindNames(filter)) == 0 {
		fix := "include a kind, or remove the link"
		if !slices.Contains(filter.Without, policy.ClusterRecord) {
			fix = "add `replicate: [/admin/clusters]` for clusterRecords, or include another kind"
		}
		c.report(matchesNothing, name+" carries no kind of object that replicates", fix)
		return
	}
	if len(filter.Include)+len(filter.Exclude) > 0 && slices.Contains(filter.Without, policy.Tenant) {
		c.report(matchesNothing, "the globs of "+name+" match nothing, since it leaves out tenants and all under them",
			"remove them, or include those kinds")
		return
	}
	excludes := cluster.Filter{Exclude: filter.Exclude, OptIn: filter.OptIn}
	for _, glob := range filter.Include {
		what := fmt.Sprintf("include %q of %s", glob, name)
		if keys := c.under(what, glob, filter.Exclude); len(keys) > 0 && !slices.ContainsFunc(keys, excludes.Allows) {
			c.report(matchesNothing, fmt.Sprintf("%s matches only keys that the link excludes, as with %q",
				what, excludedBy(filter, keys[0])),
				"exclude wins, so narrow the exclude or remove the include")
		}
	}
	includes := filter
	includes.Exclude = nil
	for _, glob := range filter.Exclude {
		what := fmt.Sprintf("exclude %q of %s", glob, name)
		if keys := c.under(what, glob, filter.Include); len(keys) > 0 && !slices.ContainsFunc(keys, includes.Allows) {
			c.report(matchesNothing, what+" matches nothing that the link includes", "check its spelling, or remove it")
		}
	}
}

func (c *checker) localGlobs() {
	done := map[string]bool{}
	for _, member := range c.Clusters {
		for _, rule := range member.Scope.Local {
			for _, glob := range rule.Namespaces {
				if !done[glob] {
					done[glob] = true
					c.under(fmt.Sprintf("namespaces %q of local", glob), glob, nil)
				}
			}
		}
	}
}

// under returns examples of the keys under a glob, or reports why it has none.
func (c *checker) under(what, glob string, others []string) []policy.Key {
	keys, err := c.search.examples(glob, [][]string{others}, c.OptIn)
	if err != nil {
		c.gaveUp(what, err)
	} else if len(keys) == 0 {
		fix := "remove it; the tenants pulsar and geosync always stay local, and names have only letters, digits and - _ = : ."
		if strings.HasPrefix(glob, "public/functions") {
			fix = "remove it, or add `replicate: [/admin/policies/public/functions]`"
		}
		c.report(matchesNothing, what+" matches no key that replicates", fix)
	}
	return keys
}
