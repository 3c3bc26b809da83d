package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/core"
	"geosync/synchronizer/sim/check"
)

// unleased is the part of a store.Store that the switches use. Its calls take no time.
type unleased struct {
	store.Store
	site *site
}

func (s *site) switches() breakglass.Switches {
	return breakglass.Switches{Store: unleased{site: s}, Cluster: s.name}
}

func (u unleased) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	return u.site.data.Reader().Read(ctx, paths)
}

func (u unleased) ApplyWhile(_ context.Context, guard string, changes []store.Op) (stats []store.Stat, _ error) {
	if !u.site.data.Get(guard).Exists {
		return nil, store.ErrNoGuard
	}
	for _, op := range changes {
		if err := u.site.data.Write(op); err != nil {
			return nil, err
		}
		stats = append(stats, u.site.data.Get(op.Path).Stat)
	}
	return stats, nil
}

func (u unleased) DeposeAll(context.Context) error {
	u.site.deposeAll()
	u.site.data.lease(fmt.Sprint("operator", u.site.newID())).Resign()
	return nil
}

func (s *site) deposeAll() {
	for _, t := range slices.Backward(slices.Clone(s.terms)) {
		t.withdraw()
	}
}

// bypassLog has an operator turn the bypass on, make some changes, and turn it off.
func (s *site) bypassLog() {
	_ = s.data.Write(store.Op{Verb: store.Create, Path: store.Home(s.name)}) // a campaign would have
	s.setBypass(true)
	length := s.upTo(2 * time.Second)
	path := s.anyKey()
	for range s.rand.IntN(5) {
		s.after(s.upTo(length+1), func() { s.administer(pick(s.world, path, path, s.anyKey())) })
	}
	s.stir(length)
	s.after(length, func() { s.setBypass(false) })
}

func (s *site) setBypass(on bool) {
	s.tracef(s.name, "the bypass is on: %t", on)
	must(s.switches().SetBypass(context.Background(), on))
}

func (s *site) isBypassed() bool {
	armed, err := s.switches().Armed(context.Background(), s.data.Reader())
	must(err)
	return armed
}

func (s *site) journal() []core.Bypassed {
	entries, err := s.switches().Journal(context.Background(), s.data.Reader())
	must(err)
	return entries
}

// Bypassed implements check.Site.
func (s *site) Bypassed(path string) []check.Bypassed {
	if s.bypassed[path] == nil || s.journaled(path) == 0 {
		return nil
	}
	return slices.Clone(s.bypassed[path])
}

// journaled counts a key's entries.
func (s *site) journaled(path string) int {
	return len(slices.DeleteFunc(s.journal(), func(entry core.Bypassed) bool { return entry.Path != path }))
}

func (s *site) noteBypassedDelete(path string) {
	bypasses := s.Bypassed(path)
	for i, b := range bypasses {
		bypasses[i].WasDeleted = b.Base != nil
	}
	s.bypassed[path] = bypasses
}

// writePastLog carries a write out on the store alone.
func (w *write) writePastLog() {
	if w.attempts.InDoubt() {
		w.answer(w.attempts.GiveUp("the log was bypassed"))
		return
	}
	w.ended = true
	for _, op := range w.ops {
		earlier, entries, base := w.Bypassed(op.Path), w.journaled(op.Path), w.Doc(op.Path)
		if result, _ := w.switches().Write(context.Background(), []store.Op{op}); result.Outcome != store.Committed {
			continue
		}
		w.tracef(w.id, "write %d of %s goes past the log", w.request, op.Path)
		if w.journaled(op.Path) > entries {
			w.bypassed[op.Path] = append(earlier, check.Bypassed{Base: base})
		}
		w.wroteDirectly(op)
	}
}

func (t *term) readCheckpoint() (core.Event, error) {
	if t.isBypassed() {
		return nil, breakglass.ErrBypassed
	}
	read := core.CheckpointRead{Data: t.data.Checkpoint()}
	if t.bug != journalIsNotRead {
		read.Bypassed = t.journal()
	}
	return read, t.lease.MayRead()
}
