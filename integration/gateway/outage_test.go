//go:build integration && slow

package gateway_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store/zookeeper/zktest"
)

const (
	// promised is how soon a change takes effect on every broker.
	promised = 30 * time.Second
	invoices = "persistent://acme/orders/invoices"
)

// outages is a cluster with two sidecars, and brokers that check grants.
type outages struct {
	*lab.Federation
	*lab.Cluster
	key     lab.Key
	session time.Duration
}

// startOutages also has hosts in each list that are off, and brokers that advertise another address.
func startOutages(t *testing.T, release string, brokers int, session time.Duration) outages {
	return startOutagesWith(t, lab.ClusterOptions{Release: release, Brokers: brokers}, session, "")
}

func startOutagesWith(t *testing.T, options lab.ClusterOptions, session time.Duration, config string) outages {
	key := lab.NewKey()
	settings := key.Settings()
	maps.Copy(settings, options.Settings)
	settings["metadataStoreSessionTimeoutMillis"] = strconv.FormatInt(session.Milliseconds(), 10)
	options.Name, options.Sidecars, options.SeparateLocalStore, options.Settings = "east", 2, true, settings
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{options}, ExtraConfig: config})
	lab.Must(t, err)
	o := outages{f, f.Clusters[0], key, session}
	for _, b := range o.Brokers {
		b.AdvertiseHTTP()
	}
	lab.Must(t, o.Brokers[0].ServeBookieAPI())
	silent := zktest.Listen(t).Addr().String()
	spelt := strings.NewReplacer(
		"pulsar: pulsar://", "pulsar: pulsar://"+silent+";", "admin: http://", "admin: http://"+silent+",", "ledgerStore: zk:", "ledgerStore: zk+hierarchical://")
	expect.Edit(t, f.ConfigFile(o.Name), spelt.Replace)
	lab.Must(t, f.Start(t.Context()))
	expect.Call(t, o.Cluster, http.MethodPut, "tenants/acme", `{"allowedClusters":["east"]}`)
	expect.Call(t, o.Cluster, http.MethodPut, "namespaces/acme/orders", `{"replication_clusters":["east"]}`)
	return o
}

func TestOutages(t *testing.T) {
	o := startOutages(t, "", 2, 10*time.Second)
	t.Run("both sidecars are stopped at once", o.keepsWatches(func(t *testing.T) func() error {
		var stops errgroup.Group
		for _, sidecar := range o.Sidecars {
			stops.Go(sidecar.Stop)
		}
		lab.Must(t, stops.Wait())
		return o.Cluster.StartSidecars
	}))
	t.Run("one crashes, and later the other", o.keepsWatches(func(t *testing.T) func() error {
		o.Sidecars[0].Kill()
		o.awaitLongTimeouts(t, len(o.Brokers))
		o.Sidecars[1].Kill()
		return o.Cluster.StartSidecars
	}))
	t.Run("ZooKeeper is down", o.keepsWatches(func(*testing.T) func() error {
		o.ZooKeeper.Members[0].Kill()
		return o.ZooKeeper.Members[0].Start
	}))
	t.Run("both crash at once", o.losesWatches)
	t.Run("what cannot be refreshed is named until a restart", o.namesTheRest)
	t.Run("the only bookie is read-only", o.noBookie)
}

// The broker loses its registration too, and the revocation is in doubt until it is back.
func TestARevocationWhileTheBrokerIsFrozen(t *testing.T) {
	o := startOutages(t, "", 1, 10*time.Second)
	o.write(t, "acme/orders", `{"replication_clusters":["east"],"auth_policies":{"namespace_auth":{"app":["produce"]}}}`)
	o.succeeds(t, "", "sync", "--cluster", "east")
	o.everyBroker(t, "namespaces/acme/orders/permissions", "app")
	lab.Must(t, o.Brokers[0].Freeze())
	var revoking errgroup.Group
	revoking.Go(func() error {
		_, err := o.RunWithInput(t.Context(), `{"replication_clusters":["east"]}`, "put", "acme/orders", "--cluster", "east", "--yes")
		return err
	})
	time.Sleep(past(o.session))
	lab.Must(t, o.Brokers[0].Thaw())
	lab.Must(t, revoking.Wait())
	o.succeeds(t, "", "sync", "--cluster", "east", "--timeout", promised.String())
	o.everyBroker(t, "namespaces/acme/orders/permissions", "200 {}")
}

func TestEveryReleaseIsRefreshed(t *testing.T) {
	for _, release := range lab.Releases() {
		session := 10 * time.Second
		if release == lab.DefaultRelease {
			session = 30 * time.Second // Pulsar's own
		}
		t.Run(release, func(t *testing.T) { startOutages(t, release, 1, session).losesWatches(t) })
	}
}

func (o outages) run(t *testing.T, input string, args ...string) lab.Result {
	t.Helper()
	result, err := o.RunWithInput(t.Context(), input, args...)
	lab.Must(t, err)
	return result
}

func (o outages) succeeds(t *testing.T, input string, args ...string) {
	t.Helper()
	if result := o.run(t, input, args...); result.Status != 0 {
		t.Fatalf("%v: %s", args, result)
	}
}

// write changes a key as a peer's change does, through no broker.
func (o outages) write(t *testing.T, key, document string) {
	t.Helper()
	o.succeeds(t, document, "put", key, "--cluster", "east", "--yes")
}

// everyBroker expects each broker's answer, with its status, to hold a text at once.
func (o outages) everyBroker(t *testing.T, path, text string) {
	t.Helper()
	for _, b := range o.Brokers {
		code, reply, err := b.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/"+path, nil)
		if got := fmt.Sprint(code, " ", string(reply)); err != nil || !strings.Contains(got, text) {
			t.Errorf("%s answers %s with %s, %v; want %s", b.Name, path, got, err, text)
		}
	}
}

func (o outages) recovered(t *testing.T) status.Sidecar {
	t.Helper()
	for _, sidecar := range o.Sidecars {
		lab.Must(t, sidecar.WaitReady(t.Context()))
	}
	return expect.Status(t, o.Cluster, "no broker is stale", func(s status.Sidecar) bool { return len(s.Stale) == 0 })
}

// awaitLongTimeouts waits until every broker is connected, and this many have a long timeout.
func (o outages) awaitLongTimeouts(t *testing.T, count int) {
	t.Helper()
	expect.Soon(t, fmt.Sprint(count, " long timeouts"), func() error {
		var sum status.Gateway
		for _, sidecar := range o.Sidecars {
			if s, err := sidecar.Status(t.Context()); err == nil {
				sum.Sessions += s.Gateway.Sessions
				sum.LongTimeouts += s.Gateway.LongTimeouts
			}
		}
		return unless(sum.Sessions == len(o.Brokers) && sum.LongTimeouts == count, fmt.Sprintf("%+v", sum))
	})
}

func (o outages) keepsWatches(outage func(*testing.T) (end func() error)) func(*testing.T) {
	return func(t *testing.T) {
		o.awaitLongTimeouts(t, 0)
		end := outage(t)
		time.Sleep(past(o.session)) // that nothing happens is no condition to wait on
		lab.Must(t, end())
		if s := o.recovered(t); len(s.Watchless) > 0 {
			t.Fatalf("these have lost their watch: %v", s.Watchless)
		}
		role := strconv.FormatInt(time.Now().UnixNano(), 10)
		o.everyBroker(t, "tenants/acme", "200")
		o.write(t, "acme", `{"adminRoles":["`+role+`"],"allowedClusters":["east"]}`)
		o.succeeds(t, "", "sync", "--cluster", "east")
		o.everyBroker(t, "tenants/acme", role)
	}
}

// crashBoth leaves the brokers with no watch.
func (o outages) crashBoth(t *testing.T) {
	o.awaitLongTimeouts(t, 0)
	for _, sidecar := range o.Sidecars {
		lab.Must(t, sidecar.Freeze()) // or the second could see the first go
	}
	for _, sidecar := range o.Sidecars {
		sidecar.Kill()
	}
	time.Sleep(past(o.session))
	lab.Must(t, o.Cluster.StartSidecars())
	expect.Status(t, o.Cluster, "a leader", func(s status.Sidecar) bool { return s.Ready })
}

func (o outages) losesWatches(t *testing.T) {
	expect.Call(t, o.Cluster, http.MethodPut, "persistent/acme/orders/parts/partitions", 2)
	o.write(t, "acme/gone", `{"replication_clusters":["east"]}`)
	o.write(t, "acme/orders", `{"replication_clusters":["east"],"message_ttl_in_seconds":4711,"auth_policies":{"namespace_auth":{"app":["produce"]}}}`)
	o.succeeds(t, "", "sync", "--cluster", "east")
	producer, err := expect.ClientWith(t, o.Cluster, pulsar.NewAuthenticationToken(o.key.Token("app", time.Hour))).CreateProducer(pulsar.ProducerOptions{Topic: invoices})
	lab.Must(t, err)
	send := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		sent := make(chan error, 1)
		producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: []byte("1")}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { sent <- err })
		select {
		case err := <-sent:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	expect.Soon(t, "the role produces", send)
	for path, text := range map[string]string{
		"tenants/acme": "200", "namespaces/acme": "acme/gone", "namespaces/acme/gone": "200", "namespaces/acme/new": "404",
		"persistent/acme/orders/parts/partitions": `"partitions":2`, "persistent/acme/orders/later/partitions": "",
	} {
		o.everyBroker(t, path, text) // so that each is cached
	}

	o.crashBoth(t)
	o.write(t, "acme/orders", `{"replication_clusters":["east"]}`)
	began := time.Now()
	o.write(t, "acme", `{"adminRoles":["after"],"allowedClusters":["east"]}`)
	o.write(t, "acme/new", `{"replication_clusters":["east"]}`)
	o.write(t, "persistent://acme/orders/parts", `{"partitions":3}`)
	expect.Soon(t, "the broker has a session again, and so can be asked about a new topic", func() error {
		result := o.run(t, `{"partitions":4}`, "put", "persistent://acme/orders/later", "--cluster", "east", "--dry-run")
		return unless(result.Status == 0, result.String())
	})
	o.write(t, "persistent://acme/orders/later", `{"partitions":4}`)
	o.succeeds(t, "", "delete", "acme/gone", "--cluster", "east", "--yes")
	logged := expect.Quiet(t, o.Cluster)["east"]

	o.succeeds(t, "", "sync", "--cluster", "east", "--timeout", promised.String())
	t.Log("every broker has the changes after", time.Since(began))
	if err := send(); err == nil {
		t.Error("the revoked role's open producer goes on")
	}
	for path, text := range map[string]string{
		"tenants/acme": `["after"]`, "namespaces/acme": "acme/new", "namespaces/acme/gone": "404", "namespaces/acme/new": "200",
		"persistent/acme/orders/parts/partitions": `"partitions":3`, "persistent/acme/orders/later/partitions": `"partitions":4`,
		"namespaces/acme/orders/permissions": "200 {}", "persistent/acme/orders/invoices/messageTTL?applied=true": "200 0",
	} {
		o.everyBroker(t, path, text)
	}
	lost := len(o.Brokers)
	if strings.HasPrefix(o.Release, "3.0.") {
		lost = 0 // its ZooKeeper client never gives up by itself, so the gateway can always renew its session
	}
	if s := o.recovered(t); len(s.Watchless) != lost || s.Log.Sequence != logged {
		t.Errorf("want every broker refreshed, with no record beyond %d: %+v", logged, s)
	}
	o.succeeds(t, "", "status")
	o.storesNoMark(t)
}

func (o outages) storesNoMark(t *testing.T) {
	znodes, err := o.Store.Dump("/admin")
	lab.Must(t, err)
	for path, data := range znodes {
		if strings.Contains(string(data), "geosync-refresh") {
			t.Errorf("%s holds a mark: %s", path, data)
		}
	}
}

func (o outages) namesTheRest(t *testing.T) {
	o.write(t, "/admin/resourcegroups/gold", `{"publishRateInMsgs":7}`)
	names := expect.Status(t, o.Cluster, "stale brokers", func(s status.Sidecar) bool { return len(s.Stale) == len(o.Brokers) }).Watchless
	for _, command := range [][]string{{"status"}, {"verify"}, {"doctor"}, {"sync", "--cluster", "east", "--timeout", "20m"}} {
		if result := o.run(t, "", command...); result.Status != 1 || !strings.Contains(result.Stdout+result.Stderr, "broker "+names[0]+" may be stale") {
			t.Errorf("%v: %s", command, result)
		}
	}
	second := o.Brokers[1]
	lab.Must(t, second.Stop())
	lab.Must(t, second.Start())
	lab.Must(t, second.WaitReady(t.Context()))
	expect.Status(t, o.Cluster, "only the other is left", func(s status.Sidecar) bool {
		return len(s.Stale) == 1 && slices.Equal(s.Watchless, []string{o.Brokers[0].WebAddr})
	})
}

func (o outages) noBookie(t *testing.T) {
	lab.Must(t, o.Brokers[0].SetBookieReadOnly(t.Context(), true))
	for _, command := range []string{"status", "doctor"} {
		expect.Soon(t, command+" names the cause", func() error {
			result := o.run(t, "", command)
			return unless(result.Status == 1 && strings.Contains(result.Stdout, "it has no writable bookie"), result.String())
		})
	}
}
