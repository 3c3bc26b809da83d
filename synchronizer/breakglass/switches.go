// Package breakglass keeps the operator's switches in the store, where every
// sidecar obeys them with no leader and no log.
//
//	HOME/paused/SOURCE  the link from that cluster is not read
//	HOME/bypass         no term may start
//	HOME/bypass/on      writes go straight to the store
//	HOME/journal/HASH   a key that was so written, and what it held before
package breakglass

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"geosync/internal/store"
)

// maxRaces bounds the tries of a change that others keep getting ahead of.
const maxRaces = 20

// Store is a store that can be used with no lease.
type Store interface {
	Home() string
	Beside(znode string) (store.Access, error)
}

// Board is one cluster's switches.
type Board struct{ Store Store }

// Switches is how they stand.
type Switches struct {
	Bypass bool     `json:"bypass"`
	Paused []string `json:"paused"` // the sources of links into this cluster
}

func (b Board) path(name string) string { return b.Store.Home() + "/" + name }

// Read returns how the switches stand now.
func (b Board) Read(ctx context.Context) (Switches, error) {
	access, err := b.Store.Beside(b.Store.Home())
	if err != nil {
		return Switches{}, err
	}
	on, err := access.List(ctx, b.path("bypass"), 1)
	if err != nil {
		return Switches{}, err
	}
	paused, err := access.List(ctx, b.path("paused"), 1)
	switches := Switches{Bypass: len(on) > 0, Paused: []string{}}
	for _, znode := range paused {
		switches.Paused = append(switches.Paused, path.Base(znode))
	}
	return switches, err
}

// SetPaused stops or resumes the link from a source. Repeating it is safe.
func (b Board) SetPaused(ctx context.Context, source string, paused bool) error {
	return b.set(ctx, b.path("paused/"+source), paused)
}

// SetBypass throws the switch. Repeating it is safe, and finishes an earlier
// call that was cut short.
func (b Board) SetBypass(ctx context.Context, on bool) error {
	armed, open := b.path("bypass"), b.path("bypass/on")
	if !on {
		if err := b.set(ctx, open, false); err != nil {
			return err
		}
		return b.set(ctx, armed, false)
	}
	// A leader would undo a bypassed delete, so it is fenced before the first one.
	if err := b.set(ctx, armed, true); err != nil {
		return err
	}
	if err := b.deposeAll(ctx); err != nil {
		return err
	}
	return b.set(ctx, open, true)
}

func (b Board) deposeAll(ctx context.Context) error {
	access, err := b.Store.Beside(b.Store.Home())
	if err != nil {
		return err
	}
	candidates, err := access.List(ctx, b.path("election"), 1)
	for _, znode := range slices.Backward(candidates) {
		if err == nil {
			err = b.set(ctx, znode, false)
		}
	}
	return err
}

// set makes a znode exist, or not.
func (b Board) set(ctx context.Context, znode string, exists bool) error {
	access, err := b.Store.Beside(b.Store.Home())
	if err != nil {
		return err
	}
	op := store.Op{Verb: store.Delete, Path: znode, Version: store.AnyVersion}
	if exists {
		op.Verb = store.Create
	}
	for range maxRaces {
		var nodes []store.Node
		if nodes, err = access.Read(ctx, []string{znode}); err != nil || nodes[0].Exists == exists {
			break
		}
		if _, err = access.Apply(ctx, []store.Op{op}, []byte{}); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	if errors.Is(err, store.ErrDeposed) {
		err = errors.New("no sidecar has reached the store yet")
	}
	if err != nil {
		return fmt.Errorf("cannot set %s in the store: %w", znode, err)
	}
	return nil
}
