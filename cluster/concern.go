package cluster

import "strconv"

// The words that a write concern can be, besides a number of peers.
const (
	LocalConcern    = "local"
	MajorityConcern = "majority"
	AllConcern      = "all"
)

// Concern is how many peers must have a write before it is acknowledged. Of a
// cluster's concerns, the first that matches a key counts.
type Concern struct {
	Namespaces []string `json:"namespaces"` // globs, as policy.Key.Under takes them
	Peers      string   `json:"peers"`
}

// Need returns how many peers that is, for a key that flows to so many.
func (c Concern) Need(peers int) int {
	switch c.Peers {
	case MajorityConcern: // of the clusters, of which this one has the write already
		return (peers + 1) / 2
	case AllConcern:
		return peers
	}
	count, _ := strconv.Atoi(c.Peers) // local is none
	return count
}
