package holds

import (
	"testing"

	"geosync/configs"
)

func TestARecordsCommandHasOuterAddressesInPulsarsOwnFlags(t *testing.T) {
	inner := configs.Cluster{Name: "west", Admin: "http://broker:8080", Pulsar: "pulsar://broker:6650"}
	for external, want := range map[configs.External]string{
		{}:                       "--url http://broker:8080 --broker-url pulsar://broker:6650",
		{Pulsar: "pulsar://w:1"}: "--url ADMIN_URL --broker-url pulsar://w:1",
		{Pulsar: "pulsar+ssl://w:1", Admin: "https://w"}: "--url-secure https://w --broker-url-secure 'pulsar+ssl://w:1' --tls-enable",
	} {
		inner.External = external
		if got := CreateRecord(&configs.Config{Clusters: []configs.Cluster{inner}}, "east", "west"); got != "on east: pulsar-admin clusters create west "+want {
			t.Errorf("got %s", got)
		}
	}
}
