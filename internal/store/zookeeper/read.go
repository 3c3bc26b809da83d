package zookeeper

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// listChunk is how many znodes' children are asked for at once.
const listChunk = 500

// reader reads znodes, by Pulsar's paths. What it returns is no older than
// anything that its session has seen, so the session's sync brings it up to date.
type reader struct {
	store *Store
	conn  *readConn
}

func (r reader) checkpoint(ctx context.Context) ([]byte, error) {
	nodes, err := r.peek(ctx, []string{store.CheckpointPath(r.store.options.Cluster)})
	switch {
	case err != nil:
		return nil, err
	case nodes[0].Hidden:
		return nil, r.store.keyring.explain(zk.ErrNoAuth)
	case len(nodes[0].Data) == 0:
		return nil, nil
	}
	return nodes[0].Data, nil
}

// peek fills in no flag that comes from an ACL but Hidden.
func (r reader) peek(ctx context.Context, paths []string) ([]store.Node, error) {
	nodes, _, err := r.get(ctx, paths, nil)
	return nodes, err
}

// get is peek, with other requests in the same round trip.
func (r reader) get(ctx context.Context, paths []string, others []wire.Request) ([]store.Node, []wire.Reply, error) {
	results, replies, err := r.conn.read(ctx, wire.OpGetData, r.store.realAll(paths), others)
	if err != nil {
		return nil, nil, err
	}
	nodes := make([]store.Node, len(paths))
	var hidden []int
	var exists []wire.Request
	for i, result := range results {
		switch result.Code {
		case wire.OK:
			nodes[i] = result.Stat.Node(result.Data)
		case wire.NoNode:
		case wire.NoAuth:
			hidden = append(hidden, i)
			exists = append(exists, wire.ReadRequest(wire.OpExists, r.store.real(paths[i])))
		default:
			return nil, nil, unexpected(paths[i], result.Code)
		}
	}
	stats, err := r.conn.ask(ctx, exists)
	if err != nil {
		return nil, nil, err
	}
	for j, i := range hidden {
		nodes[i], err = hiddenNode(paths[i], stats[j])
		if err != nil {
			return nil, nil, err
		}
	}
	return nodes, replies, nil
}

// hiddenNode reads the reply to an exists for a znode that may not be read.
func hiddenNode(p string, reply wire.Reply) (store.Node, error) {
	switch reply.Code {
	case wire.OK:
		d := wire.Decode(reply.Body)
		node := d.Stat().Node(nil)
		node.Hidden = true
		return node, d.Err()
	case wire.NoAuth: // newer servers withhold even the Stat
		return store.Node{Exists: true, Hidden: true}, nil
	case wire.NoNode:
		return store.Node{}, nil
	default:
		return store.Node{}, unexpected(p, reply.Code)
	}
}

func unexpected(p string, code wire.Code) error {
	return fmt.Errorf("read %s: ZooKeeper answers error %d", p, code)
}

func (r reader) walk(ctx context.Context, level []string, depth int, spares func(parent string) bool, visit func([]string) error) error {
	if depth == 0 {
		return nil
	}
	if depth == 1 && spares != nil {
		level = slices.DeleteFunc(level, spares)
	}
	for parents := range slices.Chunk(level, listChunk) {
		children, err := r.children(ctx, parents)
		if err == nil {
			err = visit(children)
		}
		if err == nil {
			err = r.walk(ctx, children, depth-1, spares, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// children returns the paths just below the parents.
func (r reader) children(ctx context.Context, parents []string) ([]string, error) {
	results, _, err := r.conn.read(ctx, wire.OpGetChildren, r.store.realAll(parents), nil)
	if err != nil {
		return nil, err
	}
	var children []string
	for i, parent := range parents {
		switch code := results[i].Code; code {
		case wire.OK, wire.NoNode:
		case wire.NoAuth:
			if r.store.isOwn(r.store.real(parent)) { // a switch that cannot be read is not off
				return nil, fmt.Errorf("read %s: %w", parent, r.store.keyring.explain(zk.ErrNoAuth))
			}
		default:
			return nil, unexpected(parent, code)
		}
		for _, name := range results[i].Children {
			children = append(children, strings.TrimSuffix(parent, "/")+"/"+name)
		}
	}
	return children, nil
}
