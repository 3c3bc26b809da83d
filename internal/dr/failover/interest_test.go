package failover

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"geosync/configs"
	"geosync/internal/ops/change"
	"geosync/internal/store"
	"geosync/policy/canary"
)

// countedStore counts the listings of an empty store.
type countedStore struct {
	*west
	lists atomic.Int32
}

func (c *countedStore) Walk(context.Context, store.Tree, func([]string) error) error {
	c.lists.Add(1)
	return nil
}

func newIdleNode(t *testing.T) (*Node, *countedStore) {
	cfg, _ := file(t, "", "east", "west")
	cfg.Failover = nil
	counted := &countedStore{west: &west{}}
	return New(Options{Cluster: "west", Config: func() *configs.Config { return cfg }, Replica: counted, Maker: change.Maker{Store: counted}}), counted
}

func TestWithNoGroupOnlyAPeersQuestionHasTheStoreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, counted := newIdleNode(t)
		go n.Run(t.Context())
		time.Sleep(time.Hour)
		if lists := counted.lists.Load(); lists != 0 {
			t.Errorf("an idle sidecar listed its store %d times", lists)
		}
		n.askedByPeer()
		time.Sleep(2 * pollInterval)
		if said := n.gossip(); len(said.Consulted) != 1 || len(n.followed()) > 0 {
			t.Errorf("it has consulted %v, and follows %v", said.Consulted, n.followed())
		}
		time.Sleep(linger)
		counted.lists.Store(0)
		time.Sleep(time.Hour)
		if said := n.gossip(); counted.lists.Load() != 0 || len(said.Consulted) != 0 {
			t.Errorf("long after the question it listed %d times, and has consulted %v", counted.lists.Load(), said.Consulted)
		}
	})
}

func TestAQuestionAboutADrillHasThePeersAskedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := newIdleNode(t)
		n.state("orders")
		if len(n.followed()) > 0 {
			t.Error("a group that no file has set off the polls")
		}
		n.state(canary.Prefix + "x")
		if len(n.followed()) == 0 {
			t.Error("it follows nobody")
		}
		n.known.polled = true
		time.Sleep(linger)
		if len(n.followed()) > 0 || n.hasPolled() {
			t.Errorf("later it follows %v, and trusts old polls: %t", n.followed(), n.hasPolled())
		}
	})
}
