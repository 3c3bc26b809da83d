package failover

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/configs"
)

// sightings is when something last held for each cluster.
type sightings map[string]time.Time

func (s sightings) fresh(cluster string, now time.Time) bool {
	return now.Sub(s[cluster]) < voteLifetime
}

// contact is how well a sidecar is in touch with the clusters.
type contact struct {
	started time.Time
	direct  sightings // a sidecar of it answered
	heard   sightings // that, or it answered a peer
	working sightings // it took writes, so a broker of it lived
}

func (c contact) meet(now time.Time, said gossip) {
	c.direct[said.Cluster], c.heard[said.Cluster] = now, now
	for _, cluster := range said.Hears {
		c.heard[cluster] = now
	}
	if said.Leads {
		c.working[said.Cluster] = now
	}
}

// hears leaves out hearsay, which would go round for ever.
func (c contact) hears(now time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.direct)), func(cluster string) bool { return !c.direct.fresh(cluster, now) })
}

// doubt says why a group's clients must not be sent to the cluster that they
// were last known to be on. Only a silent cluster of the group can have taken
// them. It may as well be dead, so a cluster that works is still named, unless
// this sidecar is in a minority and no decision was made there since.
func (kg *knownGroups) doubt(cfg *configs.Config, g configs.Group, active string, now time.Time) error {
	silent := slices.DeleteFunc(slices.Clone(cfg.Names()), func(c string) bool { return c == kg.cluster || kg.heard.fresh(c, now) })
	rivals := slices.DeleteFunc(slices.Clone(silent), func(c string) bool { return c == active || !slices.Contains(g.Clusters, c) })
	decided := kg.decided[g.Name]
	decidedApart := decided.After(kg.started) && !slices.ContainsFunc(silent, func(c string) bool { return kg.heard[c].After(decided) })
	var why string
	switch {
	case len(rivals) == 0:
		return nil
	case !kg.working.fresh(active, now):
		why = active + " is not seen to work"
	case 2*len(silent) > len(cfg.Clusters) && !decidedApart:
		why = "this sidecar is cut off from most clusters; if they are dead, run `geosync failover to " + active + "`"
	default:
		return nil
	}
	return fmt.Errorf("group %s may have moved to %s, which is silent, and %s", g.Name, strings.Join(rivals, " or "), why)
}
