package gateway

import (
	"path"
	"slices"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// maxGlanceOps is where a read for each op comes to cost more than one probe.
const maxGlanceOps = 4

// glance reports whether reads alone show that anybody may make the change, and
// that it is not doomed. That spares the usual write a probe, which goes to disk.
func (c *conn) glance(ch change) (bool, error) {
	if len(ch.ops) > maxGlanceOps {
		return false, nil
	}
	reads := []wire.Request{{Op: wire.OpSync, Body: syncBody}} // or a server that lags could show an ACL that is gone
	getACL := func(p string) {
		reads = append(reads, wire.Request{Op: wire.OpGetACL, Body: wire.Encoder(nil).Text(p)})
	}
	for _, w := range ch.writes {
		getACL(w.Path)
		if w.Op != wire.OpSetData {
			getACL(path.Dir(w.Path))
		}
	}
	all := make([]wire.Reply, len(reads))
	if err := c.link.Exchange(c.ctx, reads, func(i int, r wire.Reply) { all[i] = r }); err != nil {
		return false, err
	}
	synced, replies := all[0], all[1:]
	for i, op := range ch.ops {
		own, guard := replies[0], replies[0]
		replies = replies[1:]
		if op.Verb != store.Set {
			guard, replies = replies[0], replies[1:]
		}
		node, open := openNode(own)
		parent, allowed := openNode(guard)
		if op.Verb == store.Create {
			open = own.Code == wire.NoNode && slices.Equal(ch.writes[i].ACL, wire.OpenACL) && !parent.Ephemeral
		}
		if !open || !allowed || node.Verdict(op, "") != 0 {
			return false, nil
		}
	}
	return synced.Code == wire.OK, nil
}

// openNode reads the reply to a getACL, and says whether the znode is open to all.
func openNode(r wire.Reply) (store.Node, bool) {
	d := wire.Decode(r.Body)
	acl, stat := d.ACL(), d.Stat()
	if r.Code != wire.OK {
		return store.Node{}, false
	}
	return stat.Node(nil), d.Err() == nil && slices.Equal(acl, wire.OpenACL)
}
