package zookeeper

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// vigil is a session that waits for the end of /a, as a lease does for its znode.
type vigil struct {
	server  *treeServer
	session *session
	waiting chan struct{} // a watch is set, and the read behind it has found the znode
	ended   chan error
	isGone  atomic.Bool
}

// keepVigil has the server refuse the first few watches.
func keepVigil(t *testing.T, refusals int32) *vigil {
	v := &vigil{server: serveTree(t, map[string]int32{"/a": zk.PermAll}), waiting: make(chan struct{}, 1), ended: make(chan error, 1)}
	var watches atomic.Int32
	var isWatched atomic.Bool
	v.server.alter(func(r wire.Request, reply wire.Reply) wire.Reply {
		if r.Op != wire.OpGetData {
			return reply
		}
		setsWatch := r.Body[len(r.Body)-1] == 1
		switch {
		case v.isGone.Load():
			return wire.Reply{Code: wire.NoNode}
		case setsWatch && watches.Add(1) <= refusals:
			return wire.Reply{Code: wire.SystemError}
		case setsWatch:
			isWatched.Store(true)
		case isWatched.Swap(false):
			v.waiting <- struct{}{}
		}
		return reply
	})
	s := Open(Options{Cluster: "east", Hosts: []string{v.server.Address}})
	t.Cleanup(s.Close)
	var err error
	if v.session, err = s.observe(); err != nil {
		t.Fatal(err)
	}
	go func() {
		var err error
		for err == nil {
			err = v.session.awaitChange(t.Context(), "/a")
		}
		v.ended <- err
	}()
	return v
}

func (v *vigil) wantDeleteSeen(t *testing.T) {
	t.Helper()
	zktest.Take(t, v.waiting)
	v.isGone.Store(true)
	v.server.Push(wire.Event(wire.Deleted, "/a"))
	if err := zktest.Take(t, v.ended); !errors.Is(err, zk.ErrNoNode) {
		t.Errorf("the wait ended with %v", err)
	}
}

func TestAWaitSeesADeleteAfterReconnectsAmidCalls(t *testing.T) {
	v := keepVigil(t, 0)
	for range 4 { // replies during a reconnect give the race detector something to see
		go func() {
			for t.Context().Err() == nil {
				_ = v.session.sync(t.Context())
			}
		}()
	}
	for range 300 {
		zktest.Take(t, v.waiting)
		v.server.Drop()
	}
	v.wantDeleteSeen(t)
}

func TestARefusedWatchIsSetAgain(t *testing.T) {
	keepVigil(t, 2).wantDeleteSeen(t)
}
