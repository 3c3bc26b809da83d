package routes

import (
	"fmt"
	"strings"

	"geosync/internal/config"
	"geosync/policy"
)

const unmetConcern = "unmet-concern"

// concerns finds write concerns that a cluster cannot meet, or cannot impose.
func (c *checker) concerns() {
	for _, member := range c.Clusters {
		for _, concern := range member.Concerns {
			if concern.Peers == config.LocalConcern {
				continue
			}
			globs := strings.Join(concern.Namespaces, ", ")
			if len(member.Gateways) == 0 {
				c.report(unmetConcern, fmt.Sprintf("%s has no gateway, so its brokers' writes of %s wait for no peer", member.Name, globs),
					"give it a gateway, or leave it out with `clusters:`")
			}
			peers := len(Downstream(c.Links, member.Name))
			for _, glob := range concern.Namespaces {
				if key, ok := policy.ParseKey("/admin/policies/"+glob, c.OptIn...); ok && !strings.ContainsAny(glob, `*?[\`) {
					peers = min(peers, len(Reach(c.Links, key, member.Name)))
				}
			}
			if peers == 0 && concern.Need(peers) == 0 {
				c.report(unmetConcern, fmt.Sprintf("writes of %s on %s flow to no peer, so `peers: %s` waits for none", globs, member.Name, concern.Peers),
					"add a link, or leave "+member.Name+" out with `clusters:`")
			} else if concern.Need(peers) > peers {
				c.report(unmetConcern, fmt.Sprintf("%s would refuse writes of %s: `peers: %s` is more than the %d that they flow to", member.Name, globs, concern.Peers, peers),
					"add a link, lower the concern, or leave "+member.Name+" out with `clusters:`")
			}
		}
	}
}
