package gateway_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
)

// listener hears the tenant's shard as a broker's client does.
type listener struct {
	*rig
	offset *int64
}

// hear connects, and returns the events of tenants up to a write that it makes then.
func (l *listener) hear() []string { return l.hearUnder("/admin/policies/") }

func (l *listener) hearUnder(prefix string) (events []string) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	shard, last := l.layout().Of(tenant), l.beside("/last")
	stream, err := l.broker.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: shard, After: l.offset})
	must(l, err)
	for isFirst := true; ; isFirst = false {
		reply, err := stream.Next()
		must(l, err)
		if isFirst {
			must(l, l.put(last, "x"))
		}
		batch := reply.(*wire.Changes)
		if l.offset != nil && batch.Offset <= *l.offset {
			l.Fatalf("a broker would ignore offset %d after %d", batch.Offset, *l.offset)
		}
		l.offset = &batch.Offset
		for _, change := range batch.Changes {
			if change.GetKey() == last {
				return events
			}
			if name, ok := strings.CutPrefix(change.GetKey(), prefix); ok {
				events = append(events, change.Event.Kind.String()+" "+strings.TrimRight(name, "0123456789"))
			}
		}
	}
}

func TestABrokerThatWasAwayMissesNothing(t *testing.T) {
	const all = "[DELETED gone CREATED acme MODIFIED acme]"
	for name, c := range map[string]struct {
		meanwhile func(n, early *oxiatest.Namespace)
		want      string
	}{
		"briefly":        {func(_, _ *oxiatest.Namespace) {}, "[DELETED gone MODIFIED acme]"},
		"past trimming":  {func(n, _ *oxiatest.Namespace) { n.Trim() }, all},
		"over a restore": {func(n, early *oxiatest.Namespace) { n.Restore(early) }, all},
	} {
		t.Run(name, func(t *testing.T) {
			l := &listener{rig: newRig(t, front.Options{})}
			gone := l.beside("/admin/policies/gone")
			must(t, l.put(tenant, "one"))
			var early *oxiatest.Namespace
			l.server.Do(func(n *oxiatest.Namespace) { early = n.Backup() })
			must(t, l.put(gone, "x"))
			l.hear()
			l.want("a delete", l.Write(l.ctx, []store.Op{{Verb: store.Delete, Path: gone, Version: store.AnyVersion}}).Outcome, store.Committed)
			must(t, l.put(tenant, "two"))
			l.server.Do(func(n *oxiatest.Namespace) { c.meanwhile(n, early) })
			l.want("the events", l.hear(), c.want)
		})
	}
}

func TestABrokerThatWasAwayHearsOfTheDeleteOfALocalKey(t *testing.T) {
	r := newRig(t, front.Options{})
	path := r.beside(local)
	must(t, r.put(path, "x"))
	_, err := keys.Keys{Transport: r.broker}.Get(r.ctx, path)
	must(t, err)
	_, err = r.store.Apply(r.ctx, store.Op{Verb: store.Delete, Path: path, Version: store.AnyVersion})
	must(t, err)
	l := &listener{rig: r}
	r.want("the events", l.hearUnder("/admin/clusters/"), "[DELETED east]")
}

func TestARestoreIsNoticedByAnotherGateway(t *testing.T) {
	l := &listener{rig: newRig(t, front.Options{})}
	other := l.beside("/other")
	must(t, l.put(tenant, "one"))
	must(t, l.put(other, "x"))
	var early *oxiatest.Namespace
	l.server.Do(func(n *oxiatest.Namespace) { early = n.Backup() })
	must(t, l.put(other, "x"))
	l.hear()
	l.server.Do(func(n *oxiatest.Namespace) {
		n.Restore(early)
		n.Now = func() int64 { return 1 }
	})
	must(t, l.put(tenant, "two"))
	for range 9 {
		must(t, l.put(other, "x"))
	}
	l.want("the events", l.hear(), "[CREATED acme MODIFIED acme]")
}

// hearOf reads a stream up to a change of a key.
func (r *rig) hearOf(stream wire.Stream, key string) {
	for heard := false; !heard; {
		reply, err := stream.Next()
		must(r, err)
		heard = slices.ContainsFunc(reply.(*wire.Changes).Changes, func(c *wire.Change) bool { return c.GetKey() == key })
	}
}

func (r *rig) listenTo(key string) wire.Stream {
	stream, err := r.broker.Open(r.ctx, wire.Notify, &wire.ChangesRequest{Shard: r.layout().Of(key)})
	must(r, err)
	r.hearOf(stream, key)
	return stream
}

func TestARestoreIsNoticedThoughItsOffsetsHavePassedTheBrokers(t *testing.T) {
	r := newRig(t, front.Options{})
	first, other := r.beside("/first"), r.beside("/other")
	must(t, r.put(tenant, "one"))
	must(t, r.put(other, "x"))
	var early *oxiatest.Namespace
	r.server.Do(func(n *oxiatest.Namespace) { early = n.Backup() })
	stream := r.listenTo(tenant)
	must(t, r.put(other, "x"))
	must(t, r.put(first, "x"))
	r.hearOf(stream, first)
	r.server.Do(func(n *oxiatest.Namespace) {
		n.Restore(early)
		for _, key := range []string{tenant, other, other, other} {
			_, err := keys.Keys{Transport: n}.Apply(r.ctx, store.Op{Verb: store.Set, Path: key, Data: []byte("two"), Version: store.AnyVersion})
			must(t, err)
		}
	})
	r.hearOf(stream, tenant)
}

func TestARestoreIsNoticedThoughItEndsAtTheBrokersOffset(t *testing.T) {
	for name, hearsAWrite := range map[string]bool{"after a notification": true, "after a replay": false} {
		t.Run(name, func(t *testing.T) {
			l := &listener{rig: newRig(t, front.Options{})}
			must(t, l.put(tenant, "one"))
			var early *oxiatest.Namespace
			l.server.Do(func(n *oxiatest.Namespace) { early = n.Backup() })
			if hearsAWrite {
				l.hear()
			} else {
				must(t, l.put(l.beside("/other"), "x"))
				l.hearReplay()
			}

			l.server.Do(func(n *oxiatest.Namespace) {
				n.Restore(early)
				n.Now = func() int64 { return 1 }
			})
			must(t, l.put(tenant, "two"))
			ctx, cancel := context.WithTimeout(l.ctx, 10*time.Second)
			defer cancel()
			stream, err := l.broker.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: l.layout().Of(tenant), After: l.offset})
			must(t, err)
			l.hearOf(stream, tenant)
		})
	}
}

// hearReplay connects as a new client, and leaves at the empty batch that ends its replay.
func (l *listener) hearReplay() {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	stream, err := l.broker.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: l.layout().Of(tenant)})
	must(l, err)
	for {
		reply, err := stream.Next()
		must(l, err)
		if batch := reply.(*wire.Changes); len(batch.Changes) == 0 {
			l.offset = &batch.Offset
			return
		}
	}
}

func TestAHandoverEndsNotificationsWithNoError(t *testing.T) {
	r := newRig(t, front.Options{})
	must(t, r.put(tenant, "one"))
	stream := r.listenTo(tenant)
	must(t, r.gateway.Shutdown(r.ctx))
	var err error
	for err == nil {
		_, err = stream.Next()
	}
	r.want("the end", err, io.EOF)
}

func TestABrokerMissesNothingOfANewShard(t *testing.T) {
	l := &listener{rig: newRig(t, front.Options{})}
	before, changed, err := l.broker.NextLayout(l.ctx)
	must(t, err)
	path := before.KeyOn(before[2].Id, tenant)
	l.server.Do((*oxiatest.Namespace).Split)
	<-changed
	must(t, l.put(path, "before it listens"))
	l.listenTo(path)
}

func TestABrokerThatHasUsedUpItsOffsetsIsToldSo(t *testing.T) {
	r := newRig(t, front.Options{})
	afterTheLastReplay := int64(1<<15-2) << 48
	stream, err := r.broker.Open(r.ctx, wire.Notify, &wire.ChangesRequest{Shard: r.layout().Of(tenant), After: &afterTheLastReplay})
	must(t, err)
	if reply, err := stream.Next(); err == nil || !strings.Contains(err.Error(), "restart it") {
		t.Errorf("it gets %v, %v", reply, err)
	}
}

func TestABrokerHearsOfAWriteThatOxiaOversleeps(t *testing.T) {
	r := newRig(t, front.Options{})
	must(t, r.put(tenant, "one"))
	r.server.Oversleep()
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	stream, err := r.broker.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: r.layout().Of(tenant)})
	must(t, err)
	r.hearOf(stream, tenant)
	for _, key := range []string{r.beside("/first"), r.beside("/second")} {
		must(t, r.put(key, "x"))
		r.hearOf(stream, key)
	}
}
