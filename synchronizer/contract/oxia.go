package contract

import (
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia"
	"geosync/internal/store/oxia/wire"
)

// OxiaFixture puts an empty namespace of any server under the store's contract.
func OxiaFixture(t *testing.T, options wire.Options) StoreFixture {
	open := func() *oxia.Store {
		s := oxia.Open(oxia.Options{Options: options, Cluster: "east", SessionTimeout: time.Minute})
		t.Cleanup(s.Close)
		return s
	}
	outside := open()
	do := func(method wire.Method, request wire.ShardRequest) {
		call := &wire.Call{Method: method, Request: request}
		outside.Do(t.Context(), call)
		must(t, call.Err)
	}
	return StoreFixture{
		Open: func() store.Store { return open() },
		Put: func(path string, data []byte) {
			layout, err := outside.Layout(t.Context())
			must(t, err)
			do(wire.Write, &wire.WriteRequest{Shard: new(layout.Of(path)), Puts: []*wire.Put{{Key: path, Value: data}}})
		},
		Expire: func() {
			candidates, err := outside.Children(t.Context(), store.ElectionPath("east"))
			must(t, err)
			for _, c := range candidates {
				do(wire.CloseSession, &wire.Session{Shard: c.Shard, Id: c.Version.GetSession()})
			}
		},
	}
}
