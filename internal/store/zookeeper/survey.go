package zookeeper

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

const multiReadPaths = 250

// survey is what a bulk connection found out, by ZooKeeper's own paths. It
// lacks whatever the server would not tell.
type survey struct {
	nodes    map[string]store.Node // without the flags that come from ACLs
	children map[string][]string
	grants   map[string]grant
}

// grant is what a znode lets everybody do.
type grant struct {
	exists bool
	perms  int32
}

func (s survey) node(p string) (store.Node, bool) {
	node, found := s.nodes[p]
	return node, found
}

func (s survey) family(p string) ([]string, bool) {
	names, found := s.children[p]
	return names, found
}

// read gets the data or the children of znodes, and ACLs, in one round trip behind a sync. The server may
// be cut off, so it must have reached a zxid that the caller knows of: an old document would pass for an edit.
func (s survey) read(ctx context.Context, link *wire.Link, zxid int64, what wire.Opcode, znodes, acls []string) error {
	requests := []wire.Request{{Op: wire.OpSync, Body: wire.Encoder(nil).Text("/")}}
	chunks := slices.Collect(slices.Chunk(znodes, multiReadPaths))
	for _, chunk := range chunks {
		requests = append(requests, wire.Request{Op: wire.OpMultiRead, Body: wire.MultiRead(what, chunk)})
	}
	slices.Sort(acls)
	acls = slices.Compact(acls)
	for _, p := range acls {
		requests = append(requests, wire.Request{Op: wire.OpGetACL, Body: wire.Encoder(nil).Text(p)})
	}
	replies := make([]wire.Reply, len(requests))
	if err := link.Exchange(ctx, requests, func(i int, r wire.Reply) { replies[i] = r }); err != nil {
		return err
	}
	if replies[0].Code != wire.OK || replies[0].Zxid < zxid {
		return errors.New("the server may lag")
	}
	for i, chunk := range chunks {
		results, err := wire.ParseMultiRead(replies[1+i].Body)
		if err != nil || replies[1+i].Code != wire.OK || len(results) != len(chunk) {
			return wire.ErrMalformed
		}
		for j, r := range results {
			switch {
			case r.Code != wire.OK && r.Code != wire.NoNode:
			case what == wire.OpGetChildren:
				s.children[chunk[j]] = r.Children
			case r.Code == wire.NoNode:
				s.nodes[chunk[j]] = store.Node{}
			default:
				s.nodes[chunk[j]] = r.Stat.Node(r.Data)
			}
		}
	}
	for i, reply := range replies[1+len(chunks):] {
		d := wire.Decode(reply.Body)
		if acl := d.ACL(); reply.Code == wire.NoNode || reply.Code == wire.OK && d.Err() == nil {
			s.grants[acls[i]] = grant{reply.Code == wire.OK, worldPerms(acl)}
		}
	}
	return nil
}

// readWithACLs also gets the ACLs that open needs. Those that may not be needed
// wait for a second round trip, unless the znodes are few.
func (s survey) readWithACLs(ctx context.Context, link *wire.Link, zxid int64, checkpoint string, znodes []string) error {
	var first, second []string
	for _, p := range znodes {
		first = append(first, path.Dir(p))
		if len(znodes) <= fewPaths {
			first = append(first, p)
		}
	}
	if err := s.read(ctx, link, zxid, wire.OpGetData, append(slices.Clip(znodes), checkpoint), first); err != nil {
		return err
	}
	for _, p := range znodes {
		if _, known := s.grants[p]; s.nodes[p].Exists && !known {
			second = append(second, p)
		} else if parent := path.Dir(p); !s.grants[parent].exists {
			second = append(append(second, "/"), ancestors(parent)...)
		}
	}
	if len(second) == 0 {
		return nil
	}
	return s.read(ctx, link, zxid, wire.OpGetData, nil, second)
}

// open returns a znode if it is certain that no ACL keeps anybody from changing it.
func (s survey) open(p string) (store.Node, bool) {
	node, found := s.nodes[p]
	guard := path.Dir(p)
	if node.Exists {
		return node, s.grants[p].perms&zk.PermWrite != 0 && s.grants[guard].perms&zk.PermDelete != 0
	}
	for g, known := s.grants[guard]; known && !g.exists && guard != "/"; g, known = s.grants[guard] {
		node.Orphan, guard = true, path.Dir(guard)
	}
	return node, found && s.grants[guard].perms&zk.PermCreate != 0
}

func worldPerms[A wire.ACL | zk.ACL](acl []A) (perms int32) {
	for _, entry := range acl {
		if entry := wire.ACL(entry); entry.Scheme == "world" && entry.ID == "anyone" {
			perms |= entry.Perms
		}
	}
	return perms
}
