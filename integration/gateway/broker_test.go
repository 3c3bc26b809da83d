//go:build integration

package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"geosync/integration/internal/lab"
	"geosync/internal/store/zookeeper/zktest"
)

// site is a cluster with a real broker.
type site struct {
	*lab.Cluster
	t *testing.T
}

func (s *site) call(method, path string, body, result any) error {
	return s.Admin.Call(s.t.Context(), method, "/admin/v2/"+path, body, result)
}

func (s *site) createTenant(name string) error {
	return s.call(http.MethodPut, "tenants/"+name, map[string]any{"allowedClusters": []string{s.Name}}, nil)
}

// lifeOfANamespace makes calls that each fail if an earlier one was lost or done twice.
func (s *site) lifeOfANamespace(name string) error {
	namespace, topic := "namespaces/acme/"+name, "persistent/acme/"+name+"/t/partitions"
	return errors.Join(
		s.call(http.MethodPut, namespace, map[string]any{"replication_clusters": []string{s.Name}}, nil),
		s.call(http.MethodPost, namespace+"/permissions/app", []string{"produce"}, nil),
		s.call(http.MethodPut, topic, 1, nil),
		s.call(http.MethodGet, topic, nil, nil),
	)
}

// setRole changes the tenant behind the broker's back.
func (s *site) setRole(role string) { lab.Must(s.t, s.putRole(role)) }

func (s *site) putRole(role string) error {
	return s.Store.Put("/admin/policies/acme", fmt.Appendf(nil, `{"adminRoles":[%q],"allowedClusters":[%q]}`, role, s.Name))
}

// awaitRole gives up long before a broker's cache refreshes by itself.
func (s *site) awaitRole(role string) {
	s.t.Helper()
	for _, broker := range s.Brokers {
		lab.Eventually(s.t, zktest.Patience, broker.Name+" to show the role "+role, func() error {
			var tenant struct{ AdminRoles []string }
			err := broker.Admin.Call(s.t.Context(), http.MethodGet, "/admin/v2/tenants/acme", nil, &tenant)
			return errors.Join(err, unless(fmt.Sprint(tenant.AdminRoles) == "["+role+"]", fmt.Sprint("it shows ", tenant.AdminRoles)))
		})
	}
}
