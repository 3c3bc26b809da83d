//go:build integration

package faults_test

import (
	"context"
	"fmt"
	"maps"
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
	faultTenants = "random-"
	// approval spares their many deletes the brake.
	approval           = "holds: {approve: [{namespaces: [" + faultTenants + "*], reasons: [delete]}]}"
	namespacesPerRound = 12
	// maxHold outlasts a sidecar's session, and not a broker's.
	maxHold = sessionTimeout + 3*time.Second
	// recoveredAfter acknowledged writes, a cluster is due for its next fault.
	recoveredAfter = 10
)

// run is rounds of faults under traffic. The seed fixes the faults, their order
// and their length, but not how they interleave.
type run struct {
	*lab.Federation
	t        *testing.T
	clusters []*lab.Cluster // those that run
	rng      *rand.Rand
	traffic  traffic

	mu    sync.Mutex
	fired map[string]int
}

func newRun(t *testing.T, f *lab.Federation, clusters ...*lab.Cluster) *run {
	return &run{
		Federation: f, t: t, clusters: clusters, rng: rand.New(rand.NewPCG(expect.Seed(t), 0)),
		traffic: traffic{acks: map[string]int{}}, fired: map[string]int{},
	}
}

// randomFaults fires each kind once.
func (p pair) randomFaults(t *testing.T) {
	r := newRun(t, p.Federation, p.east, p.west)
	lanes := make([][]fault, len(r.clusters))
	for i, pick := range r.rng.Perm(len(processKinds)) {
		lanes[i%2] = append(lanes[i%2], r.plan(processKinds[pick], r.clusters[i%2]))
	}
	lanes = append(lanes, r.deal(otherKinds, r.clusters...), r.deal([]kind{linkKind}, r.clusters...))
	r.round(0, func() { r.sideBySide(lanes...) })
	quiet := p.settle(t)
	if now := p.settle(t); !maps.Equal(now, quiet) {
		t.Errorf("with no traffic, the logs grew from %v to %v", quiet, now)
	}
	r.report(slices.Concat(processKinds, otherKinds, []kind{linkKind}))
}

func (r *run) plan(k kind, c *lab.Cluster) fault {
	hold := time.Second + time.Duration(r.rng.Int64N(int64(maxHold-time.Second)))
	next := r.clusters[(slices.Index(r.clusters, c)+1)%len(r.clusters)]
	broker := c.Brokers[r.rng.IntN(len(c.Brokers))]
	return fault{kind: k, run: r, cluster: c, peer: next, broker: broker, hold: hold.Round(time.Millisecond)}
}

// deal returns a lane with each kind on each cluster.
func (r *run) deal(kinds []kind, clusters ...*lab.Cluster) (lane []fault) {
	for _, pick := range r.rng.Perm(len(kinds) * len(clusters)) {
		lane = append(lane, r.plan(kinds[pick/len(clusters)], clusters[pick%len(clusters)]))
	}
	return lane
}

// report fails the test unless each of the kinds has fired.
func (r *run) report(kinds []kind) {
	for _, k := range kinds {
		r.t.Logf("%-20s %d", k.name, r.fired[k.name])
		if r.fired[k.name] == 0 {
			r.t.Errorf("%q never fired", k.name)
		}
	}
}

// sideBySide fires each lane's faults one after another.
func (r *run) sideBySide(lanes ...[]fault) {
	group, ctx := errgroup.WithContext(r.t.Context())
	for _, lane := range lanes {
		group.Go(func() error { return r.fire(ctx, lane) })
	}
	lab.Must(r.t, group.Wait())
}

// round runs its faults under traffic, and then checks the writes of all rounds so far.
func (r *run) round(number int, faults func()) {
	t, namespaces := r.t, r.prepare(fmt.Sprint(faultTenants, "round-", number))
	stop := r.traffic.start(t.Context(), r.rng, namespaces, r.clusters...)
	defer stop()
	faults()
	stop()

	settle(t, r.clusters...)
	for _, c := range r.clusters[1:] {
		expect.Equal(t, r.clusters[0], c, faultTenants)
	}
	stored := storedSettings(t, r.clusters[0])
	v := judge(r.traffic.history, stored)
	t.Logf("writes after round %d: %v", number+1, v)
	for _, violation := range v.violations[:min(len(v.violations), 20)] {
		t.Error(violation)
	}
	for _, c := range r.clusters {
		for _, b := range c.Brokers {
			expect.Soon(t, b.Name+" serves the final values", func() error { return serves(t.Context(), b, stored, namespaces) })
		}
	}
}

// prepare makes a round's namespaces, and has every broker cache what the round will change.
func (r *run) prepare(tenant string) (namespaces []string) {
	first := r.clusters[0]
	expect.Call(r.t, first, put, "tenants/"+tenant, fmt.Sprintf(`{"allowedClusters":[%q]}`, first.Name))
	for i := range namespacesPerRound {
		namespaces = append(namespaces, fmt.Sprint(tenant, "/", i))
		expect.Call(r.t, first, put, "namespaces/"+namespaces[i], "{}")
	}
	for _, c := range r.clusters {
		for _, b := range c.Brokers {
			for _, namespace := range namespaces {
				expect.Soon(r.t, b.Name+" has "+namespace, func() error {
					return b.Admin.Call(r.t.Context(), get, "/admin/v2/namespaces/"+namespace+"/properties", nil, nil)
				})
			}
		}
		expect.Answers(r.t, c, "tenants", tenant)
	}
	return namespaces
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
