//go:build integration && slow

package replication_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
)

// grants returns a namespace with so many topics' grants, of 67 bytes each, that do not pack well.
func grants(name string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"persistent://%s/%s":{"app":["produce"]}`, name, rand.Text()[:20])
	}
	return `{` + standby + `,"auth_policies":{"namespace_auth":{"leaver":["consume"]},"destination_auth":{` + strings.Join(entries, ",") + `}}}`
}

func (p pair) largeNamespace(t *testing.T) {
	p.namespace(t, "large/other", standby)
	for name, count := range map[string]int{"large/orders": 17_000, "large/largest": 145_000} {
		document, permissions := grants(name, count), "namespaces/"+name+"/permissions"
		expect.Call(t, p.east, put, "namespaces/"+name, document)
		expect.Answers(t, p.west, permissions, "leaver")
		began := time.Now()
		expect.Call(t, p.east, del, permissions+"/leaver", nil)
		answered := time.Since(began)
		expect.Omits(t, p.west, permissions, "leaver")
		t.Logf("%d bytes: a revocation took %v, and %v to the peer", len(document), answered, time.Since(began))
	}
	expect.Quiet(t, p.east, p.west)
	p.run(t, 0, "verify")
}

// halves has one merge that the store takes, and one that it does not.
func (p pair) halves(t *testing.T) {
	sizes := map[string]int{"halves/fits": 553_000, "halves/overflows": 5_500_000}
	for name := range sizes {
		p.namespace(t, name, standby)
	}
	p.apart(t, func() {
		for name, size := range sizes {
			for _, c := range p.Clusters {
				expect.Call(t, c, put, "namespaces/"+name+"/properties", map[string]string{"from-" + c.Name: strings.Repeat(rand.Text(), size/26)})
			}
		}
	})
	expect.Answers(t, p.west, "namespaces/halves/fits/properties", "from-east")
	expect.Answers(t, p.east, "namespaces/halves/fits/properties", "from-west")
	p.held(t, p.east, "halves/*", "store")
	p.held(t, p.west, "halves/*", "store")
	expect.Says(t, p.run(t, 0, "status"), "halves/overflows", "over the limit")
	p.namespace(t, "halves/unrelated", standby)

	expect.Call(t, p.east, del, "namespaces/halves/overflows/property/from-east", nil)
	expect.Answers(t, p.east, "namespaces/halves/overflows/properties", "from-west")
	p.held(t, p.west, "halves/*")
	metric(t, p.west, "geosync_terms_total 1")
}
