package zookeeper

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// fewPaths is up to where a read's time goes by round trips, and not by requests.
const fewPaths = 4

// grants holds what znodes let everybody do, by Pulsar's paths.
type grants map[string]grant

type grant struct {
	exists bool
	perms  int32 // none if the ACL may not be read
	stat   wire.Stat
}

func (g grant) isOpen() bool { return g.perms == zk.PermAll }

// trial is a write that an ACL may forbid to this session.
type trial struct {
	write     wire.Write
	forbidden *bool // takes the answer
}

// read returns the znodes with all their flags, and the witnesses as they were just after.
// A few that are open to all take one round trip.
func (r reader) read(ctx context.Context, paths []string, witnesses ...string) (nodes, witnessed []store.Node, err error) {
	known := grants{}
	asked := known.lacking(r.firstACLs(paths))
	nodes, replies, err := r.get(ctx, slices.Concat(paths, witnesses), r.getACLs(asked))
	if err != nil {
		return nil, nil, err
	}
	witnessed = nodes[len(paths):]
	nodes = nodes[:len(paths)]
	if err := known.add(asked, replies); err != nil {
		return nil, nil, err
	}
	if err := r.addRights(ctx, paths, nodes, known); err != nil {
		return nil, nil, err
	}
	return nodes, witnessed, nil
}

// firstACLs leaves those that may not be needed to a second round trip, unless the paths are few.
func (r reader) firstACLs(paths []string) (wanted []string) {
	for _, p := range paths {
		wanted = append(wanted, path.Dir(p))
		if len(paths) <= fewPaths && !r.conn.open.has(p) {
			wanted = append(wanted, p)
		}
	}
	return wanted
}

// addRights fills in Orphan and what comes from ACLs, given the grants of the parents.
func (r reader) addRights(ctx context.Context, paths []string, nodes []store.Node, known grants) error {
	var wanted []string
	for i, p := range paths {
		stat := wire.NativeStat(nodes[i].Stat)
		switch parent := path.Dir(p); {
		case nodes[i].Exists && r.conn.open.holds(p, stat):
			known[p] = grant{true, zk.PermAll, stat}
		case nodes[i].Exists:
			wanted = append(wanted, p)
		case !known[parent].exists:
			wanted = append(wanted, "/")
			wanted = append(wanted, ancestors(parent)...)
		}
	}
	asked := known.lacking(wanted)
	replies, err := r.conn.ask(ctx, r.getACLs(asked))
	if err != nil {
		return err
	}
	if err := known.add(asked, replies); err != nil {
		return err
	}

	var trials []trial
	for i, p := range paths {
		node := &nodes[i]
		parent := known[path.Dir(p)]
		node.OpenParent = parent.isOpen() && parent.stat.EphemeralOwner == 0
		if !node.Exists {
			top := known.firstToCreate(p)
			node.Orphan = top != p
			if known.restricts(path.Dir(top), zk.PermCreate) {
				trials = append(trials, trial{wire.Write{Op: wire.OpCreate, Path: r.store.real(top), ACL: wire.OpenACL}, &node.Pinned})
			}
			continue
		}
		node.Open = known[p].isOpen()
		if node.Open {
			r.conn.open.note(p, known[p].stat)
		}
		if known.restricts(p, zk.PermWrite) {
			trials = append(trials, trial{wire.Write{Op: wire.OpSetData, Path: r.store.real(p), Version: store.AnyVersion}, &node.Immutable})
		}
		if known.restricts(path.Dir(p), zk.PermDelete) {
			trials = append(trials, trial{wire.Write{Op: wire.OpDelete, Path: r.store.real(p), Version: store.AnyVersion}, &node.Pinned})
		}
	}
	return r.try(ctx, trials)
}

// try makes a dry run of each write. Only the server knows whom an ACL admits.
func (r reader) try(ctx context.Context, trials []trial) error {
	requests := make([]wire.Request, len(trials))
	for i, t := range trials {
		requests[i] = wire.Request{Op: wire.OpMulti, Body: wire.DryRun(t.write)}
	}
	replies, err := r.conn.ask(ctx, requests)
	if err != nil {
		return err
	}
	for i, t := range trials {
		if replies[i].Code != wire.OK {
			return unexpected(t.write.Path, replies[i].Code)
		}
		index, verdict, err := wire.ParseMultiFailure(replies[i].Body)
		if err != nil {
			return fmt.Errorf("try a write of %s: %w", t.write.Path, err)
		}
		*t.forbidden = index == 0 && verdict == wire.NoAuth
	}
	return nil
}

func (r reader) getACLs(paths []string) []wire.Request {
	requests := make([]wire.Request, len(paths))
	for i, p := range paths {
		requests[i] = wire.ReadRequest(wire.OpGetACL, r.store.real(p))
	}
	return requests
}

// lacking returns, once each, those of the paths that are not known. It reuses the slice.
func (g grants) lacking(paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(p string) bool {
		_, known := g[p]
		return known
	})
}

// add takes the reply to a getACL for each path.
func (g grants) add(paths []string, replies []wire.Reply) error {
	for i, p := range paths {
		switch code := replies[i].Code; code {
		case wire.OK:
			d := wire.Decode(replies[i].Body)
			g[p] = grant{exists: true, perms: worldPerms(d.ACL()), stat: d.Stat()}
			if err := d.Err(); err != nil {
				return fmt.Errorf("read the ACL of %s: %w", p, err)
			}
		case wire.NoAuth:
			g[p] = grant{exists: true}
		case wire.NoNode:
			g[p] = grant{}
		default:
			return unexpected(p, code)
		}
	}
	return nil
}

// restricts reports whether a znode exists, and does not give everybody a right.
func (g grants) restricts(p string, right int32) bool { return g[p].exists && g[p].perms&right == 0 }

// firstToCreate returns the highest znode that a create of p would have to make.
func (g grants) firstToCreate(p string) string {
	for path.Dir(p) != "/" && !g[path.Dir(p)].exists {
		p = path.Dir(p)
	}
	return p
}

func worldPerms[A wire.ACL | zk.ACL](acl []A) (perms int32) {
	for _, entry := range acl {
		if entry := wire.ACL(entry); entry.Scheme == "world" && entry.ID == "anyone" {
			perms |= entry.Perms
		}
	}
	return perms
}
