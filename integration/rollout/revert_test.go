//go:build integration && slow

package rollout_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
)

// moment returns a time that no write shares with one before or after it.
func moment() string {
	const gap = 5 * time.Millisecond // times are in milliseconds
	time.Sleep(gap)
	defer time.Sleep(gap)
	return time.Now().UTC().Format(time.RFC3339Nano)
}

// revert undoes on west what was done on east, after the logs were compacted.
func (e *estate) revert(t *testing.T) {
	const orders, old = "namespaces/shared/orders", "namespaces/shared/old"
	expect.Call(t, e.east, post, orders+"/maxConsumersPerTopic", 5)
	expect.Call(t, e.east, post, orders+"/permissions/alice", []string{"consume"})
	expect.Call(t, e.east, put, old, `{"replication_clusters":["east"],"message_ttl_in_seconds":77}`)
	expect.Call(t, e.east, put, "persistent/shared/old/t/partitions", 2)
	expect.Call(t, e.east, post, "persistent/shared/old/t/permissions/bob", []string{"produce"})
	e.comes(t, "geosync sync --cluster west")
	// Only the delete's own record is then left to say what there was.
	e.Ends(t, 0, "geosync log compact --cluster west")

	since := moment()
	expect.Call(t, e.east, post, orders+"/maxConsumersPerTopic", 1)
	expect.Call(t, e.east, post, orders+"/maxProducersPerTopic", 1)
	expect.Call(t, e.east, del, orders+"/permissions/alice", nil)
	expect.Call(t, e.east, del, "persistent/shared/old/t/partitions", nil)
	expect.Call(t, e.east, del, old, nil)
	expect.Call(t, e.east, put, "namespaces/shared/typo", "{}")
	period := " --since " + since + " --until " + moment()
	expect.Gone(t, e.west, old)
	expect.Call(t, e.west, post, orders+"/maxProducersPerTopic", 9)
	expect.Call(t, e.west, post, orders+"/maxUnackedMessagesPerConsumer", 8)
	for _, c := range e.Clusters {
		e.comes(t, "geosync sync --cluster "+c.Name)
		e.Ends(t, 0, "geosync log compact --cluster "+c.Name)
	}

	e.Ends(t, 0, "geosync changes 'shared/*' --cluster east"+period,
		"updated shared/orders on east, by the broker at 127.0.0.1", "max_consumers_per_topic: 5 -> 1", "deleted shared/old on east", "created shared/typo",
		"destination_auth/persistent://shared/old/t/bob")
	if listed := e.Ends(t, 0, "geosync changes shared/old --cluster west"+period, "deleted shared/old on east"); strings.Contains(listed, "replication_clusters") {
		t.Errorf("the clean-up shows as a change:\n%s", listed)
	}
	// The traffic's own edits in that time would be undone too, and it is to find them all.
	e.admins.forget(e.Ends(t, 0, "geosync changes shared/orders --cluster west"+period))
	revert := "geosync revert 'shared/*' --cluster west" + period
	e.Ends(t, 1, revert+" --dry-run", "+ create shared/old", "- delete shared/typo", "max_consumers_per_topic: 1 -> 5", "shared/orders max_producers_per_topic: updated on west")
	expect.Gone(t, e.west, old)
	t.Log(e.Ends(t, 1, revert, "Reverted 4 keys."))
	for _, c := range e.Clusters {
		expect.Answers(t, c, orders+"/maxConsumersPerTopic", "5")
		expect.Answers(t, c, orders+"/maxProducersPerTopic", "9")
		expect.Answers(t, c, orders+"/maxUnackedMessagesPerConsumer", "8")
		expect.Answers(t, c, orders+"/permissions", "alice")
		expect.Answers(t, c, old+"/messageTTL", "77")
		expect.Answers(t, c, old, `"bob"`)
		expect.Answers(t, c, old+"/replication", `["east"]`)
		expect.Gone(t, c, "namespaces/shared/typo")
	}
	expect.Answers(t, e.east, "persistent/shared/old", "t-partition-1")
	expect.Store(t, e.east, "persistent://shared/old/t", "it works")
	e.Ends(t, 0, "geosync changes shared/old --cluster west --since 5m", "created shared/old on west, by this host")

	// It destroys no message.
	e.Ends(t, 1, "geosync revert shared/logs --cluster east --since 1h --yes", "x skip shared/logs")
	const kept = "namespaces/shared/kept"
	expect.Call(t, e.east, put, kept, `{"replication_clusters":["east"],"message_ttl_in_seconds":60}`)
	since = moment()
	expect.Call(t, e.east, post, kept+"/messageTTL", 0)
	expect.Store(t, e.east, "persistent://shared/kept/t", "unread")
	e.Ends(t, 1, "geosync revert shared/kept --cluster east --yes --since "+since, "x skip shared/kept", "message_ttl_in_seconds would destroy")
}

// pageNamesTheAuthor needs the traffic paused: the page has few rows, and a peer's changes have no author there.
func (e *estate) pageNamesTheAuthor(t *testing.T) {
	e.comes(t, "geosync sync --cluster west")
	expect.Call(t, e.west, put, "tenants/newest", `{"allowedClusters":["west"]}`)
	row := regexp.MustCompile(`Latest changes(?s:.*)<code>newest</code></th>\s*<td.*>created</td>\s*<td.*on west, by the broker at 127\.0\.0\.1`)
	expect.Soon(t, "the page lists the change with its author", func() error {
		_, page, err := e.west.Sidecars[0].API.Do(t.Context(), get, "/", nil)
		if err == nil && !row.Match(page) {
			return fmt.Errorf("no row matches %s:\n%s", row, page)
		}
		return err
	})
}
