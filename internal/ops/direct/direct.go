// Package direct opens a cluster's store and admin API, for work that cannot go through its sidecars.
package direct

import (
	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/store/zookeeper"
	"geosync/internal/store/zookeeper/wire"
)

// Store connects when it is first used.
func Store(c configs.Cluster) *zookeeper.Store {
	return zookeeper.Open(zookeeper.Options{Cluster: c.Name, Hosts: c.Store.Hosts, Chroot: c.Store.Chroot, Dialer: wire.Dialer(c.Security.Store)})
}

// Broker does too.
func Broker(c configs.Cluster) *admin.Client {
	return admin.NewWith(c.Admin, auth.New(c.Name, c.Security.Pulsar), nil)
}
