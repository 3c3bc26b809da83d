package watch

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"testing"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func wantSince(t *testing.T, want string) func([]string, bool) {
	return func(paths []string, complete bool) {
		t.Helper()
		if got := fmt.Sprint(paths, complete); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestWatcherReportsChangesAndGaps(t *testing.T) {
	var zxid atomic.Int64
	zxid.Store(100)
	server := zktest.Serve(t, func(hello wire.Connect) wire.Connect {
		if hello.Session != 0 || hello.LastZxid != 0 {
			t.Errorf("a restored store would refuse %+v", hello)
		}
		hello.Session = 1
		return hello
	}, func(r wire.Request) wire.Reply {
		if r.Op == wire.OpAddWatch && !bytes.Equal(r.Body, zktest.Watch("/root/admin")) {
			t.Errorf("got the watch %q", r.Body)
		}
		return wire.Reply{Zxid: zxid.Load()}
	})
	reports := make(chan string, 100)
	w := New(Options{
		Hosts: []string{server.Address}, Chroot: "/root",
	})
	listener := store.Listener{Changed: func(path string, _ bool) { reports <- path }, Gap: func() { reports <- "gap" }}
	expect := func(want string) {
		t.Helper()
		if got := zktest.Take(t, reports); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	wantSince(t, "[] false")(w.Since(t.Context(), 100))
	stopped := make(chan struct{})
	go func() { w.Run(t.Context(), listener); close(stopped) }()
	t.Cleanup(func() { zktest.Take(t, stopped) })

	expect("gap")
	zxid.Store(101)
	server.Push(wire.Event(wire.Deleted, "/root/admin/a"))
	wantSince(t, "[/admin/a] true")(w.Since(t.Context(), 100))
	expect("/admin/a")

	zxid.Store(200)
	server.Drop()
	expect("gap")
	wantSince(t, "[/admin/a] false")(w.Since(t.Context(), 100))
}

func TestJournal(t *testing.T) {
	j := journal{limit: 4, floor: unknown}
	j.restart(10)
	j.add("a")
	j.mark(20)
	j.add("b")
	j.add("b")
	j.mark(30)
	j.add("c")
	wantSince(t, "[a b c] false")(j.since(9))
	wantSince(t, "[a b c] true")(j.since(19))
	wantSince(t, "[b c] true")(j.since(20))
	wantSince(t, "[c] true")(j.since(99))

	j.add("d") // drops the older half
	wantSince(t, "[b c d] false")(j.since(29))
	wantSince(t, "[c d] true")(j.since(30))

	j.add("e")
	j.add("f") // drops c, whose zxid is not known yet
	wantSince(t, "[d e f] false")(j.since(99))
	j.mark(40)
	wantSince(t, "[d e f] false")(j.since(39))
	wantSince(t, "[] true")(j.since(40))
}
