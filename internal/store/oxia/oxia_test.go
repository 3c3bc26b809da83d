package oxia_test

import (
	"testing"

	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
	"geosync/synchronizer/contract"
)

func TestStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Store(t, func(t *testing.T) contract.StoreFixture {
		return contract.OxiaFixture(t, wire.Options{Address: oxiatest.Serve(t).Address, Namespace: oxiatest.Name})
	})
}
