package gateway

import (
	"fmt"
	"testing"

	"geosync/internal/store"
	"geosync/internal/zkwire"
	"geosync/internal/zkwire/zktest"
)

func TestOnlyAnOpenAndSoundWriteGoesUnprobed(t *testing.T) {
	const parent = "/root/admin/keys"
	node := func(acl []store.ACL, stat store.Stat) zkwire.Reply {
		return zkwire.Reply{Body: zkwire.Encoder(nil).ACL(acl).Stat(stat)}
	}
	open, missing := node(openACL, store.Stat{}), zkwire.Reply{Code: zkwire.NoNode}
	guarded := node([]store.ACL{{Perms: 1, Scheme: "world", ID: "anyone"}}, store.Stat{})
	stale, private := zktest.Set(keyA, "a"), zktest.Create(keyA, "a")
	stale.Version, private.ACL = 7, []store.ACL{{Perms: 31, Scheme: "digest", ID: "x"}}
	for i, c := range []struct {
		write       zkwire.Write
		own, parent zkwire.Reply
		probes      int
	}{
		{setA, open, guarded, 0}, {setA, guarded, open, 1}, {setA, missing, open, 1}, {stale, open, open, 1},
		{zktest.Create(keyA, "a"), missing, open, 0}, {zktest.Create(keyA, "a"), missing, guarded, 1}, {private, missing, open, 1},
		{zktest.Create(keyA, "a"), open, open, 1}, {zktest.Create(keyA, "a"), missing, missing, 1},
		{zktest.Create(keyA, "a"), missing, node(openACL, store.Stat{EphemeralOwner: 1}), 1},
		{zktest.Delete(keyA), open, open, 0}, {zktest.Delete(keyA), open, guarded, 1},
		{zktest.Delete(keyA), node(openACL, store.Stat{NumChildren: 1}), open, 1},
	} {
		r := newRig(t, Options{BounceAfter: atOnce})
		r.on(zkwire.OpGetACL, func(request zkwire.Request) zkwire.Reply {
			return map[string]zkwire.Reply{keyA: c.own, parent: c.parent}[zkwire.Decode(request.Body).Text()]
		})
		r.bounced(r.dial(), c.write)
		want(t, fmt.Sprint("probes in case ", i), r.seen(zkwire.OpMulti), c.probes)
	}
}
