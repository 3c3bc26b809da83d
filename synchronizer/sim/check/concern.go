package check

import "strconv"

// checkConcern tests a write of one key that has been acknowledged.
func (c *Cluster) checkConcern(id uint64, path string) {
	writes := c.requests[id].past[path]
	peers := 0
	holders := 0
	c.acknowledged[path] |= writes
	if c.Concerns[path] == "" {
		return
	}
	for _, other := range c.checker.clusters {
		if other != c && other.Hears(c, path) {
			peers++
			if writes&^other.everHad[path] == 0 {
				holders++
			}
		}
	}
	var enough bool
	switch concern := c.Concerns[path]; concern {
	case "all":
		enough = holders == peers
	case "majority":
		enough = holders+1 > peers-holders // this cluster has it too
	default:
		need, _ := strconv.Atoi(concern)
		enough = holders >= need
	}
	switch {
	case !enough:
		c.fail(WriteConcern, path, "write %d needs %s of %d peers, and was acknowledged with %d", id, c.Concerns[path], peers, holders)
	case holders < peers:
		c.checker.Met["concern met without the slowest peer"]++
	case peers > 0:
		c.checker.Met["concern met by every peer"]++
	}
}

// RefusedForConcern tests a write that is about to be refused for want of peers.
func (c *Cluster) RefusedForConcern(id uint64) {
	for _, op := range c.requests[id].ops {
		if seq := c.requests[id].logged[op.Path]; seq > 0 {
			c.fail(WriteConcern, op.Path, "write %d was refused for its concern, yet it is record %d", id, seq)
		}
	}
	c.checker.Met["write refused for its concern"]++
}

// InSync tests a sidecar's in-sync set, once all has healed and is quiet.
func (c *Cluster) InSync(peers map[string]bool) {
	for _, other := range c.checker.clusters {
		if other != c && other.Hears(c, "") && !peers[other.Name] {
			c.fail(WriteConcern, "the in-sync set", "%s never came back", other.Name)
		}
	}
}
