//go:build integration && oxia

// Package oxia_test has what only Oxia can show. `make test-oxia` also runs other packages' tests on it.
package oxia_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"geosync/integration/internal/lab"
	"geosync/internal/store/oxia"
	"geosync/internal/store/oxia/wire"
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

func TestAWrongNamespaceOrAddressIsNamed(t *testing.T) {
	start := func(servers int, args ...string) *lab.OxiaServer {
		o, err := lab.ForTest(t).NewOxia("oxia", servers)
		lab.Must(t, err)
		o.Servers[0].Args = args
		lab.Must(t, o.Start(t.Context()))
		return o.Servers[0]
	}
	misspelt := start(1).Options()
	misspelt.Address = strings.Replace(misspelt.Address, "127.0.0.1", "localhost", 1)
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	for want, options := range map[string]wire.Options{
		"sends no notifications":   start(0, "--notifications-enabled=false").Options(),
		"sorts its keys naturally": start(0, "--key-sorting", "natural").Options(),
		"as Oxia advertises it":    misspelt,
		"that is not Oxia":         {Address: web.Listener.Addr().String(), Namespace: "default"},
	} {
		opened := oxia.Open(oxia.Options{Options: options, Cluster: "west"})
		defer opened.Close()
		if _, err := opened.Campaign(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
