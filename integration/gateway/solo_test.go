//go:build integration && slow

package gateway_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/gateway"
	"geosync/internal/store/zookeeper/zktest"
)

// soloSite has one gateway, which the test runs.
type soloSite struct {
	site
	writer  *writer
	gateway running
}

func startSoloSite(t *testing.T, sessionTimeout time.Duration) *soloSite {
	cluster, err := lab.ForTest(t).NewCluster(t.Context(), lab.ClusterOptions{
		ViaGateway: true,
		Settings:   map[string]string{"metadataStoreSessionTimeoutMillis": strconv.FormatInt(sessionTimeout.Milliseconds(), 10)},
	})
	lab.Must(t, err)
	lab.Must(t, cluster.Init(t.Context()))
	s := &soloSite{site: site{cluster, t}, writer: newWriter(t, cluster.ZooKeeper, cluster.Store.Chroot())}
	s.startGateway()
	lab.Must(t, cluster.Start(t.Context()))
	lab.Must(t, s.createTenant("acme"))
	return s
}

func (s *soloSite) startGateway() {
	s.gateway = serve(s.t, s.ZooKeeper, s.writer, s.GatewayAddrs[0], gateway.Options{
		Alone: always, Options: front.Options{Deleted: func() []string { return []string{"/admin/policies/gone"} }},
	})
}

func httpStatus(err error) int {
	if failure, ok := errors.AsType[*lab.StatusError](err); ok {
		return failure.Status
	}
	return 0
}

func TestBrokerWithOneSidecar(t *testing.T) {
	const sessionTimeout = 6 * time.Second
	s := startSoloSite(t, sessionTimeout)
	lab.Must(t, s.lifeOfANamespace("first"))

	s.writer.intercept(func(context.Context) store.Outcome { return store.Refused })
	want(t, "a refused write", httpStatus(s.createTenant("refused")), http.StatusInternalServerError)

	// This write can only finish if the broker's reads pass it.
	s.writer.intercept(func(context.Context) store.Outcome {
		if httpStatus(s.call(http.MethodGet, "tenants/uncached", nil, nil)) != http.StatusNotFound {
			return store.Refused
		}
		return 0
	})
	lab.Must(t, s.createTenant("bounced"))
	s.writer.before.Store(nil)

	s.outage(past(sessionTimeout))
}

// outage crashes the only gateway for so long, and expects the broker to miss nothing.
func (s *soloSite) outage(length time.Duration) {
	t := s.t
	lab.Must(t, s.createTenant("gone"))
	lab.Must(t, s.call(http.MethodGet, "tenants/gone", nil, nil))
	s.setRole("before")
	s.awaitRole("before")

	s.gateway.crash()
	over := time.After(length)
	s.setRole("during")
	lab.Must(t, s.Store.Delete("/admin/policies/gone"))
	<-over
	s.startGateway()

	s.awaitRole("during")
	lab.Eventually(t, zktest.Patience, "the broker to forget a deleted tenant", func() error {
		return unless(httpStatus(s.call(http.MethodGet, "tenants/gone", nil, nil)) == http.StatusNotFound, "it is still there")
	})
	want(t, "sessions renewed", s.gateway.counter(t, "renewed_sessions_total"), 1)
	s.setRole("after")
	s.awaitRole("after")
	lab.Must(t, s.createTenant("later"))
	want(t, "brokers recognised", s.gateway.Stats().Brokers, 1)
}
