package contract

import (
	"fmt"

	"geosync/internal/store"
)

func (c storeCase) deposeAll() {
	s := c.Open()
	lease := c.lead(s, "first")
	must(c.t, c.Open().DeposeAll(c.ctx))
	_, err := lease.Read(c.ctx, []string{"/admin/a"})
	wantError(c.t, "Read, whether or not Lost has closed", err, store.ErrDeposed)
	c.ended(lease)
	_, err = s.Leader(c.ctx)
	wantError(c.t, "the leader", err, store.ErrNoLeader)
}

func (c storeCase) guarded() {
	s := c.Open()
	lease := c.lead(s, "first")
	write := []store.Op{create("/admin/a", "one")}
	_, err := s.ApplyWhile(c.ctx, "/admin/guard", write)
	wantError(c.t, "with no guard", err, store.ErrNoGuard)
	c.apply(lease, create("/admin/guard", "kept"))
	_, err = s.ApplyWhile(c.ctx, "/admin/guard", write)
	must(c.t, err)
	nodes, err := s.Read(c.ctx, []string{"/admin/a", "/admin/guard"})
	must(c.t, err)
	equal(c.t, "the data", string(nodes[0].Data), "one")
	equal(c.t, "the guard", string(nodes[1].Data), "kept")
}

func (c storeCase) watch() {
	s := c.Open()
	lease := c.lead(s, "first")
	c.apply(lease, create("/admin/before", "x"))
	heard := make(chan string, 16)
	go s.Watch(c.ctx, store.Listener{
		Gap:     func() { heard <- "gap" },
		Changed: func(path string, deleted bool) { heard <- fmt.Sprint(path, " ", deleted) },
	})
	select {
	case first := <-heard:
		equal(c.t, "the first report", first, "gap")
	case <-c.ctx.Done():
		c.t.Fatal("the watch reports nothing")
	}
	c.Put("/admin/a", []byte("one"))
	c.apply(lease, set("/admin/a", "two", store.AnyVersion))
	c.apply(lease, remove("/admin/a", store.AnyVersion))
	equal(c.t, "Flush", s.Flush(c.ctx), true)
	var changes []string
	for range len(heard) {
		changes = append(changes, <-heard)
	}
	equal(c.t, "the changes", changes, []string{"/admin/a false", "/admin/a false", "/admin/a true"})
}
