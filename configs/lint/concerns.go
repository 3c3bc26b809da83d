package lint

import (
	"fmt"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/policy"
)

// concerns finds write concerns that a cluster cannot meet, or cannot impose.
func (c *checker) concerns() {
	for _, member := range c.Clusters {
		for i, concern := range member.Concerns {
			c.shadowed(concern, member.Concerns[:i])
			if concern.Peers == cluster.LocalConcern {
				continue
			}
			globs := strings.Join(concern.Namespaces, ", ")
			if len(member.Gateways) == 0 {
				c.report(unmetConcern, fmt.Sprintf("%s has no gateway, so its brokers' writes of %s wait for no peer", member.Name, globs),
					"give it a gateway, or leave it out with `clusters:`")
			}
			c.observed(concern, member.Name)
			peers := len(c.Links.Downstream(member.Name))
			for _, glob := range concern.Namespaces {
				if key, ok := policy.ParseKey("/admin/policies/"+glob, c.OptIn...); ok && !strings.ContainsAny(glob, `*?[\`) {
					peers = min(peers, len(c.Links.Carrying(key).Downstream(member.Name)))
				}
			}
			if peers == 0 && concern.Need(peers) == 0 {
				c.report(unmetConcern, fmt.Sprintf("writes of %s on %s flow to no peer, so `peers: %s` waits for none",
					globs, member.Name, concern.Peers),
					"add a link, or leave "+member.Name+" out with `clusters:`")
			} else if concern.Need(peers) > peers {
				c.report(unmetConcern, fmt.Sprintf("%s would refuse writes of %s: `peers: %s` is more than the %d that they flow to",
					member.Name, globs, concern.Peers, peers),
					"add a link, lower the concern, or leave "+member.Name+" out with `clusters:`")
			}
		}
	}
}

// observed finds a concern that needs the answer of a cluster that takes nothing.
func (c *checker) observed(concern cluster.Concern, name string) {
	peers := c.Links.Downstream(name)
	observers := slices.DeleteFunc(slices.Clone(peers), func(peer string) bool {
		member, _ := c.Cluster(peer)
		return !member.Observe
	})
	if len(observers) > 0 && concern.Need(len(peers)) > len(peers)-len(observers) {
		c.report(unmetConcern, fmt.Sprintf("writes of %s on %s would wait in vain for %s, which only observes",
			strings.Join(concern.Namespaces, ", "), name, observers[0]), "add the concern once `observe` is off")
	}
}

// shadowed finds a glob that an earlier rule takes whole, and gives another concern.
func (c *checker) shadowed(concern cluster.Concern, earlier []cluster.Concern) {
	for _, glob := range concern.Namespaces {
		// Only a star can match the wildcards in a glob that is read as a name.
		key, _ := policy.ParseKey("/admin/policies/"+glob, c.OptIn...)
		covers := func(other string) bool { return other == glob || !strings.ContainsAny(other, "?[") && key.Under(other) }
		at := slices.IndexFunc(earlier, func(e cluster.Concern) bool { return slices.ContainsFunc(e.Namespaces, covers) })
		if at >= 0 && earlier[at].Peers != concern.Peers {
			c.report(unmetConcern, fmt.Sprintf("`peers: %s` never applies to %s, since an earlier rule with `peers: %s` covers it",
				concern.Peers, glob, earlier[at].Peers),
				"put the narrower rule first")
		}
	}
}
