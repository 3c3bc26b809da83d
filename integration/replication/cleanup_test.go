//go:build integration

package replication_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/history"
	"geosync/policy/hold"
)

// traces returns the managed ledgers, BookKeeper ledgers and schemas of a
// namespace's topics whose names begin with prefix.
func traces(t *testing.T, c *lab.Cluster, namespace, prefix string) (paths []string) {
	t.Helper()
	ledger, schema := namespace+"/persistent/"+prefix, namespace+"/"+prefix
	// 3.0 leaks a ledger of this topic when it makes it: its reader and writer race to register a schema.
	// Any release does if that reader opens it again while the broker deletes it, and then says so.
	leaksEvents := strings.HasPrefix(c.Release, "3.0.") ||
		strings.Contains(c.Brokers[0].Log(), "["+namespace+"/persistent/__change_events] Failed to a pending initialization")
	// If it returns just after that, it registers the schema again, which then outlives the namespace.
	_, whileDeleting, _ := strings.Cut(c.Brokers[0].Log(), "local_cluster="+c.Name+" ns="+namespace+" ")
	leaksSchema := strings.Contains(whileDeleting, "key already exists: /schemas/"+namespace+"/__change_events")
	for _, root := range []string{"/managed-ledgers", "/schemas", "/ledgers"} {
		znodes, err := c.LocalStore.Dump(root)
		lab.Must(t, err)
		for path, data := range znodes {
			isEvents := bytes.Contains(data, []byte(namespace+"/__change_events")) || bytes.Contains(data, []byte(namespace+"/persistent/__change_events"))
			if (leaksEvents || leaksSchema) && root == "/ledgers" && isEvents || leaksSchema && path == "/schemas/"+namespace+"/__change_events" {
				continue
			}
			// A ledger's metadata names its owner.
			owned := root == "/ledgers" && (bytes.Contains(data, []byte(ledger)) || bytes.Contains(data, []byte(schema)))
			if owned || strings.HasPrefix(path, "/managed-ledgers/"+ledger) || strings.HasPrefix(path, "/schemas/"+schema) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func leavesNothing(t *testing.T, c *lab.Cluster, namespace, prefix string) {
	t.Helper()
	expect.Soon(t, "nothing is left of "+namespace+"/"+prefix, func() error {
		if left := traces(t, c, namespace, prefix); len(left) > 0 {
			return fmt.Errorf("%s has %q", c.Name, left)
		}
		return nil
	})
}

// storeTyped leaves a message and a schema in a topic, and returns the producer, still connected.
func storeTyped(t *testing.T, c *lab.Cluster, topic string) pulsar.Producer {
	t.Helper()
	// Where partitions race to register a schema, 3.0 leaks the loser's ledger at once.
	expect.Call(t, c, post, "schemas/"+strings.TrimPrefix(topic, "persistent://")+"/schema", `{"type":"STRING","schema":"","properties":{}}`)
	producer, err := expect.Client(t, c).CreateProducer(pulsar.ProducerOptions{Topic: topic, Schema: pulsar.NewStringSchema(nil)})
	lab.Must(t, err)
	t.Cleanup(producer.Close)
	subscribe(t, c, topic).Close()
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Value: "precious"})
	lab.Must(t, err)
	return producer
}

// hearsNothing ends the test if east's log grows because of what west does.
// What comes seconds later is for noLateEcho.
func (p pair) hearsNothing(t *testing.T, during func()) {
	t.Helper()
	before := expect.Quiet(t, p.east, p.west)[p.east.Name]
	during()
	if after := expect.Quiet(t, p.east, p.west)[p.east.Name]; after != before {
		t.Errorf("%s's log grew from %d to %d records:\n%s", p.east.Name, before, after, p.run(t, 0, "log", "dump", "--cluster", p.east.Name))
	}
}

// noLateEcho looks back at the tenants whose deletes west has cleaned up after. None of their
// keys is made again, so in east's log a record that follows a tombstone is an echo.
// The step before it has waited out a round of holds.
func (p pair) noLateEcho(t *testing.T) {
	var dump struct{ Messages []history.Message }
	lab.Must(t, json.Unmarshal([]byte(p.run(t, 0, "log", "dump", "--cluster", p.east.Name, "--output", "json")), &dump))
	cleaned, deleted := regexp.MustCompile(`/(cleaning|sweeping|unlisted)(/|$)`), map[string]bool{}
	for _, m := range dump.Messages {
		if deleted[m.Path] {
			t.Errorf("record %d follows the delete of %s: %+v", m.Sequence, m.Key, m)
		}
		if m.Kind == "tombstone" && cleaned.MatchString(m.Path) {
			deleted[m.Path] = true
		}
	}
	if len(deleted) == 0 {
		t.Error("east's log shows no delete of the earlier steps")
	}
}

func (p pair) approvedDelete(t *testing.T) {
	const name, prefix = "cleaning/orders", "persistent://cleaning/orders/"
	namespace := p.namespace(t, name, standby)
	for _, topic := range []string{"first", "second"} {
		p.partitioned(t, prefix+topic, 2)
		storeTyped(t, p.west, prefix+topic).Close()
	}
	storeTyped(t, p.west, prefix+"plain").Close()
	expect.Says(t, strings.Join(traces(t, p.west, name, "first"), " "), "/managed-ledgers/", " /schemas/", "/ledgers/0")

	expect.Call(t, p.east, del, rest(prefix)+"first/partitions", nil)
	list := p.held(t, p.west, prefix+"first", hold.Delete)
	// Weighing a topic that has a subscription must not hang the broker.
	if usage := list.Holds[0].Usage; usage == nil || usage.Topics != 1 || usage.Bytes == 0 || usage.Partial {
		t.Errorf("the usage is %+v", usage)
	}
	expect.Stored(t, p.west, prefix+"first", "precious")
	p.hearsNothing(t, func() {
		p.approve(t, prefix+"first", "--seen", list.Seen)
		p.held(t, p.west, prefix+"first")
		leavesNothing(t, p.west, name, "first")
	})

	expect.Call(t, p.east, del, rest(prefix)+"second/partitions", nil)
	p.deleteOnEast(t, name)
	expect.Call(t, p.east, del, "tenants/cleaning", nil)
	expect.Quiet(t, p.east, p.west)
	p.held(t, p.west, "cleaning/*", hold.Delete, hold.Delete)
	expect.Says(t, p.run(t, 0, "holds", "--cluster", "west"), name+": would delete 2 topics (", " on west; from east, ")
	p.run(t, 0, "holds", "approve", name, "--cluster", "west", "--dry-run")
	p.run(t, 2, "holds", "approve", name, "--cluster", "west") // nobody answers
	expect.Stored(t, p.west, prefix+"second", "precious")
	expect.Stored(t, p.west, prefix+"plain", "precious")
	p.hearsNothing(t, func() {
		p.approve(t, name)
		p.held(t, p.west, "clean*")
		expect.Gone(t, p.west, namespace)
		expect.Gone(t, p.west, "tenants/cleaning")
		leavesNothing(t, p.west, name, "")
	})
}

func (p pair) sweep(t *testing.T) {
	const name, topic = "sweeping/orders", "persistent://sweeping/orders/invoices"
	namespace := p.namespace(t, name, standby)
	p.partitioned(t, topic, 3)
	expect.Call(t, p.east, del, rest(topic)+"/partitions", nil)
	p.hearsNothing(t, func() {
		leavesNothing(t, p.west, name, "invoices")
		p.held(t, p.west, topic)
	})

	// Loading a topic makes the namespace's system topic, which then is all that is left.
	expect.Call(t, p.west, put, rest(topic)+"-plain", nil)
	expect.Answers(t, p.west, rest(topic)+"-plain/stats", "storageSize")
	expect.Answers(t, p.west, "persistent/"+name+"?includeSystemTopic=true", "__change_events")
	expect.Call(t, p.west, del, rest(topic)+"-plain", nil)
	p.deleteOnEast(t, name)
	p.hearsNothing(t, func() {
		expect.Gone(t, p.west, namespace)
		leavesNothing(t, p.west, name, "")
	})
}

func (p pair) rejectedDelete(t *testing.T) {
	const name, topic = "rejecting/orders", "persistent://rejecting/orders/invoices"
	namespace := p.namespace(t, name, standby)
	expect.Store(t, p.west, topic, "precious")
	p.deleteOnEast(t, name)
	p.held(t, p.west, name, hold.Delete)

	expect.Says(t, p.reject(t, name), "Rejected "+name)
	expect.Answers(t, p.east, namespace+"/allowedClusters", "west")
	p.held(t, p.west, name)
	expect.Equal(t, p.east, p.west, "/rejecting")
	expect.Stored(t, p.west, topic, "precious")
}

// loadLeftovers fails while a cluster that left a namespace has any of its topics,
// and loads each. The broker unloads the namespace while it deletes the topics,
// and one whose unloading wins is deleted only when it is next loaded.
func loadLeftovers(t *testing.T, c *lab.Cluster, namespace string) error {
	t.Helper()
	var errs []error
	for _, path := range traces(t, c, namespace, "") {
		name, ok := strings.CutPrefix(path, "/managed-ledgers/"+namespace+"/persistent/")
		if !ok {
			continue
		}
		errs = append(errs, fmt.Errorf("it has %s", name))
		if !strings.Contains(name, "/") { // else it is a cursor
			// Unlike most routes, this one loads a topic that the cluster does not serve.
			errs = append(errs, c.Admin.Call(t.Context(), get, "/admin/v2/persistent/"+namespace+"/"+name+"/lastMessageId", nil, nil))
		}
	}
	return errors.Join(errs...)
}

// approvedLeave has west leave a namespace, and shows that it costs east nothing.
// The broker must have done what ended checks.
func (p pair) approvedLeave(t *testing.T, name string, ended func() error) {
	stays, leaves := p.east, p.west
	topic, parts := "persistent://"+name+"/invoices", "persistent://"+name+"/parts"
	grants := fmt.Sprintf(`"auth_policies":{"destination_auth":{%q:{"alice":["consume"]},%q:{"bob":["consume"]}}}`, topic, parts)
	namespace := p.namespace(t, name, fmt.Sprintf(`"replication_clusters":[%q],"allowed_clusters":["east","west"],%s`, stays.Name, grants))
	p.partitioned(t, parts, 2)
	for _, c := range p.Clusters {
		expect.Store(t, c, topic, "from "+c.Name)
		expect.Store(t, c, parts, "from "+c.Name)
	}
	expect.Call(t, stays, post, namespace+"/allowedClusters", []string{stays.Name})
	stale := p.held(t, leaves, name, hold.Leave)

	expect.Call(t, stays, post, namespace+"/maxProducersPerTopic", 7)
	expect.Answers(t, leaves, namespace+"/maxProducersPerTopic", "7")
	expect.Says(t, p.run(t, 1, "holds", "approve", name, "--cluster", leaves.Name, "--yes", "--seen", stale.Seen), "has moved on")
	expect.Stored(t, leaves, topic, "from "+leaves.Name)
	expect.Call(t, leaves, put, rest(topic)+"/unload", nil) // so that one goes only when it is loaded

	p.approve(t, name, "--seen", p.held(t, leaves, name, hold.Leave).Seen)
	expect.Soon(t, leaves.Name+" leaves "+name, ended)
	expect.Quiet(t, stays, leaves)
	tenant, _, _ := strings.Cut(name, "/")
	p.held(t, leaves, tenant+"/*")
	expect.Equal(t, stays, leaves, "/"+tenant)
	expect.Answers(t, stays, namespace, "alice")
	expect.Answers(t, stays, namespace, "bob")
	expect.Stored(t, stays, topic, "from "+stays.Name)
	expect.Stored(t, stays, parts, "from "+stays.Name)
}

// leaveByDefault demands no deletion: with topic policies, any number of topics can stay.
func (p pair) leaveByDefault(t *testing.T) {
	p.approvedLeave(t, "outgoing/orders", func() error {
		code, reply, err := p.west.Admin.Do(t.Context(), get, "/lookup/v2/topic/persistent/outgoing/orders/invoices", nil)
		if err == nil && code != http.StatusPreconditionFailed {
			err = fmt.Errorf("a lookup gives %d %s", code, reply)
		}
		return err
	})
}

// leaveDeletes swaps the roles, since only east can load a topic after it has left.
func (p pair) leaveDeletes(t *testing.T) {
	const name = "leaving/orders"
	p.east, p.west = p.west, p.east
	p.approvedLeave(t, name, func() error { return loadLeftovers(t, p.west, name) })

	// Once it is served again, so are its partitions.
	expect.Call(t, p.east, post, "namespaces/"+name+"/allowedClusters", `["east","west"]`)
	hasPartitions(t, p.west, "persistent://"+name+"/parts", 2)
}
