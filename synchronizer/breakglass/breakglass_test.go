package breakglass

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
)

const (
	home   = "/geosync/east"
	tenant = "/admin/policies/acme"
)

// fake is a store in memory, which a test can step into before each write.
type fake struct {
	store.Store
	shared      memory.SharedStore
	beforeApply *func([]store.Op) error
}

func newSwitches(t *testing.T) (Switches, fake) {
	shared := memory.NewSharedStore()
	f := fake{shared.Open("east"), shared, new(func([]store.Op) error { return nil })}
	f.put(t, store.Create, home, "")
	return Switches{f, "east"}, f
}

func (f fake) put(t *testing.T, verb store.Verb, path, data string) {
	t.Helper()
	f.shared.Do(func(s *memory.Store) { must(t, s.Write(op(verb, path, data)[0])) })
}

func (f fake) Get(path string) (node store.Node) {
	f.shared.Do(func(s *memory.Store) { node = s.Get(path) })
	return node
}

func (f fake) ApplyWhile(ctx context.Context, guard string, ops []store.Op) ([]store.Stat, error) {
	if err := (*f.beforeApply)(ops); err != nil {
		return nil, err
	}
	return f.Store.ApplyWhile(ctx, guard, ops)
}

func (f fake) DeposeAll(context.Context) error {
	return (*f.beforeApply)([]store.Op{{Path: "depose"}})
}

func op(verb store.Verb, path, data string) []store.Op {
	return []store.Op{{Verb: verb, Path: path, Data: []byte(data), Version: store.AnyVersion}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bypassed(t *testing.T) (Switches, fake) {
	sw, f := newSwitches(t)
	f.put(t, store.Create, tenant, "old")
	must(t, sw.SetBypass(t.Context(), true))
	return sw, f
}

func wantJournal(t *testing.T, sw Switches, f fake, want ...string) {
	t.Helper()
	journal, err := sw.Journal(t.Context(), f)
	must(t, err)
	var got []string
	for _, entry := range journal {
		got = append(got, fmt.Sprintf("%s was %q", entry.Path, entry.Base))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the journal has %q, want %q", got, want)
	}
}

// A later release must read what a bypass left in the store.
func TestJournalEntriesAreAStoredFormat(t *testing.T) {
	const znode = home + "/journal/aa4029a90bc5856f323e2794fd66630c-0000000000000003"
	for stored, base := range map[string][]byte{
		"1\n/admin/policies/acme\n{\n\"a\":1}": []byte("{\n\"a\":1}"),
		"1\n/admin/policies/acme\n":            nil,
	} {
		sw, f := newSwitches(t)
		must(t, sw.SetBypass(t.Context(), true))
		verb := store.Create
		if base != nil {
			f.put(t, store.Create, tenant, string(base))
			verb = store.Set
		}
		sw.Write(t.Context(), op(verb, tenant, "new"))
		if got := string(f.Get(znode).Data); got != stored {
			t.Errorf("%s holds %q, want %q", znode, got, stored)
		}
		got, err := decodeEntry(znode, []byte(stored))
		if want := (core.Bypassed{Path: tenant, Base: base, Entry: znode}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads as %+v, %v; want %+v", stored, got, err, want)
		}
	}
}

func TestAnEntryWithNoDateComesFirst(t *testing.T) {
	const undated = home + "/journal/aa4029a90bc5856f323e2794fd66630c"
	sw, f := bypassed(t)
	f.put(t, store.Create, undated, "1\n"+tenant+"\nolder")
	sw.Write(t.Context(), op(store.Set, tenant, "new"))
	journal, err := sw.Journal(t.Context(), f)
	must(t, err)
	if len(journal) != 2 || string(journal[0].Base) != "older" || string(journal[1].Base) != "old" {
		t.Errorf("got %+v", journal)
	}
}

func TestAnUnknownEntryStopsRecovery(t *testing.T) {
	for _, data := range []string{"", "2\n/admin/policies/acme\n", "1\n/admin/policies/acme"} {
		sw, f := newSwitches(t)
		f.put(t, store.Create, home+"/journal/x", data)
		if _, err := sw.Journal(t.Context(), f); err == nil || !strings.Contains(err.Error(), "journal/x") {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func TestTheJournalKeepsEachKeysFirstBase(t *testing.T) {
	sw, f := bypassed(t)
	for _, ops := range [][]store.Op{
		op(store.Set, tenant, "new"), op(store.Delete, tenant, ""), op(store.Create, tenant+"2", "new"), op(store.Set, tenant+"2", "newer"),
	} {
		if result, on := sw.Write(t.Context(), ops); !on || result.Outcome != store.Committed || len(result.Stats) != 1 {
			t.Errorf("%+v gives %+v, %t", ops, result, on)
		}
	}
	wantJournal(t, sw, f, tenant+` was "old"`, tenant+`2 was ""`)
	if f.Get(tenant).Exists || string(f.Get(tenant+"2").Data) != "newer" {
		t.Error("the store does not have the writes")
	}
}

func TestAWriteThatIsNotMadeLeavesNoEntry(t *testing.T) {
	for name, c := range map[string]struct {
		ops     []store.Op
		outcome store.Outcome
		verdict store.Verdict
	}{
		"a stale version":  {[]store.Op{{Verb: store.Set, Path: tenant, Data: []byte("x"), Version: 7}}, store.Impossible, store.WrongVersion},
		"a second create":  {op(store.Create, tenant, "x"), store.Impossible, store.AlreadyExists},
		"a missing tenant": {op(store.Create, tenant+"2/orders", "x"), store.Impossible, store.NotFound},
		"a container":      {op(store.Create, tenant+"2", ""), store.Unlogged, 0},
		"a multi":          {append(op(store.Set, tenant, "x"), op(store.Create, tenant+"2", "x")...), store.Split, 0},
		"an oversized one": {op(store.Set, tenant, strings.Repeat("x", store.MaxCapacity)), store.Refused, 0},
	} {
		sw, f := bypassed(t)
		if result, on := sw.Write(t.Context(), c.ops); !on || result.Outcome != c.outcome || result.Verdict != c.verdict {
			t.Errorf("%s gives %+v, %t", name, result, on)
		}
		wantJournal(t, sw, f)
	}
}

func TestRacesWithAWrite(t *testing.T) {
	once := func(f fake, do func() error) {
		*f.beforeApply = func([]store.Op) error {
			*f.beforeApply = func([]store.Op) error { return nil }
			return do()
		}
	}
	t.Run("the base is the document that was replaced", func(t *testing.T) {
		sw, f := bypassed(t)
		once(f, func() error { f.put(t, store.Set, tenant, "slipped in"); return nil })
		sw.Write(t.Context(), op(store.Set, tenant, "new"))
		wantJournal(t, sw, f, tenant+` was "slipped in"`)
	})
	t.Run("the switch goes off", func(t *testing.T) {
		sw, f := bypassed(t)
		once(f, func() error { return sw.SetBypass(t.Context(), false) })
		if _, on := sw.Write(t.Context(), op(store.Set, tenant, "new")); on || string(f.Get(tenant).Data) != "old" {
			t.Error("a write went past the log after the bypass")
		}
	})
	t.Run("the switch goes off and on", func(t *testing.T) {
		sw, f := bypassed(t)
		once(f, func() error { return errors.Join(sw.SetBypass(t.Context(), false), sw.SetBypass(t.Context(), true)) })
		if result, _ := sw.Write(t.Context(), op(store.Set, tenant, "new")); result.Outcome != store.InDoubt {
			t.Errorf("%+v, want it in doubt", result)
		}
	})
	t.Run("the store does not answer", func(t *testing.T) {
		sw, f := bypassed(t)
		once(f, func() error { return context.DeadlineExceeded })
		if result, _ := sw.Write(t.Context(), op(store.Set, tenant, "new")); result.Outcome != store.InDoubt {
			t.Errorf("%+v, want it in doubt", result)
		}
	})
}

func TestNoTermOverlapsTheBypass(t *testing.T) {
	sw, f := newSwitches(t)
	var steps []string
	*f.beforeApply = func(ops []store.Op) error {
		steps = append(steps, strings.TrimPrefix(ops[0].Path, home+"/"))
		if len(steps) == 2 {
			return errors.New("cut short")
		}
		return nil
	}
	state := func(want string) {
		t.Helper()
		armed, err1 := sw.Armed(t.Context(), f)
		switches, err2 := sw.Read(t.Context())
		must(t, errors.Join(err1, err2))
		if got := fmt.Sprint("armed ", armed, ", on ", switches.Bypass); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
	if sw.SetBypass(t.Context(), true) == nil {
		t.Error("the failure was not reported")
	}
	state("armed true, on false")
	must(t, sw.SetBypass(t.Context(), true))
	state("armed true, on true")
	must(t, errors.Join(sw.SetBypass(t.Context(), false), sw.SetBypass(t.Context(), false)))
	state("armed false, on false")
	if want := []string{"bypass", "depose", "depose", "bypass/on", "bypass/on", "bypass"}; !slices.Equal(steps, want) {
		t.Errorf("the steps were %q, want %q", steps, want)
	}
}

func TestAnOffAmidAnOnLeavesTheBypassOff(t *testing.T) {
	sw, f := newSwitches(t)
	*f.beforeApply = func(ops []store.Op) error {
		if ops[0].Path == "depose" {
			return sw.SetBypass(t.Context(), false) // so a term may start
		}
		return nil
	}
	err := sw.SetBypass(t.Context(), true)
	if err == nil || !strings.Contains(err.Error(), "turned the bypass off") || f.Get(home+"/bypass").Exists {
		t.Errorf("got %v, and the switch is %+v", err, f.Get(home+"/bypass/on"))
	}
}

// On Oxia the switch can land after an off has taken its guard, and let a term start.
func TestAnOnInDoubtDeposesAgain(t *testing.T) {
	sw, f := newSwitches(t)
	doubt := errors.New("the guard went")
	var last string
	*f.beforeApply = func(ops []store.Op) error {
		last = ops[0].Path
		if last == home+"/bypass/on" {
			return doubt
		}
		return nil
	}
	if err := sw.SetBypass(t.Context(), true); !errors.Is(err, doubt) || last != "depose" {
		t.Errorf("got %v, and the last step was %s", err, last)
	}
}

func TestPausesAreSeparateAndSafeToRepeat(t *testing.T) {
	sw, _ := newSwitches(t)
	for _, step := range []struct {
		source string
		pause  bool
		want   string
	}{{"west", false, "[]"}, {"west", true, "[west]"}, {"west", true, "[west]"}, {"dr", true, "[dr west]"}, {"west", false, "[dr]"}} {
		must(t, sw.SetPaused(t.Context(), step.source, step.pause))
		if switches, err := sw.Read(t.Context()); err != nil || fmt.Sprint(switches.Paused) != step.want || switches.Bypass {
			t.Errorf("after %+v: %+v, %v", step, switches, err)
		}
	}
}
