package gateway

import (
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

func isRefresh(w wire.Write) bool {
	marked, _ := store.FindRefreshMark(w.Data, time.Now())
	return marked
}

// refresh answers a write that bears a refresh mark, and stores nothing.
func (c *conn) refresh(ch change) error {
	if len(ch.writes) > 1 {
		return c.bounce(ch.request)
	}
	if _, fresh := store.FindRefreshMark(ch.writes[0].Data, time.Now()); !fresh {
		c.g.front.Warn("the gateway refused a write that bears an old geosync-refresh mark", "path", ch.writes[0].Path)
		return c.answer(ch.request, wire.Reply{Code: wire.SystemError})
	}
	// Version 0 passes for a create, after which Pulsar also forgets its list of the parent's children.
	created := store.Result{Outcome: store.Committed, Stats: []store.Stat{wire.Stat{}.Neutral()}}
	return c.conclude(ch, created, func() bool { return true })
}
