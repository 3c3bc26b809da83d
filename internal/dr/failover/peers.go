package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/api"
	"geosync/internal/status"
)

// peer is another sidecar, of this cluster or not.
type peer struct{ cluster, api string }

func (n *Node) otherSidecars() (peers []peer) {
	for _, c := range n.Config().Clusters {
		for _, url := range c.APIs {
			if c.Name != n.Cluster || url != n.API {
				peers = append(peers, peer{c.Name, url})
			}
		}
	}
	return peers
}

// follow polls one peer, so that a dead one delays no other.
func (n *Node) follow(ctx context.Context, p peer) {
	every(ctx, pollInterval, func() { n.poll(ctx, p) }) // a motion's wait counts on this rate
}

func (n *Node) poll(ctx context.Context, p peer) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var last heard
	said, err := api.Call(ctx, n.client, p.api, gossipRoute, struct{}{})
	if err != nil {
		other, err := n.client.Status(ctx, p.api)
		last.outdated = err == nil && other.Cluster == p.cluster && !slices.Contains(other.Knows, status.KnowsFailover)
	}
	own, _ := n.Config().Cluster(n.Cluster)
	n.mu.Lock()
	if err == nil && said.Cluster == p.cluster {
		last = heard{gossip: said, at: time.Now(), ahead: n.board.hear(time.Now(), said, own.MaxClockLead)}
	}
	n.peers[p.api] = last
	n.mu.Unlock()
	n.notePolled()
}

// mayLog fails while a decision's record would stop a sidecar that answers.
func (n *Node) mayLog() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var outdated []string
	for _, p := range n.otherSidecars() {
		if n.peers[p.api].outdated {
			outdated = append(outdated, p.api+" of "+p.cluster)
		}
	}
	switch {
	case len(outdated) > 0:
		return fmt.Errorf("a decision would stop sidecars that are too old to read it, so upgrade or stop them: %s", strings.Join(outdated, ", "))
	case !n.board.polled:
		return errUnpolled
	default:
		return nil
	}
}

var errUnpolled = errors.New("the sidecar has just started, and has yet to ask its peers")

func (n *Node) notePolled() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.board.polled = n.board.polled || !slices.ContainsFunc(n.otherSidecars(), func(p peer) bool {
		_, tried := n.peers[p.api]
		return !tried
	})
}
