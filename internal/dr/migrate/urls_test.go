package migrate

import (
	"testing"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
)

func TestAFilesTLSAddressIsGivenToClientsAsOne(t *testing.T) {
	const url = "pulsar+ssl://green.example:6651"
	if got := urlsOf(admin.ClusterURLs{}, admin.ClusterURLs{}, configs.Cluster{Pulsar: url}); got != (admin.ClusterURLs{BrokerTLS: url}) {
		t.Errorf("got %+v", got)
	}
}
