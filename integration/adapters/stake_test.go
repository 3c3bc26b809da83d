//go:build integration

package adapters

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/lab"
	"geosync/policy"
)

// mildPolicies keep a namespace's topics from the broker's hostile defaults.
const mildPolicies = `{"replication_clusters":["east"], "bundles":{"numBundles":1,"boundaries":["0x00000000","0xffffffff"]},
	"autoTopicCreationOverride":{"allowAutoTopicCreation":true,"topicType":"non-partitioned"},
	"inactive_topic_policies":{"deleteWhileInactive":false}}`

func wantStake(t *testing.T, path string, want bool) {
	t.Helper()
	key, _ := policy.ParseKey(path)
	if got, err := eastAdmin().AtStake(within(t, patience), key); err != nil || got != want {
		t.Errorf("%s: at stake is %t with the error %v, want %t", path, got, err, want)
	}
}

func producerOn(t *testing.T, topic string) pulsar.Producer {
	t.Helper()
	producer, err := stockClient(t).CreateProducer(pulsar.ProducerOptions{Topic: topic})
	lab.Must(t, err)
	return producer
}

func publishOne(t *testing.T, topic string) {
	t.Helper()
	producer := producerOn(t, topic)
	defer producer.Close()
	_, err := producer.Send(within(t, patience), &pulsar.ProducerMessage{Key: "k", Payload: []byte("v")})
	lab.Must(t, err)
}

func topicsOf(t *testing.T, namespace string) (topics []string) {
	rest(t, http.MethodGet, "persistent/"+namespace, nil, &topics)
	return slices.Sorted(slices.Values(topics))
}

func atStake(t *testing.T) {
	lab.Must(t, bootEast())
	rest(t, http.MethodPut, "clusters/west", `{"serviceUrl":"`+route.AdminURL()+`"}`, nil)
	rest(t, http.MethodPut, "tenants/acme", `{"allowedClusters":["east","west"]}`, nil)
	put := func(t *testing.T, path string, body any) { rest(t, http.MethodPut, path, body, nil) }
	for name, c := range map[string]struct {
		want    bool
		prepare func(t *testing.T, ns string)
	}{
		"empty": {false, func(*testing.T, string) {}},
		"unused-topics": {false, func(t *testing.T, ns string) {
			put(t, "persistent/"+ns+"/"+url.QueryEscape("odd +%é*~?#"), nil)
			put(t, "persistent/"+ns+"/parts/partitions", 2)
			put(t, "persistent/"+ns+"/unloaded", nil)
			put(t, "persistent/"+ns+"/unloaded/unload", nil)
			producerOn(t, "non-persistent://"+ns+"/left").Close()
		}},
		"system-topic": {false, func(t *testing.T, ns string) {
			put(t, "persistent/"+ns+"/plain", nil)
			rest(t, http.MethodPost, "persistent/"+ns+"/plain/maxProducers", 5, nil) // a message in __change_events
		}},
		"one-message":  {true, func(t *testing.T, ns string) { publishOne(t, "persistent://"+ns+"/odd +%é") }},
		"subscription": {true, func(t *testing.T, ns string) { put(t, "persistent/"+ns+"/t/subscription/s", nil) }},
		"producer":     {true, func(t *testing.T, ns string) { producerOn(t, "persistent://"+ns+"/t") }},
		"reader": {true, func(t *testing.T, ns string) {
			_, err := stockClient(t).CreateReader(pulsar.ReaderOptions{Topic: "persistent://" + ns + "/t", StartMessageID: pulsar.LatestMessageID()})
			lab.Must(t, err)
		}},
		"non-persistent-producer": {true, func(t *testing.T, ns string) { producerOn(t, "non-persistent://"+ns+"/t") }},
	} {
		t.Run(name, func(t *testing.T) {
			ns := "acme/" + name
			put(t, "namespaces/"+ns, mildPolicies)
			c.prepare(t, ns)
			before := topicsOf(t, ns)
			wantStake(t, "/admin/policies/"+ns, c.want)
			if after := topicsOf(t, ns); !slices.Equal(before, after) {
				t.Errorf("asking turned the topics %v into %v", before, after)
			}
		})
	}

	t.Run("missing or served elsewhere", func(t *testing.T) {
		put(t, "namespaces/acme/western", `{"replication_clusters":["west"]}`)
		lab.Must(t, east.Store.Put("/admin/policies/acme/nowhere", []byte(`{"replication_clusters":[],"bundles":{"numBundles":1,"boundaries":["0x00000000","0xffffffff"]}}`)))
		for _, ns := range []string{"acme/western", "acme/nowhere", "acme/none", "none/none", "acme/east/none"} {
			wantStake(t, "/admin/policies/"+ns, false)
			wantStake(t, "/admin/partitioned-topics/"+ns+"/persistent/t", false)
			wantStake(t, "/admin/partitioned-topics/"+ns+"/non-persistent/t", false)
		}
		// With west as its peer, the broker redirects where it refused.
		rest(t, http.MethodPost, "clusters/east/peers", []string{"west"}, nil)
		wantStake(t, "/admin/policies/acme/western", false)
		rest(t, http.MethodPost, "clusters/east/peers", []string{}, nil)
	})

	t.Run("partitioned", func(t *testing.T) {
		const root = "/admin/partitioned-topics/acme/parts/"
		put(t, "namespaces/acme/parts", mildPolicies)
		put(t, "persistent/acme/parts/a+b%2B/partitions", 3)
		put(t, "persistent/acme/parts/a/partitions", 1)
		put(t, "non-persistent/acme/parts/a/partitions", 1)
		lab.Must(t, east.Store.Put(root+"persistent/bare", []byte(`{"partitions":2}`)))
		publishOne(t, "persistent://acme/parts/a b+-partition-2")
		producerOn(t, "non-persistent://acme/parts/a")
		for name, want := range map[string]bool{"persistent/a+b%2B": true, "persistent/a": false, "persistent/bare": false, "non-persistent/a": true} {
			wantStake(t, root+name, want)
		}
	})

	t.Run("an unloaded topic with a message is not loaded", func(t *testing.T) {
		const topic = "persistent/acme/cold/t"
		put(t, "namespaces/acme/cold", mildPolicies)
		publishOne(t, "persistent://acme/cold/t")
		put(t, topic+"/unload", nil)
		var before, after struct {
			Ledgers []struct{ LedgerID, Entries int64 }
		}
		rest(t, http.MethodGet, topic+"/internal-info", nil, &before)
		wantStake(t, "/admin/policies/acme/cold", true)
		rest(t, http.MethodGet, topic+"/internal-info", nil, &after)
		if fmt.Sprint(before) != fmt.Sprint(after) {
			t.Errorf("asking turned the ledgers %v into %v", before, after)
		}

		// Loading it would now delete it.
		lab.Must(t, east.Store.Put("/admin/policies/acme/cold", []byte(strings.Replace(mildPolicies, "east", "west", 1))))
		lab.Eventually(t, patience, "the broker sees the change", func() error {
			var clusters []string
			rest(t, http.MethodGet, "namespaces/acme/cold/replication", nil, &clusters)
			if clusters[0] != "west" {
				return fmt.Errorf("it lists %v", clusters)
			}
			return nil
		})
		key, _ := policy.ParseKey("/admin/policies/acme/cold")
		if used, err := eastAdmin().AtStake(within(t, patience), key); !used && err == nil || len(topicsOf(t, "acme/cold")) != 1 {
			t.Errorf("at stake is %t with the error %v, and the topics are %v", used, err, topicsOf(t, "acme/cold"))
		}
	})

	t.Run("legacy", func(t *testing.T) {
		status, _, err := east.Admin.Do(within(t, patience), http.MethodPut, "/admin/namespaces/acme/east/old", mildPolicies)
		lab.Must(t, err)
		wantStake(t, "/admin/policies/acme/east/old", false)
		if status != http.StatusNotFound { // newer releases have no such namespaces
			producerOn(t, "persistent://acme/east/old/t")
			wantStake(t, "/admin/policies/acme/east/old", true)
		}
	})
}

func oldestRelease(t *testing.T) {
	lab.Must(t, bootEast())
	if release, err := eastAdmin().OldestRelease(within(t, patience)); err != nil || release != east.Release {
		t.Fatalf("got %q with the error %v, want %s", release, err, east.Release)
	}
}
