package memory

import (
	"testing"

	"geosync/internal/store"
	"geosync/synchronizer/contract"
	"geosync/wal"
)

func TestLogKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Log(t, func(*testing.T) contract.LogFixture {
		l := NewSharedLog()
		return contract.LogFixture{
			Open:    func() wal.Log { return l },
			Compact: func() { l.do(func() { l.log.Compact() }) },
			Delete:  func() { l.do(l.log.Delete) },
		}
	})
}

func TestStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Store(t, func(t *testing.T) contract.StoreFixture {
		m := NewSharedStore()
		s := m.store
		return contract.StoreFixture{
			Open: func() store.Store {
				opened := m.Open("east")
				t.Cleanup(opened.Close)
				return opened
			},
			Expire: func() { m.do(func() { s.Leader().Resign() }) },
			Put: func(path string, data []byte) {
				m.do(func() {
					op := store.Op{Verb: store.Create, Path: path, Data: data, Version: store.AnyVersion}
					if s.Get(path).Exists {
						op.Verb = store.Set
					}
					if err := s.Write(op); err != nil {
						t.Error(err)
					}
				})
			},
		}
	})
}
