package migrate

import (
	"testing"

	"geosync/internal/admin"
	"geosync/internal/config"
)

func TestAFilesTLSAddressIsGivenToClientsAsOne(t *testing.T) {
	const url = "pulsar+ssl://green.example:6651"
	if got := urlsOf(admin.ClusterURLs{}, admin.ClusterURLs{}, config.Cluster{Pulsar: url}); got != (admin.ClusterURLs{BrokerTLS: url}) {
		t.Errorf("got %+v", got)
	}
}
