package migrate

import (
	"fmt"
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

func TestAGivenURLKeepsTheRecordsPrivateOnesOut(t *testing.T) {
	record, file := admin.ClusterURLs{Broker: "pulsar://inner:1", Web: "http://inner:2"}, configs.Cluster{Pulsar: "pulsar://file:1"}
	got := fmt.Sprint(urlsOf(admin.ClusterURLs{BrokerTLS: "pulsar+ssl://outer:1"}, record, file), "; ",
		urlsOf(admin.ClusterURLs{}, record, file), "; ", urlsOf(admin.ClusterURLs{}, admin.ClusterURLs{}, file))
	if want := "pulsar+ssl://outer:1, http://inner:2; pulsar://inner:1, http://inner:2; pulsar://file:1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
