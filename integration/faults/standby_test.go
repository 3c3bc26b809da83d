//go:build integration

package faults_test

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func crash(s *lab.Sidecar) error {
	s.Kill()
	return nil
}

// standsBy waits until a sidecar is a ready standby that has read this many records.
func standsBy(t testing.TB, sidecar *lab.Sidecar, records uint64) {
	t.Helper()
	expect.Soon(t, sidecar.Name+" stands by", func() error {
		var s status.Sidecar
		err := sidecar.API.Call(t.Context(), get, "/v1/status", nil, &s)
		if err == nil && (s.Role != status.Standby || !s.Ready || s.Log.Sequence != records) {
			err = fmt.Errorf("%+v, want %d records", s, records)
		}
		return err
	})
}

func reads(t testing.TB, client *zktest.Client, path, want string) {
	t.Helper()
	reply := client.Do(wire.OpGetData, zktest.Read(path))
	if got := wire.Decode(reply.Body).Text(); got != want {
		t.Fatalf("%s reads as %q with error %d, want %q", path, got, reply.Code, want)
	}
}

func (p pair) standbyForwards(t *testing.T) {
	before := p.settle(t)["east"]
	_, standby, gateway := roles(t, p.east)
	client, path := dial(t, gateway), p.east.Store.Chroot()+tenantPath("forwarded")
	commit(t, client, zktest.Create(path, tenantWith("one")))
	reads(t, client, path, tenantWith("one"))
	shows(t, p.west, "forwarded", "one")
	standsBy(t, standby, before+1)
}

// takeOver removes east's leader, and returns how long after that the standby
// had committed a write in a term of its own. A clean stop counts from its signal.
func (p pair) takeOver(t testing.TB, remove func(*lab.Sidecar) error) time.Duration {
	p.settle(t)
	leader, standby, gateway := roles(t, p.east)
	client, tenant := dial(t, gateway), "takeover-"+rand.Text()
	path := p.east.Store.Chroot() + tenantPath(tenant)
	commit(t, client, zktest.Create(path, tenantWith("before")))

	began := time.Now()
	lab.Must(t, remove(leader))
	insist(t, client, zktest.Set(path, tenantWith("after")))
	took := time.Since(began)
	t.Logf("the standby had taken over after %v", took.Round(time.Millisecond))

	leader.Kill()
	if now, _, _ := roles(t, p.east); now != standby {
		t.Fatalf("%s leads, want %s", now.Name, standby.Name)
	}
	shows(t, p.west, tenant, "after")
	lab.Must(t, leader.Start())
	standsBy(t, leader, p.settle(t)["east"])
	return took
}

// insist repeats a write that meets its deadline, as a takeover on a busy machine may outlast that.
func insist(t testing.TB, client *zktest.Client, w wire.Write) {
	t.Helper()
	expect.Soon(t, "a write of "+w.Path, func() error {
		if code := verdictOf(client.Insist(w)); code != wire.OK {
			return fmt.Errorf("error %d", code)
		}
		return nil
	})
}

func (p pair) deposedLeader(t *testing.T) {
	p.settle(t)
	leader, _, gateway := roles(t, p.east)
	client, path := dial(t, gateway), p.east.Store.Chroot()+tenantPath("deposed")
	commit(t, client, zktest.Create(path, tenantWith("first")))

	lab.Must(t, leader.Freeze())
	reads(t, client, path, tenantWith("first"))
	// The standby forwards this, so the old leader wakes to a write of its own term.
	insist(t, client, zktest.Set(path, tenantWith("stale")))
	commit(t, client, zktest.Set(path, tenantWith("last")))
	records := expect.Quiet(t, p.east, p.west)["east"]
	before := footprint(t, p.east, "deposed")

	lab.Must(t, leader.Thaw())
	standsBy(t, leader, records)
	if after := footprint(t, p.east, "deposed"); !reflect.DeepEqual(before, after) {
		t.Errorf("the deposed leader changed\n%v\nto\n%v", before, after)
	}
	shows(t, p.east, "deposed", "last")
	shows(t, p.west, "deposed", "last")
}

// footprint is the log's last message and the last write of a tenant, as the broker and ZooKeeper give them.
func footprint(t *testing.T, c *lab.Cluster, tenant string) []any {
	var last map[string]any
	lab.Must(t, c.Admin.Call(t.Context(), get, logPath(c)+"/lastMessageId", nil, &last))
	stat, err := c.Store.Stat(tenantPath(tenant))
	lab.Must(t, err)
	return []any{last, *stat}
}

func logPath(c *lab.Cluster) string { return "/admin/v2/persistent/geosync/wal/" + c.Name }

// BenchmarkRecovery reports the mean and the worst time to get over each fault.
// The goals are 1 s after a clean stop, the session timeout plus 2 s after a
// crash or a freeze, and 10 s to notice a silent link.
func BenchmarkRecovery(b *testing.B) {
	p := startPair(b)
	measure := func(name string, once func(testing.TB) time.Duration) {
		b.Run(name, func(b *testing.B) {
			var sum, worst time.Duration
			for b.Loop() {
				took := once(b)
				sum, worst = sum+took, max(worst, took)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(sum.Seconds()/float64(b.N), "mean-s")
			b.ReportMetric(worst.Seconds(), "worst-s")
		})
	}
	measure("stop", func(t testing.TB) time.Duration { return p.takeOver(t, (*lab.Sidecar).Stop) })
	measure("crash", func(t testing.TB) time.Duration { return p.takeOver(t, crash) })
	measure("freeze", func(t testing.TB) time.Duration { return p.takeOver(t, (*lab.Sidecar).Freeze) })
	measure("silent-link", func(t testing.TB) time.Duration {
		took := p.silence(t)
		lab.Must(t, p.Heal("east", "west"))
		return took
	})
}
