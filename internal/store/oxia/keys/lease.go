package keys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

var (
	errReplaced  = fmt.Errorf("%w: its checkpoint was replaced", store.ErrDeposed)
	errNoSession = errors.New("the session with the store has ended")
)

// Lease writes as one term, for as long as the shards stay the same. Calls of Apply never overlap.
type Lease struct {
	Keys
	layout     wire.Layout
	sessions   map[int64]*wire.Put // the key of each shard's
	fence      int64               // its version
	checkpoint atomic.Int64        // its version
}

// Fits reports whether a layout has the shards that the lease began with.
func (l *Lease) Fits(layout wire.Layout) bool { return slices.Equal(layout.IDs(), l.layout.IDs()) }

// Read implements that of store.Lease. A store that is restored under it would otherwise read as direct edits.
func (l *Lease) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	least := l.checkpoint.Load()
	nodes, err := l.Keys.Read(ctx, append(slices.Clip(paths), store.CheckpointPath(l.Cluster)))
	if err != nil {
		return nil, err
	}
	if checkpoint := nodes[len(paths)]; least != wire.Absent && (!checkpoint.Exists || checkpoint.Stat.Version < least) {
		return nil, errReplaced
	}
	return nodes[:len(paths)], nil
}

// Apply implements that of store.Lease.
func (l *Lease) Apply(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
	stats, err := tree{l.Keys, l.commit}.apply(ctx, unrelated(changes))
	if errors.Is(err, store.ErrDeposed) {
		return nil, fmt.Errorf("a later leader has claimed the store: %v", err) //nolint:errorlint // some changes may have landed before
	}
	if err != nil {
		return nil, err
	}
	last := l.checkpoint.Load()
	w := &write{put: &wire.Put{Key: store.CheckpointPath(l.Cluster), Value: checkpoint, Expected: &last, Id: ownAfter(last, 1)}}
	if err := l.send(ctx, l.layout, w); err != nil {
		return nil, err
	}
	if !w.landed() {
		return nil, errors.New("somebody else has written the checkpoint")
	}
	l.checkpoint.Store(w.verdict.Version.GetId())
	return stats, nil
}

func (l *Lease) commit(ctx context.Context, ops []change) (store.Partial, error) {
	var intended []planned
	var writes, marks []*write
	for _, op := range ops {
		w, expected := writeOf(op), op.Version
		switch op.Verb {
		case store.Create:
			session := l.sessions[l.layout.Of(op.Path)]
			w.put.Session, expected = session.Session, wire.Absent
			if !slices.ContainsFunc(marks, func(mark *write) bool { return mark.put == session }) {
				marks = append(marks, &write{put: session})
			}
		case store.Set:
			w.put.Count = new(countOf(op.Record, op.edits+1))
		}
		writes = append(writes, w)
		intended = append(intended, planned{op.Path, expected, op.Record, w.session()})
	}
	if err := l.announce(ctx, intended, writeSteps); err != nil {
		return nil, err
	}
	for _, w := range writes {
		if w.put != nil {
			w.put.Id = new(l.fence)
		}
	}
	if err := l.sendInTurn(ctx, writes, marks); err != nil {
		return nil, err
	}
	overtaken, err := l.finish(ctx, ops, writes)
	if err != nil {
		return nil, err
	}
	landed, err := outcome(writes)
	if overtaken {
		err = store.ErrConflict
	}
	return landed, err
}

// sendInTurn keeps the creates and their sessions' keys apart from the writes that a watch must report.
func (l *Lease) sendInTurn(ctx context.Context, writes, marks []*write) error {
	creates := slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return !w.isHalf() })
	others := slices.DeleteFunc(slices.Clone(writes), (*write).isHalf)
	if err := l.send(ctx, l.layout, others...); err != nil {
		return err
	}
	if err := l.send(ctx, l.layout, slices.Concat(creates, marks)...); err != nil {
		return err
	}
	if _, err := outcome(marks); err != nil {
		return errNoSession
	}
	return nil
}

func (w *write) session() *int64 {
	if w.put == nil {
		return nil
	}
	return w.put.Session
}

func (w *write) isHalf() bool { return w.session() != nil }

// finish frees the new keys of their session. It reports whether somebody else has written one of them first, which did that too.
func (l *Lease) finish(ctx context.Context, ops []change, writes []*write) (overtaken bool, _ error) {
	var halves, wholes []*write
	for i, w := range writes {
		if w.isHalf() && w.landed() {
			put := &wire.Put{Key: w.put.Key, Value: w.put.Value, Expected: w.put.Id, Id: ownAfter(l.fence, 1), Count: new(countOf(ops[i].Record, 0))}
			halves = append(halves, w)
			wholes = append(wholes, &write{put: put})
		}
	}
	if err := l.send(ctx, l.layout, wholes...); err != nil {
		return false, err
	}
	for i, whole := range wholes {
		if whole.landed() {
			halves[i].verdict = whole.verdict
			continue
		}
		overtaken = true
		// A key that went with the session must not pass for one that somebody has deleted.
		if records, err := l.Get(ctx, whole.key()); err != nil || records[0] == nil {
			return false, errors.Join(err, fmt.Errorf("%s went before it was finished", whole.key()))
		}
	}
	return overtaken, nil
}
