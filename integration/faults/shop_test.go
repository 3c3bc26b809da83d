//go:build integration && slow

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	mirrored   = "shop/orders"
	unmirrored = "shop/plain"
	// visited is busy on the first cluster alone. The others' brokers collect their copies, and take its grants out as they do.
	visited = "persistent://" + unmirrored + "/visited"
)

// shop is a tenant's applications and the people who look after them. It is judged by what they see.
type shop struct {
	t        *testing.T
	key      lab.Key
	clusters []*lab.Cluster
	apps     []*app
	idle     []*lab.Cluster // those that get idle copies of visited

	mu       sync.Mutex
	roles    map[string]bool // whether each is to be admitted, as far as calls were acknowledged
	designs  []design
	copies   int // of visited, that were seen to be collected
	probes   int // new connections that were admitted
	lockouts []string

	isStoreless bool
	storeBackAt time.Time
	excused     int // denials by a broker that had no store
}

func rest(topic string) string { return strings.Replace(topic, "://", "/", 1) }

func openShop(t *testing.T, key lab.Key, clusters []*lab.Cluster) *shop {
	s := &shop{t: t, key: key, clusters: clusters, roles: map[string]bool{}}
	first := clusters[0]
	var names []string
	for _, c := range clusters {
		names = append(names, c.Name)
	}
	expect.Call(t, first, put, "tenants/shop", map[string]any{"allowedClusters": names})
	for _, namespace := range []string{mirrored, unmirrored} {
		expect.Call(t, first, put, "namespaces/"+namespace, map[string]any{"replication_clusters": names[:1], "allowed_clusters": names})
	}
	for _, c := range clusters {
		expect.Answers(t, c, "namespaces/"+unmirrored, "allowed_clusters")
		s.apps = append(s.apps, s.newApp(c, "app-"+c.Name, "persistent://"+mirrored+"/from-"+c.Name))
	}
	s.apps = append(s.apps, s.newApp(first, "host", visited))
	return s
}

// start keeps everyone at work until stop, which waits for their last calls.
// Each kind of work succeeds before it returns and again in stop, so that the judge has something to miss.
func (s *shop) start(rng *rand.Rand) (stop func()) {
	ctx := s.t.Context()
	running, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	every := func(interval time.Duration, step func(context.Context, *rand.Rand)) {
		own := rand.New(rand.NewPCG(rng.Uint64(), 0))
		workers.Go(func() {
			for pause(running, interval) == nil {
				step(ctx, own)
			}
		})
	}
	for _, a := range s.apps {
		every(callPause, a.send)
		every(time.Second, func(context.Context, *rand.Rand) { s.probe(a) })
	}
	for _, c := range s.clusters {
		turn := 0
		every(5*time.Second, func(ctx context.Context, rng *rand.Rand) {
			s.grantOrRevoke(ctx, rng, c, turn%3 == 0)
			turn++
		})
		every(10*time.Second, func(ctx context.Context, rng *rand.Rand) { s.design(ctx, rng, c) })
	}
	for _, c := range s.idle {
		isThere := false
		every(5*time.Second, func(ctx context.Context, _ *rand.Rand) { isThere = s.visit(ctx, c, isThere) })
	}
	halt := func() {
		cancel()
		workers.Wait()
	}
	s.t.Cleanup(halt)
	s.awaitMore()
	return func() {
		s.awaitMore()
		halt()
	}
}

// work counts what has succeeded so far.
func (s *shop) work() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := map[string]int{"new connections": s.probes, "grants": 0, "revocations": 0, "new subscriptions": len(s.designs), "schemas": 0}
	for _, isAdmitted := range s.roles {
		if isAdmitted {
			done["grants"]++
		} else {
			done["revocations"]++
		}
	}
	for _, d := range s.designs {
		if d.hasSchema {
			done["schemas"]++
		}
	}
	return done
}

func (s *shop) awaitMore() {
	for name, before := range s.work() {
		expect.Soon(s.t, "there are more "+name, func() error {
			if s.work()[name] == before {
				return fmt.Errorf("there are still %d", before)
			}
			return nil
		})
	}
}

func (s *shop) note(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// visit makes an idle copy of a topic whenever there is none, and reports whether there is one.
func (s *shop) visit(ctx context.Context, c *lab.Cluster, wasThere bool) bool {
	code, _, _ := c.Admin.Do(ctx, put, "/admin/v2/"+rest(visited), nil) // a call that fails is made again
	isMade := code/100 == 2
	_, _, _ = c.Admin.Do(ctx, get, "/admin/v2/"+rest(visited)+"/stats", nil) // a broker collects only what it has loaded
	if isMade && wasThere {
		s.note(func() { s.copies++ })
	}
	return wasThere || isMade
}

func (s *shop) collected() (count int) {
	s.note(func() { count = s.copies })
	return count
}

// judge needs the clusters to be whole.
func (s *shop) judge() {
	for _, lockout := range s.lockouts[:min(len(s.lockouts), 10)] {
		s.t.Error(lockout)
	}
	for _, a := range s.apps {
		a.judge()
	}
	for _, c := range s.clusters {
		s.judgeAccess(c)
		s.judgeDesigns(c)
	}
}

func (s *shop) String() string {
	messages := 0
	for _, a := range s.apps {
		messages += len(a.sent)
	}
	return fmt.Sprintf("%d messages, %d idle topics collected, %d denials for want of a store, %v", messages, s.copies, s.excused, s.work())
}
