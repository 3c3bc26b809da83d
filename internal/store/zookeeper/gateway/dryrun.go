package gateway

import (
	"context"
	"path"
	"slices"
	"strings"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// maxDryRuns allows for a container that ZooKeeper reaps just after it was found.
const maxDryRuns = 3

// objection is why ZooKeeper would not let a client make a change.
type objection struct {
	zxid  int64
	code  wire.Code
	index int // of the op that fails, or wholeRequest
}

const wholeRequest = -1

// mayGoUnproven says whether a multi can do without a dry run, which goes to disk. The leader
// then takes it only where anybody may make it, by the ACLs that it reads anyway.
func (c *conn) mayGoUnproven(ch change) bool {
	bringsACL := func(w wire.Write) bool {
		return w.Op != wire.OpSetData && w.Op != wire.OpDelete && !slices.Equal(w.ACL, wire.OpenACL)
	}
	return !slices.ContainsFunc(ch.writes, bringsACL) && c.isCurrent()
}

// dryRun asks ZooKeeper whether this client could make the change, without making it.
// The leader writes under its own identity, so this is what enforces the client's ACLs.
func (c *conn) dryRun(ctx context.Context, ch change) (*objection, error) {
	passed := c.contact.prove()
	reply, err := c.link.Call(ctx, wire.OpMulti, wire.DryRun(ch.writes...))
	if err != nil {
		return nil, err
	}
	if reply.Code != wire.OK {
		return &objection{zxid: reply.Zxid, code: reply.Code, index: wholeRequest}, nil
	}
	index, code, err := wire.ParseMultiFailure(reply.Body)
	if err != nil {
		return nil, err
	}
	if index < len(ch.ops) {
		return &objection{zxid: reply.Zxid, code: code, index: index}, nil
	}
	if index := slices.IndexFunc(ch.writes, needsIdentity); index >= 0 {
		return &objection{zxid: reply.Zxid, code: wire.InvalidACL, index: index}, nil
	}
	passed()
	return nil, nil
}

func (c *conn) passesDryRun(ctx context.Context, ch change) bool {
	found, err := c.dryRun(ctx, ch)
	return found == nil && err == nil
}

// proveOrReject is dryRun for a change whose turn it is. It makes the containers
// that a multi lacks, and answers the client if the change does not pass.
func (c *conn) proveOrReject(ch change) (passed bool, err error) {
	found, err := c.dryRun(c.ctx, ch)
	for attempt := 1; attempt < maxDryRuns && ch.Op == wire.OpMulti && found.isMissingZnode(); attempt++ {
		var made bool
		made, err = c.makeContainers(ch.ops[found.index:])
		if !made {
			break
		}
		found, err = c.dryRun(c.ctx, ch)
	}
	if err != nil {
		return false, err
	}
	if found != nil {
		return false, c.reject(ch, *found)
	}
	return true, nil
}

func (o *objection) isMissingZnode() bool {
	return o != nil && o.index != wholeRequest && o.code == wire.NoNode
}

func (c *conn) reject(ch change, o objection) error {
	switch {
	case o.index == wholeRequest:
		return c.answer(ch.request, wire.Reply{Zxid: o.zxid, Code: o.code})
	case c.g.mayReject(ch.ops[o.index], o.code):
		c.g.front.Count(store.Impossible)
		c.noteFailure(ch.ops[o.index], o.code)
		return c.answer(ch.request, ch.failure(o.zxid, o.index, o.code))
	case len(ch.ops) > 1:
		return c.bounce(ch.request)
	default:
		c.g.front.Count(store.InDoubt)
		return c.answer(ch.request, wire.Reply{Zxid: o.zxid, Code: wire.OperationTimeout})
	}
}

// mayReject says whether the client may hear the verdict. Pulsar takes NoNode for a delete
// that is done. It may be the resend of one that a dead sidecar committed, and that no peer has yet.
func (g *Gateway) mayReject(op store.Op, verdict wire.Code) bool {
	if op.Verb != store.Delete || verdict != wire.NoNode || g.opts.Confirm == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(g.ctx, g.opts.PlainDeadline)
	defer cancel()
	err := g.opts.Confirm(ctx, op.Path)
	if err != nil {
		g.front.Warn("a repeated delete is in doubt", "path", op.Path, "reason", err)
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
		parent := path.Dir(op.Path)
		made := false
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
	reply, err := c.link.Call(c.ctx, wire.OpExists, wire.ReadRequest(wire.OpExists, full).Body)
	if err != nil || reply.Code != wire.NoNode {
		return err == nil, err
	}
	if !isContainer && c.g.opts.Logged(p) {
		return false, nil
	}
	hasParent, err := c.ensure(path.Dir(p), false)
	if !hasParent {
		return false, err
	}
	create := wire.Write{Op: wire.OpCreateContainer, Path: full, Data: []byte{}, ACL: wire.OpenACL, Flags: wire.FlagContainer}
	reply, err = c.link.Call(c.ctx, create.Op, create.Body())
	return err == nil && (reply.Code == wire.OK || reply.Code == wire.NodeExists), err
}
