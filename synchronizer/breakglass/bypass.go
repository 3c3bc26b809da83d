package breakglass

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"geosync/internal/store"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
)

// journalFormat starts every entry, which goes on with PATH, a newline and the base.
const journalFormat = "1\n"

// ErrBypassed keeps a term from starting.
var ErrBypassed = errors.New("the log is bypassed, so nothing replicates; `geosync bypass off` ends that")

// Write carries out a client's write on the store alone, and journals its key
// first. It returns false, having done nothing, if the switch is off.
func (s Switches) Write(ctx context.Context, ops []store.Op) (store.Result, bool) {
	if len(ops) != 1 {
		return store.Result{Outcome: store.Split}, true
	}
	refuse := func(err error) (store.Result, bool) {
		return store.Result{Outcome: store.Refused, Reason: "the bypass: " + err.Error()}, true
	}
	op := ops[0]
	key := keyname.At(op.Path)
	bypass, err := s.presentBypass(ctx)
	if err != nil {
		return refuse(err)
	}
	if bypass == 0 {
		return store.Result{}, false
	}
	// Each bypass has its own entries, since the log may have taken in an earlier one's.
	hash := sha256.Sum256([]byte(op.Path))
	entry := s.path(fmt.Sprintf("journal/%x-%016x", hash[:16], bypass))
	for range maxRaces {
		var nodes []store.Node
		nodes, err = s.Store.Read(ctx, []string{op.Path, entry})
		if err != nil {
			break
		}
		node, journaled := nodes[0], nodes[1].Exists
		if verdict := node.Verdict(op, key.Parent()); verdict != 0 {
			return store.Result{Outcome: store.Impossible, Verdict: verdict}, true
		}
		if node.Ephemeral || !node.Hidden && len(node.Data)+len(op.Data) == 0 {
			return store.Result{Outcome: store.Unlogged}, true
		}
		if err := s.fits(ctx, 2*len(op.Path)+len(op.Data)+len(node.Data)); err != nil {
			return refuse(err)
		}
		var changes []store.Op
		if !journaled {
			changes = append(changes, store.Op{Verb: store.Create, Path: entry, Data: encodeEntry(op.Path, node.Data)})
		}
		change := op
		change.Version = node.Stat.Version // so that the base is the one replaced
		changes = append(changes, change)
		var stats []store.Stat
		stats, err = s.Store.ApplyWhile(ctx, s.path("bypass/on"), changes)
		if err == nil {
			err = s.checkLasted(ctx, bypass)
		}
		switch {
		case err == nil:
			return store.Result{Outcome: store.Committed, Stats: stats[len(stats)-1:]}, true
		case errors.Is(err, store.ErrNoGuard):
			return store.Result{}, false
		case !errors.Is(err, store.ErrConflict):
			return store.Result{Outcome: store.InDoubt, Reason: "the bypass: " + err.Error()}, true
		}
	}
	return refuse(err)
}

// presentBypass returns when the switch went on, or 0 if it is off.
func (s Switches) presentBypass(ctx context.Context) (store.Revision, error) {
	nodes, err := store.Peek(ctx, s.Store, []string{s.path("bypass/on")})
	if err != nil {
		return 0, err
	}
	return nodes[0].Stat.Modified, nil
}

// checkLasted fails if a write may have landed in a later bypass, whose entry it then lacks.
func (s Switches) checkLasted(ctx context.Context, bypass store.Revision) error {
	present, err := s.presentBypass(ctx)
	if err == nil && present != 0 && present != bypass {
		return errors.New("it was turned off and on during the write")
	}
	return err
}

func (s Switches) fits(ctx context.Context, bytes int) error {
	if bytes <= store.MinCapacity {
		return nil
	}
	capacity, err := s.Store.Capacity(ctx)
	if err == nil && bytes > capacity {
		err = fmt.Errorf("the old and the new document are over %d bytes together", capacity)
	}
	return err
}

func encodeEntry(path string, base []byte) []byte {
	return append([]byte(journalFormat+path+"\n"), base...)
}

func decodeEntry(znode string, data []byte) (core.Bypassed, error) {
	rest, known := bytes.CutPrefix(data, []byte(journalFormat))
	path, base, whole := bytes.Cut(rest, []byte("\n"))
	if !known || !whole {
		return core.Bypassed{}, fmt.Errorf("the journal entry %s is damaged, or from a newer geosync", znode)
	}
	if len(base) == 0 {
		base = nil
	}
	return core.Bypassed{Path: string(path), Base: base, Entry: znode}, nil
}

// Armed reports whether the switch keeps a term from starting.
func (s Switches) Armed(ctx context.Context, access store.Reader) (bool, error) {
	nodes, err := access.Read(ctx, []string{s.path("bypass")})
	return err == nil && nodes[0].Exists, err
}

// Journal returns the keys whose bypassed writes may not be logged yet, once for each bypass and the oldest first.
func (s Switches) Journal(ctx context.Context, access store.Reader) ([]core.Bypassed, error) {
	znodes, err := store.List(ctx, access, s.path("journal"), 1)
	if err != nil || len(znodes) == 0 {
		return nil, err
	}
	nodes, err := access.Read(ctx, znodes)
	if err != nil {
		return nil, err
	}
	var journal []core.Bypassed
	for i, node := range nodes {
		if !node.Exists {
			continue
		}
		entry, err := decodeEntry(znodes[i], node.Data)
		if err != nil {
			return nil, err
		}
		entry.Stat = node.Stat
		journal = append(journal, entry)
	}
	return journal, nil
}
