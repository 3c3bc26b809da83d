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

func TestClientsAreSentToOuterAddressesEvenFromInside(t *testing.T) {
	const inner = "pulsar://pulsar-broker:6650"
	green := configs.Cluster{Pulsar: inner, External: configs.External{Pulsar: "pulsar+ssl://west.example:6651", Admin: "https://west.example"}}
	got := urlsOf(admin.ClusterURLs{}, admin.ClusterURLs{Broker: inner, Web: "http://pulsar-broker:8080"}, green)
	if got != (admin.ClusterURLs{BrokerTLS: green.External.Pulsar, WebTLS: green.External.Admin}) {
		t.Errorf("got %#v", got)
	}
}
