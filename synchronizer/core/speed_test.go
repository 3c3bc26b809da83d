package core_test

import (
	"fmt"
	"strings"
	"testing"

	"geosync/internal/store"
	"geosync/synchronizer/core"
)

// BenchmarkEdit is the core's own work on one edit of a namespace, on its cluster and on a peer.
func BenchmarkEdit(b *testing.B) {
	for _, grants := range []int{0, 5000, 50_000} {
		entries := make([]string, grants)
		for i := range entries {
			entries[i] = fmt.Sprintf(`"persistent://acme/orders/topic-%05d":{"role-%d":["consume"]}`, i, i)
		}
		format := `{"auth_policies":{"destination_auth":{` + strings.Join(entries, ",") + `}},"replication_clusters":["east","west"],"message_ttl_in_seconds":%d}`
		for _, where := range []string{"here", "here and on a peer"} {
			b.Run(fmt.Sprintf("%d grants %s", grants, where), func(b *testing.B) {
				east, west := newRig(b, core.Options{Cluster: "east"}), newRig(b, core.Options{Cluster: "west"})
				for _, r := range []*rig{east, west} {
					r.capacity = store.MaxCapacity
					r.elect()
				}
				east.write(store.Create, tenant, "{}")
				east.write(store.Create, orders, fmt.Sprintf(format, 1))
				b.ReportAllocs()
				for ttl := 2; b.Loop(); ttl++ {
					east.write(store.Set, orders, fmt.Sprintf(format, ttl))
					if where != "here" {
						west.pull(east)
					}
				}
			})
		}
	}
}
