package guard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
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

func TestLocateKeepsToTheStoresHosts(t *testing.T) {
	for stores, want := range map[admin.Stores]string{
		{Local: "zk:a:2181,b:2181/local"}: "{[a:2181] /local/ledgers }",
		{Local: "A"}:                      "{[a:2181] /ledgers }",
		{Local: "zk:b", BookKeeper: "zk+hierarchical://b;a/bk/l"}:                              "{[a:2181] /bk/l }",
		{Local: "zk:b", BookKeeper: "metadata-store:zk:a:2181/bk/"}:                            "{[a:2181] /bk/ledgers }",
		{Local: "zk:a:2181", BookKeeper: "zk://b:2181/ledgers"}:                                "{[] /ledgers }",
		{Local: "oxia://a:2181"}:                                                               "{[a:2181] /ledgers default}",
		{Local: "oxia://b:2181/broker", BookKeeper: "metadata-store:oxia://a:2181/bookkeeper"}: "{[a:2181] /ledgers bookkeeper}",
		{Local: "oxia://b:2181/broker"}:                                                        "{[] /ledgers broker}",
		{Local: "etcd:http://a:2181"}:                                                          "{[] /ledgers }",
	} {
		place := locate(stores, []string{"a:2181"})
		if got := fmt.Sprintf("{%v %s %s}", place.Hosts, place.Chroot, place.Namespace); got != want {
			t.Errorf("%+v: got %v, want %v", stores, got, want)
		}
	}
}

func TestLedgerPath(t *testing.T) {
	for id, want := range map[int64]string{7: "/00/0000/L0007", 1234567890: "/12/3456/L7890", 1 << 31: "/000/0000/0021/4748/L3648"} {
		if got := ledgerPath(id); got != want {
			t.Errorf("%d: got %s, want %s", id, got, want)
		}
	}
}
