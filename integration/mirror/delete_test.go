//go:build integration

package mirror_test

import (
	"fmt"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// A new topic with an old one's TTL would lose its messages.
func (p pair) namespaceMadeAgain(t *testing.T) {
	const namespace = "namespaces/acme/reborn"
	in := p.namespace(t, "reborn", standby)
	p.furnish(t, in+"ours")
	pair{p.Federation, p.west, p.east}.furnish(t, in+"theirs")
	expect.Store(t, p.west, urlOf(in)+"theirs", "precious")

	expect.Call(t, p.east, post, namespace+"/allowedClusters", `["east"]`)
	expect.Call(t, p.east, del, namespace+"?force=true", nil)
	// West holds the leave first, and an approval of that is refused once the delete has come.
	p.held(t, p.west, "acme/reborn", "acme/reborn delete")
	p.run(t, 0, "holds approve acme/reborn --cluster west --yes")
	for _, c := range p.Clusters {
		for _, topic := range []string{"ours", "theirs"} {
			p.isDeleted(t, c, "policies:"+urlOf(in)+topic+"/local")
		}
	}
	expect.Gone(t, p.west, namespace)

	p.namespace(t, "reborn", standby)
	expect.Call(t, p.east, put, in+"ours", nil)
	expect.Call(t, p.east, post, in+"ours/maxConsumers", 3)
	for _, c := range p.Clusters {
		expect.Answers(t, c, in+"ours/maxConsumers", "3")
		expect.Omits(t, c, in+"ours/maxProducers", "7")
		expect.Omits(t, c, "persistent/acme/reborn", "theirs")
	}
}

func (p pair) operatorsDelete(t *testing.T) {
	in := p.namespace(t, "deleting", standby)
	p.furnish(t, in+"used")
	expect.Store(t, p.east, urlOf(in)+"used", "precious")
	for _, key := range []string{"topic:%sused", "subscription:%sused/keep", "schemas:%sused", "policies:%sused/local"} {
		p.run(t, 1, "delete --cluster east --yes "+fmt.Sprintf(key, urlOf(in)), "in use on east")
	}
	p.furnish(t, in+"idle")
	p.run(t, 1, "delete --cluster east --yes topic:"+urlOf(in)+"idle", "idle/keep lies under it")
	isFurnished(t, p.west, in+"used")

	expect.Call(t, p.east, put, in+"parts/partitions", 2)
	expect.Call(t, p.east, post, in+"parts/maxProducers", 7)
	expect.Answers(t, p.west, in+"parts/maxProducers", "7")
	p.run(t, 0, "delete --cluster east --yes "+urlOf(in)+"parts")
	for _, c := range p.Clusters {
		p.isDeleted(t, c, "policies:"+urlOf(in)+"parts/local")
		p.held(t, c, "acme/deleting*")
	}
}

func (p pair) isDeleted(t *testing.T, c *lab.Cluster, key string) {
	t.Helper()
	expect.Soon(t, c.Name+" no longer has "+key, func() error {
		result, err := p.Run(t.Context(), "get", key, "--cluster", c.Name)
		if err == nil && !strings.Contains(result.Stderr, "does not exist") {
			err = fmt.Errorf("it says %s", result)
		}
		return err
	})
}
