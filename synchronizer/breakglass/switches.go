// Package breakglass keeps the operator's switches in the store, where every
// sidecar obeys them with no leader and no log.
//
//	HOME/paused/SOURCE     the link from that cluster is not read
//	HOME/bypass            no term may start
//	HOME/bypass/on         writes go straight to the store
//	HOME/journal/HASH-WHEN a key that was so written, and what it held before
//	HOME/split/NAME        a mark of a split, as in split.go
package breakglass

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"geosync/internal/status"
	"geosync/internal/store"
)

// maxRaces bounds the tries of a change that others keep getting ahead of.
const maxRaces = 20

// ReadOnlyFlag is the key by which Pulsar's operators freeze a cluster's policies.
const ReadOnlyFlag = "/admin/flags/policies-readonly"

// Switches is one cluster's switches.
type Switches struct {
	Store   store.Store
	Cluster string
}

// State is how they stand.
type State struct {
	Bypass bool     `json:"bypass"`
	Paused []string `json:"paused"` // the sources of links into this cluster
	// ReadOnly says that Pulsar's own flag freezes this cluster's policies, which pauses every link into it.
	ReadOnly bool         `json:"readOnly,omitempty"`
	Split    status.Split `json:"-"`
}

// Pauses reports whether the link from a source is not to be read.
func (s State) Pauses(source string) bool { return s.ReadOnly || slices.Contains(s.Paused, source) }

func (s Switches) path(name string) string { return store.Home(s.Cluster) + "/" + name }

// Read returns how the switches stand now. It is polled, so while all are off it takes one read.
func (s Switches) Read(ctx context.Context) (State, error) {
	parents := []string{s.path("bypass"), s.path("paused"), s.path("split")}
	nodes, err := store.Peek(ctx, s.Store, append(parents, ReadOnlyFlag))
	if err != nil {
		return State{}, err
	}
	below := make([][]string, len(parents))
	for i, parent := range parents {
		if nodes[i].HasChildren || nodes[i].Hidden {
			below[i], err = store.List(ctx, s.Store, parent, 1)
		}
		if err != nil {
			return State{}, err
		}
	}
	switches := State{Bypass: len(below[0]) > 0, Paused: []string{}, Split: splitOf(below[2]), ReadOnly: nodes[len(parents)].Exists}
	for _, znode := range below[1] {
		switches.Paused = append(switches.Paused, path.Base(znode))
	}
	return switches, nil
}

// SetPaused stops or resumes the link from a source. Repeating it is safe.
func (s Switches) SetPaused(ctx context.Context, source string, paused bool) error {
	return s.set(ctx, s.path("paused/"+source), paused)
}

// SetBypass throws the switch. Repeating it is safe, and finishes an earlier
// call that was cut short.
func (s Switches) SetBypass(ctx context.Context, on bool) error {
	armed, open := s.path("bypass"), s.path("bypass/on")
	if !on {
		if err := s.set(ctx, open, false); err != nil {
			return err
		}
		return s.set(ctx, armed, false)
	}
	// A leader would undo a bypassed delete, so it is fenced before the first one.
	if err := s.set(ctx, armed, true); err != nil {
		return err
	}
	if err := s.Store.DeposeAll(ctx); err != nil {
		return err
	}
	err := s.setWhile(ctx, armed, open, true)
	if errors.Is(err, store.ErrNoGuard) {
		return errors.New("somebody has turned the bypass off meanwhile")
	}
	if err != nil { // the switch may have landed after an off, which let a term start
		return errors.Join(err, s.Store.DeposeAll(ctx))
	}
	return nil
}

// set makes a znode exist, or not.
func (s Switches) set(ctx context.Context, znode string, exists bool) error {
	err := s.setWhile(ctx, store.Home(s.Cluster), znode, exists)
	if errors.Is(err, store.ErrNoGuard) {
		return fmt.Errorf("cannot set %s in the store: no sidecar has reached the store yet", znode)
	}
	return err
}

// setWhile is set, provided that the guard exists.
func (s Switches) setWhile(ctx context.Context, guard, znode string, exists bool) error {
	var err error
	op := store.Op{Verb: store.Delete, Path: znode, Version: store.AnyVersion}
	if exists {
		op.Verb = store.Create
	}
	for range maxRaces {
		var nodes []store.Node
		nodes, err = s.Store.Read(ctx, []string{znode})
		if err != nil || nodes[0].Exists == exists {
			break
		}
		if _, err = s.Store.ApplyWhile(ctx, guard, []store.Op{op}); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot set %s in the store: %w", znode, err)
	}
	return nil
}
