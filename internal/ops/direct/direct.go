// Package direct opens a cluster's store and admin API, for work that cannot go through its sidecars.
package direct

import (
	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/store"
	"geosync/internal/store/dial"
)

// Store connects when it is first used.
func Store(c configs.Cluster) store.Store {
	return dial.Dialer{Security: c.Security.Store, Cluster: c.Name}.Open(c.Store)
}

// Broker connects when it is first used.
func Broker(c configs.Cluster) *admin.Client {
	return admin.NewWith(c.Admin, auth.New(c.Name, c.Security.Pulsar), nil)
}
