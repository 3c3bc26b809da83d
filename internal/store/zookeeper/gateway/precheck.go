package gateway

import (
	"path"
	"slices"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// maxPrecheckOps is where a read for each op comes to cost more than one dry run.
const maxPrecheckOps = 4

// precheck reports whether reads alone show that anybody may make the change, and
// that it would succeed. That spares the usual write a dry run, which goes to disk.
func (c *conn) precheck(ch change) (bool, error) {
	if len(ch.ops) > maxPrecheckOps {
		return false, nil
	}
	reads := []wire.Request{wire.SyncRequest()} // or a server that lags could show an ACL that is gone
	getACL := func(p string) {
		reads = append(reads, wire.ReadRequest(wire.OpGetACL, p))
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
	replies := all[1:]
	next := func() wire.Reply {
		reply := replies[0]
		replies = replies[1:]
		return reply
	}
	for i, op := range ch.ops {
		own := next()
		guard := own
		if op.Verb != store.Set {
			guard = next()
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
	return all[0].Code == wire.OK, nil
}

// openNode reads the reply to a getACL, and says whether the znode is open to all.
func openNode(r wire.Reply) (store.Node, bool) {
	d := wire.Decode(r.Body)
	acl := d.ACL()
	stat := d.Stat()
	if r.Code != wire.OK {
		return store.Node{}, false
	}
	return stat.Node(nil), d.Err() == nil && slices.Equal(acl, wire.OpenACL)
}
