// Package keys makes a tree with one fenced writer of Oxia's flat, sharded keys. It starts
// no goroutine and depends on no map's order, so the simulator runs it as it is.
package keys

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

const (
	// patience outlasts the election of a shard's next leader.
	patience  = 5 * time.Second
	walkChunk = 5000
)

var errMisfit = errors.New("the reply from Oxia does not fit the request")

// Keys is one namespace, as one cluster's sidecars use it. It is a store.Reader.
type Keys struct {
	wire.Transport
	Cluster string
}

// ask makes reads, and makes them anew while a shard changes hands.
func (k Keys) ask(ctx context.Context, plan func(wire.Layout) []*wire.Call) ([]*wire.Call, error) {
	for tries := 0; ; tries++ {
		layout, err := k.Layout(ctx)
		if err != nil {
			return nil, err
		}
		calls := plan(layout)
		k.Do(ctx, calls...)
		err = wire.FirstError(calls)
		if !wire.IsPassing(err) || tries == int(patience/wire.RetryPause) || !wait.Sleep(ctx, wire.RetryPause) {
			return calls, err
		}
	}
}

// askAll puts a question to every shard.
func (k Keys) askAll(ctx context.Context, method wire.Method, root string, depth int) ([]*wire.Call, error) {
	return k.ask(ctx, func(layout wire.Layout) (calls []*wire.Call) {
		for _, shard := range layout {
			calls = append(calls, &wire.Call{Method: method, Request: wire.Level(shard.Id, root, depth)})
		}
		return calls
	})
}

// lookup is a Get, and who takes its answer. One that is not exact goes to every shard.
type lookup struct {
	get  *wire.Get
	take func(*wire.Record)
}

func (k Keys) lookUp(ctx context.Context, lookups []lookup) error {
	var sent map[int64][]lookup
	calls, err := k.ask(ctx, func(layout wire.Layout) (calls []*wire.Call) {
		sent = map[int64][]lookup{}
		for _, shard := range layout {
			request := &wire.ReadRequest{Shard: &shard.Id}
			for _, l := range lookups {
				if l.get.Match != wire.Match_EXACT || layout.Of(l.get.Key) == shard.Id {
					request.Gets = append(request.Gets, l.get)
					sent[shard.Id] = append(sent[shard.Id], l)
				}
			}
			if len(request.Gets) > 0 {
				calls = append(calls, &wire.Call{Method: wire.Read, Request: request})
			}
		}
		return calls
	})
	if err != nil {
		return err
	}
	for _, call := range calls {
		records, asked := wire.Gather(call, (*wire.Records).GetRecords), sent[call.Request.GetShard()]
		if len(records) != len(asked) {
			return errMisfit
		}
		for i, record := range records {
			if record.Status == wire.Status_OK {
				asked[i].take(record)
			}
		}
	}
	return nil
}

// Get returns a record for each path, or nil for none.
func (k Keys) Get(ctx context.Context, paths ...string) ([]*wire.Record, error) {
	records := make([]*wire.Record, len(paths))
	lookups := make([]lookup, len(paths))
	for i, p := range paths {
		lookups[i] = lookup{&wire.Get{Key: p, WithValue: true}, func(r *wire.Record) { records[i] = r }}
	}
	return records, k.lookUp(ctx, lookups)
}

// Read implements store.Reader. Oxia has no permissions, so all is open.
func (k Keys) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	nodes := make([]store.Node, len(paths))
	var lookups []lookup
	for i, p := range paths {
		node := &nodes[i]
		node.OpenParent = path.Dir(p) == "/"
		lookups = append(lookups,
			lookup{&wire.Get{Key: p, WithValue: true}, func(r *wire.Record) {
				node.Exists, node.Open = true, true
				node.Data = append([]byte{}, r.Value...)
				node.Stat = statOf(r.Version)
				node.Ephemeral = r.Version != nil && r.Version.Session != nil
			}},
			lookup{&wire.Get{Key: path.Dir(p)}, func(*wire.Record) { node.OpenParent = true }},
			lookup{&wire.Get{Key: p + "/\x00", Match: wire.Match_AT_OR_AFTER}, func(r *wire.Record) {
				node.HasChildren = node.HasChildren || strings.HasPrefix(r.GetKey(), p+"/")
			}})
	}
	if err := k.lookUp(ctx, lookups); err != nil {
		return nil, err
	}
	for i := range nodes {
		node := &nodes[i]
		node.Orphan = !node.Exists && !node.OpenParent
		node.HasChildren = node.HasChildren && node.Exists
		node.OpenParent = !node.Orphan
	}
	return nodes, nil
}

// Checkpoint implements store.Reader.
func (k Keys) Checkpoint(ctx context.Context) ([]byte, error) {
	records, err := k.Get(ctx, store.CheckpointPath(k.Cluster))
	if err != nil || len(records[0].GetValue()) == 0 {
		return nil, err
	}
	return records[0].Value, nil
}

// Walk implements store.Walker.
func (k Keys) Walk(ctx context.Context, tree store.Tree, visit func([]string) error) error {
	for depth := 1; depth <= tree.Depth; depth++ {
		calls, err := k.askAll(ctx, wire.List, tree.Root, depth)
		if err != nil {
			return err
		}
		for _, call := range calls {
			for paths := range slices.Chunk(wire.Gather(call, (*wire.Names).GetKeys), walkChunk) {
				if err := visit(paths); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Found is a record, and the shard that has it.
type Found struct {
	*wire.Record
	Shard int64
}

// Children returns the keys just below a path, with their values.
func (k Keys) Children(ctx context.Context, root string) (found []Found, _ error) {
	calls, err := k.askAll(ctx, wire.Scan, root, 1)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		for _, record := range wire.Gather(call, (*wire.Records).GetRecords) {
			found = append(found, Found{record, call.Request.GetShard()})
		}
	}
	return found, nil
}

// A lease keeps its Op's record in the upper bits of a key's count, and the key's edits in the
// lower. Other writers only add to that, so it still says which record they wrote over.
const (
	editBits = 24
	// A revision is a key's time of creation and its edits. So the writes that only fence it make none.
	revisionBits = 21
)

func countOf(record uint64, edits int64) int64 { return int64(record<<editBits) | edits }

func editsOf(stat store.Stat) int64 { return int64(stat.Modified) % (1 << revisionBits) }

func statOf(v *wire.Version) store.Stat {
	created, edits := int64(v.GetCreated()), v.GetCount()%(1<<revisionBits)
	return store.Stat{
		Version: v.GetId(), Modified: store.Revision(created<<revisionBits | edits), CreatedAt: created, ModifiedAt: int64(v.GetModified()),
		Edited: edits > 0, Record: uint64(v.GetCount()) >> editBits,
	}
}
