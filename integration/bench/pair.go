package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
)

// arrivalLimit is how long a peer may go without the changes that it is due.
const arrivalLimit = 2 * time.Minute

// pair is two clusters with some synchronizer between them. Calls go to east, and
// a watch on west's ZooKeeper tells when they arrive, so nothing is polled.
type pair struct {
	*lab.Federation
	name       string
	east, west *lab.Cluster
	client     *http.Client
	tenants    int

	mu      sync.Mutex
	awaited map[string]bool
	arrived chan time.Time // gets the time at which awaited became empty
}

func newPair(name string, f *lab.Federation) *pair {
	return &pair{
		Federation: f, name: name, east: f.Clusters[0], west: f.Clusters[len(f.Clusters)-1],
		client: &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: adminClients}},
	}
}

// startPIP136 boots the clusters without sidecars, and then again with Pulsar's own synchronizer.
func (p *pair) startPIP136(ctx context.Context, logf func(string, ...any)) error {
	const topic = "sync/events/configuration"
	if err := startWithoutSidecars(ctx, p.Clusters...); err != nil {
		return err
	}
	if err := p.RegisterClusters(ctx); err != nil {
		return err
	}
	for _, call := range []struct {
		path string
		body any
	}{
		{"tenants/sync", `{"allowedClusters":["east","west"]}`},
		{"namespaces/sync/events", `{"replication_clusters":["east","west"]}`},
		{"persistent/" + topic, nil},
		{"persistent/" + topic + "/subscription/metadata-syncer", nil},
	} {
		for _, c := range p.Clusters {
			err := c.Admin.Call(ctx, http.MethodPut, "/admin/v2/"+call.path, call.body, nil)
			// The peer's replicator may have made the topic first.
			if refusal, ok := errors.AsType[*lab.StatusError](err); err != nil && (!ok || refusal.Status != http.StatusConflict) {
				return err
			}
		}
	}
	logf("restarting two brokers with PIP-136")
	err := eachAtOnce(ctx, p.Clusters, func(_ context.Context, c *lab.Cluster) error {
		c.Set("configurationMetadataSyncEventTopic", "persistent://"+topic)
		return c.Brokers[0].Stop()
	})
	if err != nil {
		return err
	}
	return startWithoutSidecars(ctx, p.Clusters...)
}

func (p *pair) startGeosync(ctx context.Context) error {
	if err := p.Start(ctx); err != nil {
		return err
	}
	return p.RegisterClusters(ctx)
}

// watch starts the watch, which ends with ctx, and returns once a change has crossed.
func (p *pair) watch(ctx context.Context) error {
	watcher := watch.New(watch.Options{Hosts: p.west.ZooKeeper.Addrs(), Chroot: p.west.Store.Chroot()})
	go watcher.Run(ctx, store.Listener{Changed: p.changed})
	// PIP-136 starts after its broker is ready, and never sends what came before.
	return lab.Until(ctx, arrivalLimit, "a first change to cross with "+p.name, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		_, err := p.newTenant(ctx)
		return err
	})
}

func (p *pair) changed(path string, _ bool) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.awaited[path] {
		delete(p.awaited, path)
		if len(p.awaited) == 0 {
			p.arrived <- now
		}
	}
}

// cross runs create, and returns how long after its start the last of these tenants or namespaces was on west.
func (p *pair) cross(ctx context.Context, names []string, create func() error) (time.Duration, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(policiesRoot, name)
	}
	return p.await(ctx, paths, create)
}

// await is cross for any znodes that are watched.
func (p *pair) await(ctx context.Context, paths []string, create func() error) (time.Duration, error) {
	awaited, arrived := map[string]bool{}, make(chan time.Time, 1)
	for _, path := range paths {
		awaited[path] = true
	}
	p.mu.Lock()
	p.awaited, p.arrived = awaited, arrived
	p.mu.Unlock()
	began := time.Now()
	if err := create(); err != nil {
		return 0, fmt.Errorf("with %s: %w", p.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, arrivalLimit)
	defer cancel()
	select {
	case at := <-arrived:
		return at.Sub(began), nil
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		return 0, fmt.Errorf("with %s, %d of %d creates never reached west: %w", p.name, len(awaited), len(paths), ctx.Err())
	}
}

func (p *pair) put(ctx context.Context, resource, body string) error {
	return p.send(ctx, http.MethodPut, resource, body)
}

// send keeps its connections, as an admin client does. The lab's client does not.
func (p *pair) send(ctx context.Context, method, resource, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, p.east.AdminURL()+"/admin/v2/"+resource, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return errors.Join(err, require(response.StatusCode/100 == 2, "%s %s: %s: %.300s", method, resource, response.Status, reply))
}

func (p *pair) newTenant(ctx context.Context) (string, error) {
	p.tenants++
	tenant := fmt.Sprintf("bench-%d", p.tenants)
	_, err := p.cross(ctx, []string{tenant}, func() error { return p.put(ctx, "tenants/"+tenant, `{"allowedClusters":["east","west"]}`) })
	return tenant, err
}

// inNewTenant has create make this many namespaces, and then counts them on west.
func (p *pair) inNewTenant(ctx context.Context, count int, create func(namespaces []string) error) error {
	tenant, err := p.newTenant(ctx)
	if err != nil {
		return err
	}
	namespaces := make([]string, count)
	for i := range namespaces {
		namespaces[i] = fmt.Sprintf("%s/namespace-%d", tenant, i)
	}
	if err := create(namespaces); err != nil {
		return err
	}
	stat, err := p.west.Store.Stat(path.Join(policiesRoot, tenant))
	if err != nil {
		return err
	}
	return require(int(stat.NumChildren) == count, "with %s, west has %d of %d namespaces", p.name, stat.NumChildren, count)
}
