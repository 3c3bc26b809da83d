// Package admintest is a broker's admin API in memory, as far as the reconciler
// and the hold rules use it. It opens no socket.
//
// As a real broker does, it refuses a delete without force of a topic that has a
// client or is geo-replicated, and deletes any other whatever that holds. It
// refuses to delete a namespace that has topics or lists several clusters, and
// redirects the delete of one that lists another. Schemas and policies outlive
// partitions that are deleted one by one.
//
// It leaves out non-persistent, scalable and system topics, legacy namespaces,
// grants, migration, authentication, the loading and collecting of topics, what
// lower limits would destroy, all releases but one, and a broker's cache: it sees
// the store at once. A route that it lacks is answered with 501, and noted.
package admintest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
)

// URL is the admin URL to give a client. Nothing resolves it.
const URL = "http://" + address

const address = "broker.invalid:8080"

// Store is the configuration store, as a broker reaches it through a gateway.
type Store interface {
	store.Writer
	Node(path string) store.Node
	List(root string, depth int) []string
}

// Topic is a plain topic or one partition.
type Topic struct {
	Messages      int
	Subscriptions []string
	// Connected says that it has a producer.
	Connected bool
	// Reconnects says that the producer makes it again after a delete, where it may.
	Reconnects bool
}

// InUse reports whether deleting the topic would destroy anything.
func (t Topic) InUse() bool { return t.Messages > 0 || len(t.Subscriptions) > 0 || t.Connected }

// Deletion is a topic that the broker has deleted.
type Deletion struct {
	Name          string
	Forced, InUse bool
}

// Broker is one cluster's brokers. It names topics in full, as persistent://acme/orders/invoices.
type Broker struct {
	cluster string
	records []string
	store   Store
	routes  *http.ServeMux

	mu        sync.Mutex // never held while the store is written
	topics    map[string]Topic
	settings  map[string]bool // as Leftovers names them
	deletions []Deletion
	unknown   []string
	intercept func(*http.Request) int
}

// New returns a broker with no topics, which has a record of these clusters.
func New(cluster string, records []string, store Store) *Broker {
	b := &Broker{cluster: cluster, records: records, store: store, topics: map[string]Topic{}, settings: map[string]bool{}}
	b.routes = b.newRoutes()
	return b
}

// RoundTrip implements http.RoundTripper.
func (b *Broker) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	intercept := b.intercept
	b.mu.Unlock()
	status := 0
	if intercept != nil {
		status = intercept(r)
	}
	recorder := httptest.NewRecorder()
	if status == 0 {
		b.routes.ServeHTTP(recorder, r.Clone(r.Context()))
	} else {
		refusal(status, "the broker is in trouble").write(recorder)
	}
	return recorder.Result(), nil
}

// Intercept has a function see each request first. It may block, and it returns a
// status to refuse with, or 0. Nil ends that.
func (b *Broker) Intercept(intercept func(*http.Request) int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intercept = intercept
}

// Put makes or replaces a topic as its clients would, with a schema, a policy, and its namespace's bundles.
func (b *Broker) Put(name string, topic Topic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.topics[name] = topic
	whole := policy.WholeTopic(name)
	for _, setting := range []string{schemaOf + whole, policiesOf + whole, bundlesOf + namespaceOf(name)} {
		b.settings[setting] = true
	}
}

const (
	schemaOf   = "schema of "
	policiesOf = "policies of "
	bundlesOf  = "bundles of "
)

// Topic returns a topic, if it exists.
func (b *Broker) Topic(name string) (Topic, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	topic, exists := b.topics[name]
	return topic, exists
}

// Topics returns the names that start with a prefix, in order.
func (b *Broker) Topics(prefix string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	names := []string{}
	for name := range b.topics {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Leftovers names the schemas, topic policies and bundles that the broker keeps.
func (b *Broker) Leftovers() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.settings))
}

// Deletions returns all so far.
func (b *Broker) Deletions() []Deletion {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.deletions)
}

// Unknown returns the requests for which it had no route.
func (b *Broker) Unknown() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.unknown)
}

func (b *Broker) forget(settings ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, setting := range settings {
		delete(b.settings, setting)
	}
}

// document returns a namespace's or a partitioned topic's, if there is one.
func (b *Broker) document(name string) (_ policy.Policies, exists bool) {
	data := b.store.Node(keyname.Path(name)).Data
	return policy.ReadPolicies(data), len(data) > 0
}

func (b *Broker) createsTopics(namespace string) bool {
	var p struct {
		AutoTopicCreationOverride *struct{ AllowAutoTopicCreation bool }
		Deleted                   bool
	}
	err := json.Unmarshal(b.store.Node(keyname.Path(namespace)).Data, &p)
	return err == nil && !p.Deleted && (p.AutoTopicCreationOverride == nil || p.AutoTopicCreationOverride.AllowAutoTopicCreation)
}

const persistent = "persistent://"

func namespaceOf(topic string) string {
	return topic[len(persistent):strings.LastIndex(topic, "/")]
}
