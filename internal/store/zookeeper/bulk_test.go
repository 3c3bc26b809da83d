package zookeeper

import (
	"context"
	"fmt"
	"path"
	"testing"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

const serverZxid = 7

// treeServer has these znodes, each with its path as its data, and these rights for everybody.
// Negative rights stand for a znode that may not be read.
func treeServer(t *testing.T, tree map[string]int32) *zktest.Server {
	code := func(p string) wire.Code {
		if perms, exists := tree[p]; !exists {
			return wire.NoNode
		} else if perms < 0 {
			return wire.NoAuth
		}
		return wire.OK
	}
	return zktest.Serve(t, func(hello wire.Connect) wire.Connect { return hello }, func(r wire.Request) wire.Reply {
		var body wire.Encoder
		if r.Op == wire.OpGetACL {
			p := wire.Decode(r.Body).Text()
			return wire.Reply{Zxid: serverZxid, Code: code(p), Body: body.ACL([]wire.ACL{{Perms: tree[p], Scheme: "world", ID: "anyone"}})}
		} else if r.Op != wire.OpMultiRead {
			return wire.Reply{Zxid: serverZxid}
		}
		for _, p := range r.ReadPaths() {
			if code(p) == wire.OK {
				body = body.Int(int32(wire.OpGetData)).Bool(false).Int(0).Text(p).Stat(wire.Stat{})
			} else {
				body = body.Int(-1).Bool(false).Int(int32(code(p))).Int(int32(code(p)))
			}
		}
		return wire.Reply{Zxid: serverZxid, Body: append(body, wire.Multi()...)}
	})
}

func newBulk(t *testing.T, at *zktest.Server) *bulk {
	b := &bulk{life: t.Context()}
	b.server.Store(&server{at.Address, at.Address})
	return b
}

func surveyOf(t *testing.T, b *bulk, zxid int64, paths ...string) survey {
	return b.survey(t.Context(), zxid, func(ctx context.Context, s survey, link *wire.Link, zxid int64) error {
		return s.readWithACLs(ctx, link, zxid, "/checkpoint", paths)
	})
}

func TestABulkReadTrustsNoServerThatIsBehind(t *testing.T) {
	server := treeServer(t, map[string]int32{"/a": zk.PermAll})
	b := newBulk(t, server)
	for _, step := range []struct {
		what  string
		floor int64
		want  string
	}{{"a current server", serverZxid, "/a"}, {"one that is behind", serverZxid + 1, ""}, {"any, just after that", serverZxid, ""}} {
		if got := string(surveyOf(t, b, step.floor, "/a").nodes["/a"].Data); got != step.want {
			t.Errorf("%s gives %q", step.what, got)
		}
	}
}

func TestABulkReadFollowsItsSessionToAnotherServer(t *testing.T) {
	b := &bulk{life: t.Context()}
	for _, p := range []string{"/first", "/second"} {
		b.server.Store(&server{"one-name.invalid:2181", treeServer(t, map[string]int32{p: zk.PermAll}).Address})
		if !surveyOf(t, b, 0, p).nodes[p].Exists {
			t.Errorf("the server that has %s was not asked", p)
		}
		b.server.Store(nil)
		if surveyOf(t, b, 0, p).nodes[p].Exists {
			t.Error("it reads from a server that its session has left")
		}
	}
}

func TestASurveyVouchesOnlyForWhatIsOpenToAll(t *testing.T) {
	server := treeServer(t, map[string]int32{
		"/": zk.PermAll, "/open": zk.PermAll, "/open/a": zk.PermAll, "/open/fixed": zk.PermRead, "/open/hidden": -1,
		"/no-delete": zk.PermAll &^ zk.PermDelete, "/no-delete/a": zk.PermAll, "/no-create": zk.PermAll &^ zk.PermCreate, "/hidden": -1,
	})
	b := newBulk(t, server)
	const unsure = ""
	wants := map[string]string{
		"/open/a": "exists", "/open/new": "missing", "/open/x/y/new": "orphan", "/x/new": "orphan", "/no-delete/new": "missing",
		"/open/fixed": unsure, "/open/hidden": unsure, "/no-delete/a": unsure,
		"/no-create/new": unsure, "/no-create/x/new": unsure, "/hidden/new": unsure, "/hidden/x/new": unsure,
	}
	var all []string
	for p := range wants {
		all = append(all, p)
	}
	for p, want := range wants {
		for _, asked := range [][]string{{p}, all} {
			got := unsure
			if node, open := surveyOf(t, b, 0, asked...).open(p); open {
				got = map[string]string{"true false": "exists", "false false": "missing", "false true": "orphan"}[fmt.Sprint(node.Exists, node.Orphan)]
			}
			if got != want {
				t.Errorf("%s, under %s and among %d, is %q, want %q", p, path.Dir(p), len(asked), got, want)
			}
		}
	}
}
