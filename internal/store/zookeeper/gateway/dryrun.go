package gateway

import (
	"context"
	"path"
	"slices"
	"strings"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// maxProbes allows for a container that ZooKeeper reaps just after it was found.
const maxProbes = 3

// failingCheck ends a probe: versions count up from zero.
var failingCheck = wire.Write{Op: wire.OpCheck, Path: "/", Version: -2}

// probe asks ZooKeeper whether this client could make the change, without
// making it. If not, it answers the client. The leader writes under its own
// identity, so this is what enforces the client's ACLs.
func (c *conn) probe(ch change) (passed bool, err error) {
	if passed, err := c.glance(ch); passed || err != nil {
		return passed, err
	}
	body := ch.probeBody()
	for attempt := 1; ; attempt++ {
		reply, err := c.link.Call(c.ctx, wire.OpMulti, body)
		if err != nil {
			return false, err
		}
		if reply.Code != wire.OK {
			return false, c.answer(ch.request, wire.Reply{Zxid: reply.Zxid, Code: reply.Code})
		}
		index, verdict, err := wire.ParseMultiFailure(reply.Body)
		if err != nil {
			return false, err
		}
		if index >= len(ch.ops) {
			index, verdict = slices.IndexFunc(ch.writes, needsIdentity), wire.InvalidACL
			if index < 0 {
				return true, nil
			}
		}
		if verdict == wire.NoNode && ch.Op == wire.OpMulti && attempt < maxProbes {
			if made, err := c.makeContainers(ch.ops[index:]); err != nil {
				return false, err
			} else if made {
				continue
			}
		}
		if !c.g.mayDoom(ch.ops[index], verdict) {
			if len(ch.ops) > 1 {
				return false, c.bounce(ch.request)
			}
			c.g.metrics.count(store.InDoubt)
			return false, c.answer(ch.request, wire.Reply{Zxid: reply.Zxid, Code: wire.OperationTimeout})
		}
		c.g.metrics.count(store.Impossible)
		return false, c.answer(ch.request, ch.failure(reply.Zxid, index, verdict))
	}
}

// passes is a probe that neither answers the client nor makes a container.
func (c *conn) passes(ch change) bool {
	if passed, err := c.glance(ch); passed || err != nil {
		return passed
	}
	reply, err := c.link.Call(c.ctx, wire.OpMulti, ch.probeBody())
	if err != nil || reply.Code != wire.OK {
		return false
	}
	index, _, err := wire.ParseMultiFailure(reply.Body)
	return err == nil && index >= len(ch.ops) && !slices.ContainsFunc(ch.writes, needsIdentity)
}

func (ch change) probeBody() []byte {
	writes := append(slices.Clone(ch.writes), failingCheck)
	for i := range writes {
		writes[i].Data = nil // no verdict depends on it, and a failed multi still goes to disk
	}
	return wire.Multi(writes...)
}

// mayDoom: Pulsar takes NoNode for a delete that is done. It may be the resend of
// one that a dead sidecar committed, and that no peer has yet.
func (g *Gateway) mayDoom(op store.Op, verdict wire.Code) bool {
	if op.Verb != store.Delete || verdict != wire.NoNode || g.opts.Confirm == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(g.ctx, g.opts.PlainDeadline)
	defer cancel()
	err := g.opts.Confirm(ctx, op.Path)
	if err != nil {
		g.log.warn("a repeated delete is in doubt", "path", op.Path, "reason", err)
	}
	return err == nil
}

// needsIdentity finds the "auth" scheme, which the leader would expand to itself.
func needsIdentity(w wire.Write) bool {
	return slices.ContainsFunc(w.ACL, func(a wire.ACL) bool { return a.Scheme == "auth" })
}

// makeContainers makes the missing ancestors of the creates in ops, as Pulsar
// would with plain writes, which cannot be bounced. It does nothing and returns
// false unless that helps the first op.
func (c *conn) makeContainers(ops []store.Op) (bool, error) {
	tried := map[string]bool{}
	for i, op := range ops {
		parent, made := path.Dir(op.Path), false
		// A container is open to all, which would expose a guarded child to deletion.
		if op.Verb == store.Create && op.Attrs == nil && !tried[parent] {
			tried[parent] = true
			var err error
			made, err = c.ensure(parent, isLegacyNamespace(op.Path))
			if err != nil {
				return false, err
			}
		}
		if i == 0 && !made {
			return false, nil
		}
	}
	return true, nil
}

// isLegacyNamespace matches /admin/policies/TENANT/CLUSTER/NAMESPACE, whose
// parent is a container with the path of a namespace.
func isLegacyNamespace(p string) bool {
	rest, ok := strings.CutPrefix(p, "/admin/policies/")
	return ok && strings.Count(rest, "/") == 2
}

// ensure says whether p exists, having made it and its ancestors if all the
// missing ones are containers.
func (c *conn) ensure(p string, isContainer bool) (bool, error) {
	if p == "/" {
		return true, nil
	}
	full := c.g.chroot.Add(p)
	reply, err := c.link.Call(c.ctx, wire.OpExists, wire.Encoder(nil).Text(full).Bool(false))
	if err != nil || reply.Code != wire.NoNode {
		return err == nil, err
	}
	if !isContainer && c.g.opts.Logged(p) {
		return false, nil
	}
	if ok, err := c.ensure(path.Dir(p), false); !ok {
		return false, err
	}
	create := wire.Write{Op: wire.OpCreateContainer, Path: full, Data: []byte{}, ACL: wire.OpenACL, Flags: wire.FlagContainer}
	reply, err = c.link.Call(c.ctx, create.Op, create.Body())
	return err == nil && (reply.Code == wire.OK || reply.Code == wire.NodeExists), err
}
