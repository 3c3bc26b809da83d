package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

const markerNamespace = "pulsar/bench-marker"

// marker is a namespace that a broker has cached. The broker takes its store's changes in order, and
// may be seconds behind. Once it shows a change of the marker, it has worked off all before that.
type marker struct {
	cluster *lab.Cluster
	conn    *zk.Conn
	path    string
	ttl     int
}

func newMarker(ctx context.Context, c *lab.Cluster) (*marker, error) {
	conn, err := dial(ctx, zooKeeperOf(c))
	if err != nil {
		return nil, err
	}
	key := policiesRoot + "/" + markerNamespace
	m := &marker{cluster: c, conn: conn, path: c.Store.Chroot() + key}
	return m, c.Store.Put(key, namespaceDocument(c.Name, m.ttl))
}

// pass changes the marker, and waits until the broker shows that.
func (m *marker) pass(ctx context.Context) error {
	const poll = 20 * time.Millisecond
	m.ttl++
	if _, err := m.conn.Set(m.path, namespaceDocument(m.cluster.Name, m.ttl), -1); err != nil {
		return err
	}
	return wait.Retry(ctx, patience, poll, func(ctx context.Context) error {
		var shown int
		err := m.cluster.Admin.Call(ctx, http.MethodGet, "/admin/v2/namespaces/"+markerNamespace+"/messageTTL", nil, &shown)
		if err == nil && shown != m.ttl {
			return fmt.Errorf("the broker shows the TTL %d for %s, and not %d", shown, markerNamespace, m.ttl)
		}
		return err
	})
}

// The measures of work that a broker hears of.
const (
	untilHeard = iota
	untilStored
)

// time gives the seconds until the broker has caught up with some work, and those that the work itself took.
func (m *marker) time(ctx context.Context, work func(context.Context) error) ([]float64, error) {
	if err := m.pass(ctx); err != nil { // which has the broker cache it
		return nil, err
	}
	began := time.Now()
	if err := work(ctx); err != nil {
		return nil, err
	}
	stored := time.Since(began)
	err := m.pass(ctx)
	return []float64{untilHeard: time.Since(began).Seconds(), untilStored: stored.Seconds()}, err
}
