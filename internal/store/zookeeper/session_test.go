package zookeeper

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// The calls alongside are what lets the race detector see the library renew a watch of its own.
func TestAWaitSeesADeleteAfterReconnectsAmidCalls(t *testing.T) {
	server := serveTree(t, map[string]int32{"/a": zk.PermAll})
	watched := make(chan struct{}, 16)
	var isGone atomic.Bool
	server.alter(func(r wire.Request, reply wire.Reply) wire.Reply {
		if r.Op == wire.OpGetData && isGone.Load() {
			return wire.Reply{Code: wire.NoNode}
		}
		if r.Op == wire.OpSetWatches || r.Op == wire.OpGetData && r.Body[len(r.Body)-1] == 1 {
			watched <- struct{}{}
		}
		return reply
	})
	s := Open(Options{Cluster: "east", Hosts: []string{server.Address}})
	t.Cleanup(s.Close)
	session, err := s.observe()
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			err = session.awaitChange(t.Context(), "/a")
		}
		ended <- err
	}()
	for range 4 {
		go func() {
			for t.Context().Err() == nil {
				_ = session.sync(t.Context())
			}
		}()
	}

	for range 300 {
		zktest.Take(t, watched)
		server.Drop()
	}
	zktest.Take(t, watched)
	isGone.Store(true)
	server.Push(wire.Event(wire.Deleted, "/a"))
	if err := zktest.Take(t, ended); !errors.Is(err, zk.ErrNoNode) {
		t.Errorf("the wait ended with %v", err)
	}
}
