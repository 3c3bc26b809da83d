//go:build integration && slow

package replication_test

import (
	"fmt"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (p pair) topicPolicies(t *testing.T) {
	const (
		name   = "persistent://global/orders/invoices"
		key    = "/admin/topic-policies/global/global/orders/persistent/invoices"
		global = "?isGlobal=true"
	)
	topic := rest(name)
	p.namespace(t, "global/orders", standby+`,"subscription_types_enabled":["Exclusive"],"autoTopicCreationOverride":{"allowAutoTopicCreation":false}`)
	for _, c := range p.Clusters {
		expect.Call(t, c, put, topic, nil)
	}
	znode := func(c *lab.Cluster, exists bool) {
		t.Helper()
		expect.Soon(t, c.Name+"'s znode", func() error {
			found, err := c.Store.Dump(key)
			if err == nil && (len(found) > 0) != exists {
				err = fmt.Errorf("the store has %q", found)
			}
			return err
		})
	}

	p.apart(t, func() {
		expect.Call(t, p.east, post, topic+"/maxProducers"+global, 1)
		expect.Call(t, p.west, post, topic+"/deduplicationEnabled"+global, true)
	})
	expect.Answers(t, p.east, topic+"/deduplicationEnabled"+global, "true")
	expect.Answers(t, p.west, topic+"/maxProducers"+global, "1")
	expect.Says(t, p.run(t, 0, "conflicts", "global/*", "--cluster", "west"), "No ")
	expect.Store(t, p.west, name, "unread")

	// What would destroy west's message waits, and the rest goes on.
	expect.Call(t, p.east, post, topic+"/messageTTL"+global+"&messageTTL=1", nil)
	expect.Says(t, p.held(t, p.west, "global/*", "retention").Holds[0].Effect, "1 unread message")
	expect.Call(t, p.east, post, topic+"/maxProducers"+global, 9)
	expect.Answers(t, p.west, topic+"/maxProducers"+global, "9")
	p.reject(t, key)
	expect.Omits(t, p.east, topic+"/messageTTL"+global, "1")

	// East's copy goes, as an idle one would. West's keeps its policies, and east has them for the next.
	expect.Call(t, p.east, del, topic, nil)
	znode(p.east, true)
	p.held(t, p.east, "global/*")
	expect.Answers(t, p.west, topic+"/maxProducers"+global, "9")
	expect.Stored(t, p.west, name, "unread")

	// An operator's delete spreads.
	expect.Call(t, p.west, del, topic+"/policies", nil)
	znode(p.east, false)

	// They go with the last copy.
	expect.Call(t, p.west, post, topic+"/maxProducers"+global, 3)
	znode(p.east, true)
	expect.Call(t, p.west, del, topic+"?force=true", nil)
	znode(p.east, false)
	p.held(t, p.west, "global/*")
	p.held(t, p.east, "global/*")
}
