//go:build integration

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// storedSettings reads the traffic's settings straight from ZooKeeper.
func storedSettings(t *testing.T, c *lab.Cluster) map[string]string {
	documents, err := expect.Documents(c)
	lab.Must(t, err)
	settings := map[string]string{}
	for path, document := range documents {
		name, ours := strings.CutPrefix(path, tenantPath(faultTenants))
		if !ours {
			continue
		}
		fields, _ := document.(map[string]any)
		roles, _ := fields["adminRoles"].([]any)
		for _, role := range roles {
			settings["tenants/"+faultTenants+name] += fmt.Sprint(role)
		}
		properties, _ := fields["properties"].(map[string]any)
		for property, value := range properties {
			settings[propertyPath(faultTenants+name, property)] = fmt.Sprint(value)
		}
	}
	return settings
}

// serves compares a broker's list of tenants, and its properties of these namespaces, with the store.
func serves(ctx context.Context, b *lab.Broker, stored map[string]string, namespaces []string) error {
	var tenants []string
	errs := []error{b.Admin.Call(ctx, get, "/admin/v2/tenants", nil, &tenants)}
	served := map[string]string{}
	for _, tenant := range tenants {
		if setting := "tenants/" + tenant; strings.HasPrefix(tenant, faultTenants) && !strings.HasPrefix(tenant, faultTenants+"round") {
			served[setting] = strings.TrimPrefix(tenant, faultTenants)
		}
	}
	for _, namespace := range namespaces {
		var properties map[string]string
		errs = append(errs, b.Admin.Call(ctx, get, "/admin/v2/namespaces/"+namespace+"/properties", nil, &properties))
		for name, value := range properties {
			served[propertyPath(namespace, name)] = value
		}
	}
	for setting, value := range served {
		if stored[setting] != value {
			errs = append(errs, fmt.Errorf("it serves %s as %q, and the store has %q", setting, value, stored[setting]))
		}
	}
	for setting := range stored {
		asked := strings.HasPrefix(setting, "tenants/") ||
			slices.ContainsFunc(namespaces, func(n string) bool { return strings.HasPrefix(setting, propertyPath(n, "")) })
		if asked && served[setting] == "" {
			errs = append(errs, fmt.Errorf("it lacks %s", setting))
		}
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	return errors.Join(errs[:min(len(errs), 10)]...)
}
