package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/internal/secret"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// treeServer has some znodes, each with its path as its data. It refuses every dry run.
type treeServer struct {
	*zktest.Server
	// tree holds each znode's rights for everybody. Negative rights stand for one that may not be read.
	tree map[string]int32
	zxid atomic.Int64

	mu       sync.Mutex
	requests []wire.Request
	override func(wire.Request, wire.Reply) wire.Reply
}

func serveTree(t *testing.T, tree map[string]int32) *treeServer {
	s := &treeServer{tree: tree}
	s.zxid.Store(7)
	greet := func(hello wire.Connect) wire.Connect {
		hello.Session = 1
		return hello
	}
	s.Server = zktest.Serve(t, greet, func(r wire.Request) wire.Reply {
		reply := s.answer(r)
		reply.Zxid = s.zxid.Load()
		s.mu.Lock()
		s.requests = append(s.requests, r)
		override := s.override
		s.mu.Unlock()
		if override != nil {
			return override(r, reply)
		}
		return reply
	})
	return s
}

func (s *treeServer) code(p string) wire.Code {
	perms, exists := s.tree[p]
	switch {
	case !exists:
		return wire.NoNode
	case perms < 0:
		return wire.NoAuth
	}
	return wire.OK
}

func (s *treeServer) answer(r wire.Request) wire.Reply {
	var body wire.Encoder
	first := wire.Decode(r.Body).Text()
	switch r.Op {
	case wire.OpSync:
		return wire.Reply{Body: r.Body}
	case wire.OpGetACL:
		return wire.Reply{Code: s.code(first), Body: body.ACL([]wire.ACL{{Perms: s.tree[first], Scheme: "world", ID: "anyone"}}).Stat(wire.Stat{})}
	case wire.OpExists:
		return wire.Reply{Code: s.code(first), Body: body.Stat(wire.Stat{})}
	case wire.OpGetData:
		return wire.Reply{Code: s.code(first), Body: body.Text(first).Stat(wire.Stat{})}
	case wire.OpMulti:
		return wire.Reply{Body: wire.MultiFailure(2, 0, wire.NoAuth)}
	case wire.OpMultiRead:
		for _, p := range r.ReadPaths() {
			if code := s.code(p); code == wire.OK {
				body = body.Int(int32(wire.OpGetData)).Bool(false).Int(0).Text(p).Stat(wire.Stat{})
			} else {
				body = body.Int(-1).Bool(false).Int(int32(code)).Int(int32(code))
			}
		}
		return wire.Reply{Body: append(body, wire.Multi()...)}
	default:
		return wire.Reply{}
	}
}

func (s *treeServer) alter(override func(wire.Request, wire.Reply) wire.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = override
}

// got returns the bodies of the requests of one type so far.
func (s *treeServer) got(op wire.Opcode) (bodies []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if r.Op == op {
			bodies = append(bodies, string(r.Body))
		}
	}
	return bodies
}

// readerAt is the reader of a session that is connected to a server.
func readerAt(t *testing.T, at *treeServer) reader {
	s := Open(Options{Cluster: "east"})
	t.Cleanup(s.Close)
	conn := &readConn{ctx: s.ctx, keyring: s.keyring}
	conn.attach("one-name.invalid:2181", at.Address)
	return reader{store: s, conn: conn}
}

// dataOf returns a znode's data, or else the error's text.
func dataOf(ctx context.Context, peek func(context.Context, []string) ([]store.Node, error), p string) string {
	ctx, cancel := context.WithTimeout(ctx, zktest.Patience)
	defer cancel()
	nodes, err := peek(ctx, []string{p})
	if err != nil {
		return err.Error()
	}
	return string(nodes[0].Data)
}

func TestAReadWaitsForAServerThatIsBehindItsSession(t *testing.T) {
	server := serveTree(t, map[string]int32{"/a": zk.PermAll})
	var behind atomic.Int64
	server.alter(func(r wire.Request, reply wire.Reply) wire.Reply {
		const lagsFor = 2
		switch {
		case r.Xid >= wire.MinClientXid: // the library's
		case r.Op == wire.OpSync && behind.Add(1) <= lagsFor:
			reply.Zxid--
		case r.Op == wire.OpMultiRead && behind.Load() <= lagsFor:
			reply.Body = []byte(strings.Replace(string(reply.Body), "/a", "/o", 1))
		}
		return reply
	})
	s := Open(Options{Cluster: "east", Hosts: []string{server.Address}})
	t.Cleanup(s.Close)
	if got := dataOf(t.Context(), s.Peek, "/a"); got != "/a" {
		t.Errorf("got %q", got)
	}
}

func TestAReadFollowsItsSessionFromAFrozenServer(t *testing.T) {
	frozen := serveTree(t, nil)
	asked := make(chan struct{}, 1)
	frozen.alter(func(_ wire.Request, reply wire.Reply) wire.Reply {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-t.Context().Done()
		return reply
	})
	r := readerAt(t, frozen)
	ctx, cancel := context.WithTimeout(t.Context(), readTimeout/2) // before the silence alone would end the connection
	defer cancel()
	got := make(chan string)
	go func() { got <- dataOf(ctx, r.peek, "/a") }()
	zktest.Take(t, asked)
	r.conn.detach()
	r.conn.attach("one-name.invalid:2181", serveTree(t, map[string]int32{"/a": zk.PermAll}).Address)
	if data := zktest.Take(t, got); data != "/a" {
		t.Errorf("got %q", data)
	}

	r.conn.detach()
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.peek(ctx, []string{"/a"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a read while the session has no server got %v", err)
	}
}

func TestAReadOutlivesItsConnection(t *testing.T) {
	server := serveTree(t, map[string]int32{"/a": zk.PermAll})
	drop := sync.OnceFunc(server.Drop)
	server.alter(func(_ wire.Request, reply wire.Reply) wire.Reply {
		drop()
		return reply
	})
	if got := dataOf(t.Context(), readerAt(t, server).peek, "/a"); got != "/a" {
		t.Errorf("got %q", got)
	}
}

func TestAReadPresentsTheOldAndTheNewDigest(t *testing.T) {
	server := serveTree(t, map[string]int32{"/a": zk.PermAll})
	r := readerAt(t, server)
	keys := r.conn.keyring
	file := filepath.Join(t.TempDir(), "digest")
	keys.dialer.Digest = secret.Source{File: file}
	keys.applied.Store(&[]string{"geosync:applied"})
	for _, digest := range []string{"geosync:one", "geosync:two"} {
		if err := errors.Join(os.WriteFile(file, []byte(digest), 0o600), keys.refresh()); err != nil {
			t.Fatal(err)
		}
		dataOf(t.Context(), r.peek, "/a")
	}
	var want []string
	for _, digest := range []string{"geosync:one", "geosync:applied", "geosync:two"} {
		want = append(want, string(wire.DigestAuth(digest)))
	}
	if got := server.got(wire.OpAuth); !slices.Equal(got, want) {
		t.Errorf("the server saw %q", got)
	}
}

func TestAReadOfAFewOpenKeysTakesOneRoundTrip(t *testing.T) {
	server := serveTree(t, map[string]int32{"/open": zk.PermAll, "/open/a": zk.PermAll})
	if _, _, err := readerAt(t, server).read(t.Context(), []string{"/open/a", "/open/new"}); err != nil {
		t.Fatal(err)
	}
	if trips := len(server.got(wire.OpSync)); trips != 1 {
		t.Errorf("it took %d", trips)
	}
}

func TestALeaseReadsNothingOnceItsElectionZnodeIsGone(t *testing.T) {
	server := serveTree(t, map[string]int32{"/a": zk.PermAll, "/geosync/east/election/stands": zk.PermAll})
	for name, want := range map[string]error{"stands": nil, "gone": store.ErrDeposed} {
		l := &lease{reader: readerAt(t, server), name: name} // with no watch, so it hears of nothing
		if _, _, err := l.read(t.Context(), []string{"/a"}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestOnlyWhatIsNotOpenToAllIsTried(t *testing.T) {
	r := readerAt(t, serveTree(t, map[string]int32{
		"/": zk.PermAll, "/open": zk.PermAll, "/open/a": zk.PermAll, "/open/fixed": zk.PermRead, "/open/hidden": -1,
		"/no-delete": zk.PermAll &^ zk.PermDelete, "/no-delete/a": zk.PermAll, "/no-create": zk.PermAll &^ zk.PermCreate, "/hidden": -1,
	}))
	wants := map[string]store.Node{
		"/open/a":          {Exists: true, Open: true, OpenParent: true},
		"/open/new":        {OpenParent: true},
		"/open/x/y/new":    {Orphan: true},
		"/x/new":           {Orphan: true},
		"/no-delete/new":   {},
		"/open/fixed":      {Exists: true, Immutable: true, OpenParent: true},
		"/open/hidden":     {Exists: true, Hidden: true, Immutable: true, OpenParent: true},
		"/no-delete/a":     {Exists: true, Pinned: true, Open: true},
		"/no-create/new":   {Pinned: true},
		"/no-create/x/new": {Pinned: true, Orphan: true},
		"/hidden/new":      {Pinned: true},
		"/hidden/x/new":    {Pinned: true, Orphan: true},
	}
	all := slices.Collect(maps.Keys(wants))
	for p, want := range wants {
		for _, asked := range [][]string{{p}, all} {
			nodes, _, err := r.read(t.Context(), asked)
			if err != nil {
				t.Fatal(err)
			}
			got := nodes[slices.Index(asked, p)]
			got.Data = nil
			got.Stat = store.Stat{}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s, under %s and among %d, is %+v, want %+v", p, path.Dir(p), len(asked), got, want)
			}
		}
	}
}
