package gateway

import (
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestAWriteWithARefreshMarkIsNeverStored(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	marked := func(path string, at time.Time) wire.Write {
		return wire.Write{Op: wire.OpSetData, Path: path, Data: []byte(`{"a":"` + store.RefreshMark(at) + `"}`), Version: 3}
	}
	for _, path := range []string{keyA, local} {
		w := marked(path, time.Now())
		want(t, "a fresh mark", string(c.Multi(w).Body), success(w, 0))
		want(t, "beside another write", c.Multi(w, zktest.Delete(keyB)).Code, wire.ConnectionLoss)
		want(t, "an old mark", c.Multi(marked(path, time.Now().Add(-time.Hour))).Code, wire.SystemError)
	}
	want(t, "writes that went on", len(r.writes)+r.seen(wire.OpMulti), 0)
}
