//go:build integration && slow

package rollout_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	roundPause = 400 * time.Millisecond
	// maxRounds bounds the load, at ten minutes' worth.
	maxRounds = 1500
)

// traffic is an admin at every broker. In each round, one creates a tenant,
// deletes an earlier one, and adds a property and a grant to a namespace that all share, and revokes an earlier grant.
type traffic struct {
	stop     func()
	writing  sync.RWMutex
	deleting sync.RWMutex

	mu         sync.Mutex
	rounds     map[*lab.Broker]int // in which every call was acknowledged
	tenants    map[string]bool     // whether it must exist; one in doubt is left out
	roles      map[string]bool     // likewise
	properties []string
	failed     int
}

func startTraffic(t *testing.T, clusters []*lab.Cluster) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	var admins sync.WaitGroup
	a := &traffic{stop: func() { cancel(); admins.Wait() }, rounds: map[*lab.Broker]int{}, tenants: map[string]bool{}, roles: map[string]bool{}}
	t.Cleanup(a.stop)
	for _, c := range clusters {
		for _, broker := range c.Brokers {
			a.note(func() { a.rounds[broker] = 0 })
			admins.Go(func() {
				for i := 0; i < maxRounds && ctx.Err() == nil; i++ {
					a.round(t.Context(), c, broker, i)
					time.Sleep(roundPause)
				}
			})
		}
	}
	return a
}

func (a *traffic) note(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *traffic) round(ctx context.Context, c *lab.Cluster, broker *lab.Broker, i int) {
	a.writing.RLock()
	defer a.writing.RUnlock()
	whole := true
	call := func(method, path string, body any, acknowledged func()) {
		if broker.Admin.Call(ctx, method, "/admin/v2/"+path, body, nil) == nil {
			a.note(acknowledged)
		} else {
			whole = false
			a.note(func() { a.failed++ })
		}
	}
	name := fmt.Sprint(broker.Name, "-", i)
	call(put, "tenants/"+name, `{"allowedClusters":["`+c.Name+`"]}`, func() { a.tenants[name] = true })
	call(put, "namespaces/shared/orders/property/"+name+"/set", nil, func() { a.properties = append(a.properties, name) })
	old, exists := fmt.Sprint(broker.Name, "-", i-3), false
	a.note(func() { exists = a.tenants[old] })
	if exists && i%2 == 0 && a.deleting.TryRLock() {
		a.note(func() { delete(a.tenants, old) })
		call(del, "tenants/"+old, nil, func() { a.tenants[old] = false })
		a.deleting.RUnlock()
	}
	call(post, "namespaces/shared/orders/permissions/role-"+name, []string{"produce"}, func() { a.roles["role-"+name] = true })
	a.note(func() { exists = a.roles["role-"+old] })
	if exists && i%4 > 0 {
		a.note(func() { delete(a.roles, "role-"+old) })
		call(del, "namespaces/shared/orders/permissions/role-"+old, nil, func() { a.roles["role-"+old] = false })
	}
	if whole {
		a.note(func() { a.rounds[broker]++ })
	}
}

// withoutDeletes holds deletes back while no sidecar watches. Other writes go on.
func (a *traffic) withoutDeletes(do func()) {
	a.deleting.Lock()
	defer a.deleting.Unlock()
	do()
}

// paused holds every write back.
func (a *traffic) paused(do func()) {
	a.writing.Lock()
	defer a.writing.Unlock()
	do()
}

// awaitRounds waits until every broker has taken a few more rounds.
func (a *traffic) awaitRounds(t *testing.T) {
	t.Helper()
	want := map[*lab.Broker]int{}
	expect.Soon(t, "every broker takes writes", func() (err error) {
		a.note(func() {
			for broker, done := range a.rounds {
				if want[broker] == 0 {
					want[broker] = done + 5
				}
				if done < want[broker] {
					err = fmt.Errorf("%s has %d rounds to go", broker.Name, want[broker]-done)
				}
			}
		})
		return err
	})
}

func (a *traffic) String() (text string) {
	a.note(func() {
		deleted := 0
		for _, exists := range a.tenants {
			if !exists {
				deleted++
			}
		}
		text = fmt.Sprintf("%d tenants made, %d deleted, %d properties set, %d roles, %d calls failed", len(a.tenants), deleted, len(a.properties), len(a.roles), a.failed)
	})
	return text
}

// check looks for every acknowledged write in a store. The traffic has stopped.
func (a *traffic) check(t *testing.T, c *lab.Cluster) {
	t.Helper()
	znodes, err := c.Store.Dump("/admin/policies")
	lab.Must(t, err)
	for name, want := range a.tenants {
		if _, got := znodes[policies+name]; got != want {
			t.Errorf("on %s, tenant %s exists: %t, want %t", c.Name, name, got, want)
		}
	}
	for role, want := range a.roles {
		if got := strings.Contains(string(znodes[policies+"shared/orders"]), `"`+role+`"`); got != want {
			t.Errorf("on %s, %s has its grant: %t, want %t", c.Name, role, got, want)
		}
	}
	for _, name := range a.properties {
		if !strings.Contains(string(znodes[policies+"shared/orders"]), `"`+name+`"`) {
			t.Errorf("on %s, property %s is lost", c.Name, name)
		}
	}
}

// forget expects nothing more of the properties and roles that a text names.
func (a *traffic) forget(text string) {
	a.note(func() {
		a.properties = slices.DeleteFunc(a.properties, func(name string) bool { return strings.Contains(text, "/"+name+":") })
		maps.DeleteFunc(a.roles, func(role string, _ bool) bool { return strings.Contains(text, "/"+role+":") })
	})
}
