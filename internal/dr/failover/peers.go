package failover

import (
	"context"
	"slices"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/wait"
)

// peer is another sidecar, of this cluster or not.
type peer struct{ cluster, api string }

func (n *Node) otherSidecars() []peer {
	self := peer{n.Cluster, n.API}
	return slices.DeleteFunc(sidecars(n.Config(), nil), func(p peer) bool { return p == self })
}

func (n *Node) followed() []peer {
	if !n.duties().peers {
		return nil
	}
	return n.otherSidecars()
}

// follow polls one peer, so that a dead one delays no other.
func (n *Node) follow(ctx context.Context, p peer) {
	wait.Every(ctx, pollInterval, func() { n.poll(ctx, p) }) // a proposal's wait counts on this rate
}

func (n *Node) poll(ctx context.Context, p peer) {
	limited, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var last heard
	said, err := api.Call(limited, n.client, p.api, gossipRoute, struct{}{})
	if ctx.Err() != nil {
		return // a poll that was called off is no try
	}
	n.mu.Lock()
	if err == nil && said.Cluster == p.cluster {
		last = heard{gossip: said, at: time.Now()}
		n.known.hear(time.Now(), said)
	}
	n.peers[p.api] = last
	n.mu.Unlock()
	n.notePolled()
}

// hasPolled reports whether every peer has been tried. Until then one may have a later decision, so none is logged.
func (n *Node) hasPolled() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known.polled
}

func (n *Node) notePolled() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.known.polled = n.known.polled || !slices.ContainsFunc(n.otherSidecars(), func(p peer) bool {
		_, tried := n.peers[p.api]
		return !tried
	})
}

func sidecars(cfg *configs.Config, dead []string) (peers []peer) {
	for _, c := range cfg.Clusters {
		for _, url := range c.APIs {
			if !slices.Contains(dead, c.Name) {
				peers = append(peers, peer{c.Name, url})
			}
		}
	}
	return peers
}
