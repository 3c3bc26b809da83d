//go:build integration

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	// faultTenants starts the name of every tenant of the random run.
	faultTenants       = "random-"
	namespacesPerRound = 12
	// maxHold outlasts a sidecar's session, and not a broker's.
	maxHold = sessionTimeout + 3*time.Second
	// recoveredAfter acknowledged writes, a cluster is due for its next fault.
	recoveredAfter = 10
)

// run is rounds of faults under traffic. The seed fixes the faults, their order
// and their length, but not how they interleave.
type run struct {
	pair
	t       *testing.T
	traffic traffic

	mu    sync.Mutex
	fired map[string]int
}

func (p pair) randomFaults(t *testing.T) {
	rng := rand.New(rand.NewPCG(expect.Seed(t), 0))
	r := &run{pair: p, t: t, traffic: traffic{acks: map[string]int{}}, fired: map[string]int{}}
	began, rounds := time.Now(), 0
	var last verdict
	for ; rounds == 0 || time.Since(began) < *soak && !t.Failed(); rounds++ {
		last = r.round(rng, fmt.Sprint(faultTenants, "round-", rounds))
		t.Logf("writes after round %d: %v", rounds+1, last)
	}
	t.Logf("%d rounds in %v", rounds, time.Since(began).Round(time.Second))
	for _, k := range slices.Concat(processKinds, otherKinds, []kind{linkKind}) {
		t.Logf("%-16s %d", k.name, r.fired[k.name])
		if r.fired[k.name] == 0 {
			t.Errorf("%q never fired", k.name)
		}
	}
	t.Logf("writes: %v", last)
}

// round fires every kind of fault, and then checks all rounds so far.
func (r *run) round(rng *rand.Rand, tenant string) verdict {
	t, namespaces := r.t, r.prepare(tenant)
	stop := r.traffic.start(t.Context(), rng, namespaces, r.east, r.west)
	group, ctx := errgroup.WithContext(t.Context())
	for _, lane := range r.plan(rng) {
		group.Go(func() error { return r.fire(ctx, lane) })
	}
	err := group.Wait()
	stop()
	lab.Must(t, err)

	r.settle(t)
	expect.Equal(t, r.east, r.west, faultTenants)
	quiet := r.settle(t)
	stored := storedSettings(t, r.east)
	v := judge(r.traffic.history, stored)
	for _, violation := range v.violations[:min(len(v.violations), 20)] {
		t.Error(violation)
	}
	for _, c := range []*lab.Cluster{r.east, r.west} {
		expect.Soon(t, c.Name+"'s broker serves the final values", func() error { return serves(t.Context(), c, stored, namespaces) })
	}
	if now := r.settle(t); now["east"] != quiet["east"] || now["west"] != quiet["west"] {
		t.Errorf("with no traffic, the logs grew from %v to %v", quiet, now)
	}
	return v
}

// prepare makes a round's namespaces, and has both brokers cache what the round will change.
func (r *run) prepare(tenant string) (namespaces []string) {
	expect.Call(r.t, r.east, put, "tenants/"+tenant, `{"allowedClusters":["east"]}`)
	for i := range namespacesPerRound {
		namespaces = append(namespaces, fmt.Sprint(tenant, "/", i))
		expect.Call(r.t, r.east, put, "namespaces/"+namespaces[i], "{}")
	}
	for _, c := range []*lab.Cluster{r.east, r.west} {
		for _, namespace := range namespaces {
			expect.Answers(r.t, c, "namespaces/"+namespace+"/properties", "{}")
		}
		expect.Answers(r.t, c, "tenants", tenant)
	}
	return namespaces
}

// plan deals a round's faults into lanes, which run side by side.
func (r *run) plan(rng *rand.Rand) (lanes [4][]fault) {
	clusters := []*lab.Cluster{r.east, r.west}
	deal := func(lane int, k kind, c *lab.Cluster) {
		hold := time.Second + time.Duration(rng.Int64N(int64(maxHold-time.Second)))
		lanes[lane] = append(lanes[lane], fault{k, r.pair, c, hold.Round(time.Millisecond)})
	}
	for i, pick := range rng.Perm(len(processKinds)) {
		deal(i%2, processKinds[pick], clusters[i%2])
	}
	for _, pick := range rng.Perm(2 * len(otherKinds)) {
		deal(2, otherKinds[pick/2], clusters[pick%2])
	}
	for _, pick := range rng.Perm(2) {
		deal(3, linkKind, clusters[pick])
	}
	return lanes
}

func (r *run) fire(ctx context.Context, lane []fault) error {
	for _, f := range lane {
		if err := r.awaitTraffic(ctx, f.cluster); err != nil {
			return fmt.Errorf("before %s on %s: %w", f.name, f.cluster.Name, err)
		}
		began := time.Now()
		err := f.inject(f, ctx)
		if err == nil {
			err = r.awaitTraffic(ctx, f.cluster)
		}
		r.t.Logf("%s %s on %s, held for %v, over after %v", began.Format("15:04:05.000"), f.name, f.cluster.Name, f.hold, time.Since(began).Round(time.Millisecond))
		if err != nil {
			return fmt.Errorf("%s on %s: %w", f.name, f.cluster.Name, err)
		}
		r.mu.Lock()
		r.fired[f.name]++
		r.mu.Unlock()
	}
	return nil
}

// awaitTraffic waits until a cluster takes writes, so every fault meets some and is recovered from unaided.
func (r *run) awaitTraffic(ctx context.Context, c *lab.Cluster) error {
	target := r.traffic.acknowledged(c) + recoveredAfter
	return until(ctx, c.Name+" takes writes", func(context.Context) error {
		if lacking := target - r.traffic.acknowledged(c); lacking > 0 {
			return fmt.Errorf("%d more are needed", lacking)
		}
		return nil
	})
}
