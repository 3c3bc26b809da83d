package failover

import (
	"time"

	"geosync/policy/canary"
)

// linger is how long a question keeps a sidecar with no group at work.
const linger = time.Minute

// interest is when a sidecar was last asked. With no group, it polls only for who asks.
type interest struct {
	drill  time.Time // about a drill's group, which no file names
	gossip time.Time // by a peer, whose file may have a group that this one lacks as yet
}

// duties is what a sidecar has to poll.
type duties struct{ store, peers bool }

// duties never has a peer's question lead to a question back, which would go on for ever.
func (i interest) duties(groups int, now time.Time) duties {
	peers := groups > 0 || now.Sub(i.drill) < linger
	return duties{peers: peers, store: peers || now.Sub(i.gossip) < linger}
}

func (n *Node) askedAbout(group string) {
	if canary.Is(group) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.interest.drill = time.Now()
	}
}

func (n *Node) askedByPeer() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.interest.gossip = time.Now()
}

// duties also forgets what is no longer kept fresh, so that polls resume as after a start.
func (n *Node) duties() duties {
	inFile := len(n.Config().Failover)
	n.mu.Lock()
	defer n.mu.Unlock()
	due := n.interest.duties(inFile+len(n.known.groups), time.Now())
	if !due.peers {
		consulted := n.known.consulted[n.Cluster]
		n.known = newKnownGroups(n.Cluster, time.Now())
		if consulted && due.store {
			n.known.consulted[n.Cluster] = true
		}
		clear(n.peers)
	}
	return due
}
