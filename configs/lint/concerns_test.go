package lint

import (
	"fmt"
	"strings"
	"testing"

	"geosync/configs"
)

func TestNoConcernCountsOnAnObserver(t *testing.T) {
	cfg, err := configs.Parse("f.yaml", []byte(`clusters:
  east: {store: "zk:e:1", pulsar: "pulsar://e:2", admin: "http://e:3", api: "http://e:4", gateway: "e:5"}
  dr: {store: "zk:w:1", pulsar: "pulsar://w:2", admin: "http://w:3", api: "http://w:4", observe: true}
links: [east -> dr]
writeConcern: [{namespaces: acme, peers: 1, clusters: east}]`))
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(Check(cfg)); !strings.Contains(got, "would wait in vain for dr") {
		t.Error(got)
	}
}

func TestConcernsThatCannotWorkAreFound(t *testing.T) {
	const file = `clusters:
  east: {store: "zk:e:1", pulsar: "pulsar://e:2", admin: "http://e:3", api: "http://e:4", gateway: "e:5"}
  dr: {store: "zk:w:1", pulsar: "pulsar://w:2", admin: "http://w:3", api: "http://w:4"}
links: [{link: east -> dr, exclude: [private]}]
writeConcern: [%s]`
	for rule, want := range map[string]string{
		"{namespaces: acme, peers: 1, clusters: east}":                                              "[]",
		"{namespaces: private, peers: 1, clusters: east}":                                           "[east would refuse writes of private: `peers: 1` is more than the 0 that they flow to]",
		"{namespaces: acme, peers: local}, {namespaces: [acme/pay-*, b], peers: 1, clusters: east}": "[`peers: 1` never applies to acme/pay-*, since an earlier rule with `peers: local` covers it]",
		"{namespaces: acme, peers: all}":                                                            "[dr has no gateway, so its brokers' writes of acme wait for no peer writes of acme on dr flow to no peer, so `peers: all` waits for none]",
	} {
		cfg, err := configs.Parse("f.yaml", fmt.Appendf(nil, file, rule))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, finding := range Check(cfg) {
			got = append(got, finding.Message)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %s", rule, got)
		}
	}
}
