//go:build integration && oxia

package oxia_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// West keeps both stores on three servers, and has two sidecars behind one address.
func TestThreeServersAndAStandby(t *testing.T) {
	p := newPair(t, lab.ClusterOptions{OxiaServers: 3, Sidecars: 2})
	p.start(t)
	t.Run("the commands", p.commands)
	t.Run("a rolling restart fails no admin call", p.rollingRestart)
	t.Run("each sidecar crashes", func(t *testing.T) {
		p.eachSidecar(t, "crash", func(s *lab.Sidecar) error { s.Kill(); return nil }, (*lab.Sidecar).Start)
	})
	t.Run("each sidecar freezes", func(t *testing.T) { p.eachSidecar(t, "freeze", (*lab.Sidecar).Freeze, (*lab.Sidecar).Thaw) })
	t.Run("shard leaders are killed", p.killLeaders)
	t.Run("shards are split", p.splitShards)
	t.Run("the bypass", p.bypass)
	t.Run("a lost ledger is noticed, and its refusal names it", p.lostLedger)
}

func (p pair) commands(t *testing.T) {
	p.comes(t, 0, "status", "east:west")
	p.comes(t, 0, "doctor", "roll-out of west: done")
	p.comes(t, 0, "plan")
	p.comes(t, 0, "check", "oxia://ONE_NAME_FOR_ALL_GATEWAYS:PORT/default")
	p.comes(t, 0, "pause east:west")
	expect.Call(t, p.east, put, "tenants/paused", everywhere)
	p.comes(t, 1, "verify", "paused")
	p.comes(t, 0, "resume east:west")
	p.comes(t, 0, "sync --cluster west")
	lab.Must(t, p.west.Admin.Call(t.Context(), get, "/admin/v2/tenants/paused", nil, nil))
	p.comes(t, 0, "verify", "No differences.")
}

func (p pair) rollingRestart(t *testing.T) {
	f := p.startTraffic(t, "roll")
	for range 2 {
		for _, sidecar := range p.west.Sidecars {
			lab.Must(t, sidecar.Stop())
			f.goesOn(t)
			lab.Must(t, sidecar.Start())
			lab.Must(t, sidecar.WaitReady(t.Context()))
		}
	}
	lab.Must(t, errors.Join(f.end(t)...))
}

// eachSidecar hits both the leader and the one that the broker uses, whichever they are.
func (p pair) eachSidecar(t *testing.T, name string, harm, heal func(*lab.Sidecar) error) {
	f := p.startTraffic(t, name)
	for _, sidecar := range p.west.Sidecars {
		lab.Must(t, harm(sidecar))
		f.goesOn(t)
		lab.Must(t, heal(sidecar))
		lab.Must(t, sidecar.WaitReady(t.Context()))
	}
	f.end(t)
}

func (p pair) killLeaders(t *testing.T) {
	f := p.startTraffic(t, "kill")
	for _, key := range []string{"/geosync/west/election", "/geosync/west/checkpoint", "/geosync/west/fence"} {
		_, leader, err := p.west.Oxia.LeaderOf(key)
		lab.Must(t, err)
		leader.Kill()
		expect.Soon(t, "the shard has another leader", func() error {
			_, next, err := p.west.Oxia.LeaderOf(key)
			if next == leader {
				return errors.New("it is still " + leader.Name)
			}
			return err
		})
		f.goesOn(t)
		lab.Must(t, p.west.Oxia.Start(t.Context()))
		f.goesOn(t)
	}
	f.end(t)
}

func (p pair) splitShards(t *testing.T) {
	f := p.startTraffic(t, "split")
	for _, key := range []string{"/geosync/west/election", "/geosync/west/checkpoint"} {
		shard, _, err := p.west.Oxia.LeaderOf(key)
		lab.Must(t, err)
		expect.Soon(t, "a split begins", func() error { return p.west.Oxia.Split(t.Context(), shard) })
		expect.Soon(t, "the shard is split", func() error {
			next, _, err := p.west.Oxia.LeaderOf(key)
			if next == shard {
				return fmt.Errorf("it is still %d", shard)
			}
			return err
		})
		f.goesOn(t)
	}
	f.end(t)
	p.comes(t, 0, "verify", "No differences.")
}

func (p pair) bypass(t *testing.T) {
	expect.Call(t, p.west, put, "tenants/doomed", everywhere)
	expect.Answers(t, p.east, "tenants", "doomed")
	p.comes(t, 0, "bypass on --cluster west --yes")
	expect.Call(t, p.west, put, "tenants/bypassed", everywhere)
	expect.Call(t, p.west, del, "tenants/doomed", nil)
	expect.Gone(t, p.east, "tenants/bypassed")
	p.comes(t, 0, "bypass off --cluster west")
	expect.Answers(t, p.east, "tenants", "bypassed")
	expect.Gone(t, p.east, "tenants/doomed")
}

func (p pair) lostLedger(t *testing.T) {
	expect.Status(t, p.west, "it is ready", func(s status.Sidecar) bool { return s.Ready })
	lost := fmt.Sprintf("ledger %d has been deleted", expect.DeleteLedger(t, p.west, expect.OpenLedger))
	p.comes(t, 1, "status", lost)
	code, reply, err := p.west.Admin.Do(t.Context(), put, "/admin/v2/tenants/refused", everywhere)
	if err != nil || code != http.StatusInternalServerError || !strings.Contains(string(reply), lost) {
		t.Errorf("a write with no log: %d %s, %v; want 500 with %q", code, reply, err, lost)
	}
	p.comes(t, 0, "log rebuild --cluster west --yes")
	expect.Soon(t, "the same write", func() error { return p.west.Admin.Call(t.Context(), put, "/admin/v2/tenants/refused", everywhere, nil) })
	expect.Answers(t, p.east, "tenants", "refused")
}
