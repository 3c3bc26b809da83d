//go:build integration

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"geosync/integration/internal/lab"
)

const (
	callersPerCluster = 3
	// callPause bounds the load, and so the size of documents and logs.
	callPause = 100 * time.Millisecond
	// contestedFor is how long all callers write to one setting. Only a setting's
	// last write can be seen, so they soon move on.
	contestedFor = 500 * time.Millisecond
)

// traffic makes admin calls, and remembers how each ended.
type traffic struct {
	mu      sync.Mutex
	history []write
	acks    map[string]int // by cluster
	// skewedUntil is when the stamps of the last wrong clock will have been overtaken.
	skewedUntil atomic.Pointer[time.Time]
}

// start runs callers on each cluster until stop, which waits for their last calls.
func (tr *traffic) start(ctx context.Context, rng *rand.Rand, namespaces []string, clusters ...*lab.Cluster) (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var callers sync.WaitGroup
	for _, c := range clusters {
		for range callersPerCluster {
			caller := caller{tr, c, rand.New(rand.NewPCG(rng.Uint64(), 0)), namespaces}
			callers.Go(func() {
				for pause(running, callPause) == nil {
					caller.act(ctx)
				}
			})
		}
	}
	return func() {
		cancel()
		callers.Wait()
	}
}

func (tr *traffic) acknowledged(c *lab.Cluster) int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.acks[c.Name]
}

type caller struct {
	*traffic
	cluster    *lab.Cluster
	rng        *rand.Rand
	namespaces []string // every cluster writes to all of them
}

// act makes one change. A setting is named by the admin path that reads it.
func (c caller) act(ctx context.Context) {
	unique := fmt.Sprintf("%s-%x", c.cluster.Name, c.rng.Uint64())
	switch kind := c.rng.IntN(10); {
	case kind < 2:
		tenant := "tenants/" + faultTenants + unique
		body := fmt.Sprintf(`{"adminRoles":[%q],"allowedClusters":[%q]}`, unique, c.cluster.Name)
		if c.call(ctx, write{setting: tenant, value: unique}, put, tenant, body) && kind == 0 {
			c.call(ctx, write{setting: tenant}, del, tenant, nil)
		}
	case kind < 6:
		setting := propertyPath(c.namespaces[c.rng.IntN(len(c.namespaces))], unique)
		c.call(ctx, write{setting: setting, value: unique}, put, setting+"/"+unique, nil)
	default:
		slot := int(time.Now().UnixMilli() / contestedFor.Milliseconds())
		setting := propertyPath(c.namespaces[slot%len(c.namespaces)], fmt.Sprint("contested-", slot))
		c.call(ctx, write{setting: setting, value: unique}, put, setting+"/"+unique, nil)
	}
}

func propertyPath(namespace, name string) string {
	return "namespaces/" + namespace + "/property/" + name
}

func (c caller) call(ctx context.Context, w write, method, path string, body any) (ok bool) {
	w.began = time.Now()
	broker := c.cluster.Brokers[c.rng.IntN(len(c.cluster.Brokers))]
	code, reply, err := broker.Admin.Do(ctx, method, "/admin/v2/"+path, body)
	w.ended = time.Now()
	w.cluster = c.cluster.Name
	until := c.skewedUntil.Load()
	w.isSkewed = until != nil && w.began.Before(*until)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return false // it reached no broker, so its value must never show
	case err == nil && code/100 == 2:
		c.acks[c.cluster.Name]++
	case strings.Contains(string(reply), "SystemError"):
		w.outcome = refused
	default:
		w.outcome = inDoubt
	}
	c.history = append(c.history, w)
	return w.outcome == acknowledged
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
