package zkstore

import (
	"testing"

	"geosync/internal/store"
	"geosync/internal/zkwire"
	"geosync/internal/zkwire/zktest"
)

func TestABulkReadTrustsNoServerThatIsBehind(t *testing.T) {
	const zxid = 7
	server := zktest.Serve(t, func(hello zkwire.Connect) zkwire.Connect { return hello }, func(zkwire.Request) zkwire.Reply {
		one := zkwire.Encoder(nil).Int(int32(zkwire.OpGetData)).Bool(false).Int(0).Text("doc").Stat(store.Stat{})
		return zkwire.Reply{Zxid: zxid, Body: append(one, zkwire.Multi()...)}
	})
	b := &bulk{hosts: []string{server.Address}, life: t.Context()}
	for _, step := range []struct {
		what  string
		floor int64
		want  string
	}{{"a current server", zxid, "doc"}, {"one that is behind", zxid + 1, ""}, {"any, just after that", zxid, ""}} {
		if got := string(b.read(t.Context(), []string{"/a"}, step.floor)["/a"].Data); got != step.want {
			t.Errorf("%s gives %q", step.what, got)
		}
	}
}
