package gateway

import (
	"fmt"
	"testing"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestOnlyAnOpenAndSoundWriteNeedsNoDryRun(t *testing.T) {
	const parent = "/root/admin/keys"
	node := func(acl []wire.ACL, stat wire.Stat) wire.Reply {
		return wire.Reply{Body: wire.Encoder(nil).ACL(acl).Stat(stat)}
	}
	open := node(wire.OpenACL, wire.Stat{})
	missing := wire.Reply{Code: wire.NoNode}
	guarded := node([]wire.ACL{{Perms: 1, Scheme: "world", ID: "anyone"}}, wire.Stat{})
	stale := zktest.Set(keyA, "a")
	stale.Version = 7
	private := zktest.Create(keyA, "a")
	private.ACL = []wire.ACL{{Perms: 31, Scheme: "digest", ID: "x"}}
	for i, c := range []struct {
		write       wire.Write
		own, parent wire.Reply
		dryRuns     int
	}{
		{setA, open, guarded, 0}, {setA, guarded, open, 1}, {setA, missing, open, 1}, {stale, open, open, 1},
		{zktest.Create(keyA, "a"), missing, open, 0}, {zktest.Create(keyA, "a"), missing, guarded, 1}, {private, missing, open, 1},
		{zktest.Create(keyA, "a"), open, open, 1}, {zktest.Create(keyA, "a"), missing, missing, 1},
		{zktest.Create(keyA, "a"), missing, node(wire.OpenACL, wire.Stat{EphemeralOwner: 1}), 1},
		{zktest.Delete(keyA), open, open, 0}, {zktest.Delete(keyA), open, guarded, 1},
		{zktest.Delete(keyA), node(wire.OpenACL, wire.Stat{NumChildren: 1}), open, 1},
	} {
		r := newRig(t, Options{BounceAfter: atOnce})
		r.on(wire.OpGetACL, func(request wire.Request) wire.Reply {
			return map[string]wire.Reply{keyA: c.own, parent: c.parent}[wire.Decode(request.Body).Text()]
		})
		r.bounced(r.dial(), c.write)
		want(t, fmt.Sprint("dry runs in case ", i), r.seen(wire.OpMulti), c.dryRuns)
	}
}
