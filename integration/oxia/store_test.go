//go:build integration && oxia

// Package oxia_test has what only Oxia can show. `make test-oxia` also runs other packages' tests on it.
package oxia_test

import (
	"testing"

	"geosync/integration/internal/lab"
	"geosync/synchronizer/contract"
)

func TestTheStoresContract(t *testing.T) {
	contract.Store(t, func(t *testing.T) contract.StoreFixture {
		server, err := lab.ForTest(t).NewOxia("oxia", 0)
		lab.Must(t, err)
		lab.Must(t, server.Start(t.Context()))
		return contract.OxiaFixture(t, server.Servers[0].Options())
	})
}
