// Package dial reaches a store of either kind by its address.
package dial

import (
	"context"
	"log/slog"
	"time"

	"geosync/internal/secret"
	"geosync/internal/store"
	"geosync/internal/store/oxia"
	oxiawire "geosync/internal/store/oxia/wire"
	"geosync/internal/store/zookeeper"
	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/store/zookeeper/wire"
)

const lookTimeout = 10 * time.Second

// Security is how a sidecar logs in to its stores.
type Security struct {
	TLS    *secret.TLS   `json:"tls,omitempty"`
	Digest secret.Source `json:"digest,omitzero"` // ZooKeeper's user:password
	Token  secret.Source `json:"token,omitzero"`  // Oxia's
}

// Dialer reaches the stores of one cluster.
type Dialer struct {
	Security
	Cluster        string
	SessionTimeout time.Duration
	Logger         *slog.Logger
}

func (d Dialer) zooKeeper() wire.Dialer { return wire.Dialer{TLS: d.TLS, Digest: d.Digest} }

func (d Dialer) oxia(a store.Address) oxia.Options {
	return oxia.Options{
		Options: oxiawire.Options{Address: a.Hosts[0], Namespace: a.Namespace, TLS: d.TLS, Token: d.Token},
		Cluster: d.Cluster, SessionTimeout: d.SessionTimeout, Logger: d.Logger,
	}
}

// Open returns a configuration store, which connects when it is first used.
func (d Dialer) Open(a store.Address) store.Store {
	if a.IsOxia() {
		return oxia.Open(d.oxia(a))
	}
	return zookeeper.Open(zookeeper.Options{
		Cluster: d.Cluster, Hosts: a.Hosts, Chroot: a.Chroot, Dialer: d.zooKeeper(), SessionTimeout: d.SessionTimeout, Logger: d.Logger,
	})
}

// Watch returns a watch of some roots, which does nothing until it runs.
func (d Dialer) Watch(a store.Address, roots []string) store.Watched {
	if a.IsOxia() {
		return oxia.OpenLocal(d.oxia(a), roots...)
	}
	return watch.New(watch.Options{Hosts: a.Hosts, Chroot: a.Chroot, Roots: roots, Dialer: d.zooKeeper(), Logger: d.Logger})
}

// Session reads a store by its own paths, whatever the chroot.
type Session interface {
	// Sync makes later reads no older than the call.
	Sync(ctx context.Context) error
	Exists(ctx context.Context, path string) (bool, error)
	Children(ctx context.Context, path string) ([]string, error)
	Close()
}

// Look opens a session. After an error the caller closes it, and opens another.
func (d Dialer) Look(ctx context.Context, a store.Address) (Session, error) {
	if a.IsOxia() {
		return oxia.OpenLocal(d.oxia(a)), nil
	}
	session, err := d.zooKeeper().Open(ctx, wire.SessionOptions{Hosts: a.Hosts, Timeout: lookTimeout})
	if err != nil {
		return nil, err
	}
	return session, nil
}
