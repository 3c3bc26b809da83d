package configs

import (
	"fmt"
	"strings"
	"testing"
)

func TestConcernsAndSyncOnMiss(t *testing.T) {
	const file = `clusters:
  east: {store: "zk:e:1", pulsar: "pulsar://e:2", admin: "http://e:3", api: "http://e:4", gateway: "e:5", syncOnMiss: %s}
  west: {store: "zk:w:1", pulsar: "pulsar://w:2", admin: "http://w:3", api: "http://w:4"}
links: [east <-> west]
writeConcern: %s`
	for _, c := range []struct{ miss, concerns, want string }{
		{"true", "[{namespaces: b, peers: 0}, {namespaces: [a/*], peers: all, clusters: east}]", "100ms [{[b] local} {[a/*] all}] [{[b] local}]"},
		{"250ms", "[]", "250ms [] []"},
		{"false", "[{namespaces: a, peers: 1}]", "0s [{[a] 1}] [{[a] 1}]"},
		{"1m", "[]", "a duration from 1ms to 2s"},
		{"true", "majority", "it must be a list"},
		{"true", "[{namespaces: a, peers: 2}]", "is more than the 1"},
		{"true", "[{namespaces: a, peers: quorum}]", "use local, a number of peers, majority or all"},
		{"true", "[{namespaces: a}]", `has no "peers"`},
		{"true", "[{namespaces: a, peers: 1, clusters: [eest]}]", `did you mean "east"`},
	} {
		cfg, err := Parse("f.yaml", fmt.Appendf(nil, file, c.miss, c.concerns))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(cfg.Clusters[0].MissWait, cfg.Clusters[0].Concerns, cfg.Clusters[1].Concerns)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
