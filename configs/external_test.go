package configs

import (
	"fmt"
	"strings"
	"testing"
)

const regions = `clusters:
  east: &inner
    store: zk:pulsar-zookeeper
    pulsar: pulsar://pulsar-broker
    listenerName: internal
    admin: http://pulsar-broker:8080
    api: [http://geosync-0:7070, http://geosync-1:7070]
    external: {pulsar: "pulsar+ssl://east.example", admin: "https://east.example", api: "https://ops.example/east/", caFile: east.pem}
  west:
    <<: *inner
    external: {pulsar: "pulsar://west.example", api: "http://west.example:7070"}
links: [east <-> west]
failover: {orders: {clusters: [east, west]}}
`

func TestOnlyAClustersOwnSidecarsUseItsInnerAddresses(t *testing.T) {
	cfg, err := Parse("/etc/f.yaml", []byte(regions))
	if err != nil {
		t.Fatal(err)
	}
	const (
		inner = "pulsar://pulsar-broker:6650 internal http://pulsar-broker:8080 [http://geosync-0:7070 http://geosync-1:7070]"
		east  = "pulsar+ssl://east.example:6651  https://east.example [https://ops.example/east/v1/sidecars/east/0 https://ops.example/east/v1/sidecars/east/1]"
		west  = "pulsar://west.example:6650  http://pulsar-broker:8080 [http://west.example:7070/v1/sidecars/west/0 http://west.example:7070/v1/sidecars/west/1]"
	)
	for viewer, want := range map[string][2]string{"east": {inner, west}, "west": {east, inner}, "": {east, west}} {
		seen := cfg.From(viewer)
		for i, c := range seen.Clusters {
			if got := fmt.Sprintf("%s %s %s %s", c.Pulsar, c.ListenerName, c.Admin, c.APIs); got != want[i] {
				t.Errorf("from %q, %s is at %s", viewer, c.Name, got)
			}
		}
		if got := seen.ServiceURL(seen.Failover[0], "east"); got != "pulsar+ssl://east.example:6651" {
			t.Errorf("from %q, clients are sent to %s", viewer, got)
		}
		if seen.Fingerprint() != cfg.Fingerprint() {
			t.Errorf("from %q it counts as another file", viewer)
		}
	}
	outside, inside := cfg.From("west").Clusters[0].Security, cfg.From("east").Clusters[0].Security
	if outside.API.CAFile != "/etc/east.pem" || outside.Pulsar.TLS.CAFile != "/etc/east.pem" || inside.API != nil || inside.Pulsar.TLS != nil {
		t.Errorf("outside has %+v, and inside %+v", outside, inside)
	}
	if got := cfg.Through("http://localhost:1").Clusters[1].APIs[1]; got != "http://localhost:1/v1/sidecars/west/1" {
		t.Errorf("through one address, a sidecar is at %s", got)
	}
	if cfg.Clusters[0].SharesStore(cfg.Clusters[1]) {
		t.Error("one name in two networks counts as one store")
	}
}

func TestAnOuterAddressThatCannotWorkIsRefused(t *testing.T) {
	for wrong, want := range map[[2]string]string{
		{"ops.example/east/", "ops.example/v1"}:                     "starts like a sidecar's own",
		{"ops.example/east/", "ops.example?a=b"}:                    "has a user, a query",
		{`"http://west.example:7070"`, `"http://w", caFile: w.pem`}: "caFile would not be used",
		{`"http://west.example:7070"`, `"http://w", store: z`}:      `"store"`,
	} {
		if _, err := Parse("f.yaml", []byte(strings.Replace(regions, wrong[0], wrong[1], 1))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", wrong[1], err)
		}
	}
}
