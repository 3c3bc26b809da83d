// Package setup writes a first configuration file from what live clusters say. The JSON names are a contract with scripts.
package setup

import (
	"context"
	"fmt"
	"time"

	"geosync/configs"
	"geosync/internal/ops/direct"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/store"
)

const storeTimeout = 5 * time.Second

// Site is what was learned of one cluster.
type Site struct {
	admin.Identity
	Admin string
	// Origin dates the first key of its store, which tells that from another under any address. It is zero if it could not be read.
	Origin Origin
	Unread string // why not
	// HasLog says that a sidecar of this cluster has run on the store.
	HasLog bool
}

// Origin is when a key was made.
type Origin struct {
	Revision store.Revision
	Time     int64
}

// Survey writes nothing.
func Survey(ctx context.Context, adminURL string, security auth.Settings) (s Site, err error) {
	c := configs.Cluster{Name: "NAME", Admin: adminURL, Security: configs.Security{Pulsar: security}}
	s.Admin = adminURL
	s.Identity, err = direct.Broker(c).Identify(ctx)
	if err != nil {
		return s, fmt.Errorf("cannot ask the brokers at %s: %w", adminURL, err)
	}
	c.Name = s.Name
	c.Store = storeOf(s)
	if len(c.Store.Hosts) == 0 {
		return s, fmt.Errorf("%s keeps its configuration in %s, and geosync needs ZooKeeper or Oxia", s.Name, s.Configuration)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	own := direct.Store(c)
	defer own.Close()
	switch nodes, err := own.Read(ctx, []string{"/admin/clusters", "/admin/clusters/" + s.Name, store.Home(s.Name)}); {
	case err != nil:
		s.Unread = err.Error()
	case !nodes[1].Exists:
		s.Unread = "from here, that address leads to a store with no record of " + s.Name
	default:
		s.Origin, s.HasLog = Origin{nodes[0].Stat.Created, nodes[0].Stat.CreatedAt}, nodes[2].Exists
	}
	return s, nil
}
