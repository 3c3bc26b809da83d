package guard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestALedgerIsMissingOnlyWhereLedgersAreKept(t *testing.T) {
	const top, first = "/ledgers/00", "/ledgers/00/0000/L0001"
	for want, codes := range map[string]map[string]wire.Code{
		"[2] <nil>":           {first: wire.OK},
		"[1 2] <nil>":         {top: wire.OK},
		"hierarchical layout": {},
		"error -102":          {first: wire.NoAuth, top: wire.OK},
	} {
		server := zktest.Serve(t, func(hello wire.Connect) wire.Connect { return hello }, func(r wire.Request) wire.Reply {
			code, listed := codes[wire.Decode(r.Body).Text()]
			if r.Op == wire.OpExists && !listed {
				code = wire.NoNode
			}
			return wire.Reply{Code: code}
		})
		l := &ledgers{place: store.Address{Hosts: []string{server.Address}, Chroot: "/ledgers"}, located: time.Now()}
		t.Cleanup(l.close)
		if got := fmt.Sprint(l.look(t.Context(), []int64{1, 2})); !strings.Contains(got, want) {
			t.Errorf("with %v got %s, want %s", codes, got, want)
		}
	}
}
