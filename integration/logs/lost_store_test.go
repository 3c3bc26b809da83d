//go:build integration && slow

package logs_test

import (
	"os"
	"path/filepath"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

func (s site) dataDir() string { return filepath.Join(s.lab.Dir(), "east-zookeeper-0", "data") }

// copyStore returns a copy of the files of east's configuration ensemble, taken while it rests.
func (s site) copyStore(t *testing.T) string {
	copied := filepath.Join(t.TempDir(), "data")
	lab.Must(t, s.east.ZooKeeper.Freeze())
	lab.Must(t, os.CopyFS(copied, os.DirFS(s.dataDir())))
	lab.Must(t, s.east.ZooKeeper.Thaw())
	return copied
}

func (s site) restoreStore(t *testing.T, copied string) {
	lab.Must(t, s.east.ZooKeeper.Wipe())
	lab.Must(t, os.CopyFS(s.dataDir(), os.DirFS(copied)))
	lab.Must(t, s.east.ZooKeeper.Start())
	lab.Must(t, s.east.ZooKeeper.WaitReady(t.Context()))
}

func (s site) restartBroker(t *testing.T) func() {
	return func() {
		s.east.Brokers[0].Kill()
		lab.Must(t, s.east.Start(t.Context()))
	}
}

// moveOn changes what a copy of the store holds, and returns a check that east
// has all of it again, and that west's znodes were never written meanwhile.
func (s site) moveOn(t *testing.T, round string) (copied string, check func()) {
	s.create(t, "old-"+round)
	copied = s.copyStore(t)
	expect.Call(t, s.east, put, expect.LogPath(s.east)+"/unload", nil) // so that the copy lists no ledger with what follows
	s.create(t, "new-"+round)
	s.setTTL(t, s.east, orders, "10"+round)
	expect.Call(t, s.east, del, "namespaces/acme/old-"+round, nil)
	expect.Gone(t, s.west, "namespaces/acme/old-"+round)
	expect.Quiet(t, s.Clusters...)
	written := func() (zxids [3]int64) {
		for i, path := range []string{"acme", "acme/orders", "acme/new-" + round} {
			stat, err := s.west.Store.Stat("/admin/policies/" + path)
			lab.Must(t, err)
			zxids[i] = max(stat.Mzxid, stat.Pzxid)
		}
		return zxids
	}
	before := written()
	return copied, func() {
		expect.Answers(t, s.east, orders+"/messageTTL", "10"+round)
		expect.Answers(t, s.east, "namespaces/acme/new-"+round, "east")
		expect.Gone(t, s.east, "namespaces/acme/old-"+round)
		expect.Quiet(t, s.Clusters...)
		if after := written(); after != before {
			t.Errorf("west's znodes were written: zxids %v, and before %v", after, before)
		}
		expect.Holds(t, s.east, 0)
		expect.Holds(t, s.west, 0)
		s.setTTL(t, s.east, orders, "20"+round) // the peer skips no new record
	}
}

func TestALostStoreOfItsOwn(t *testing.T) {
	s := start(t, lab.ClusterOptions{SeparateLocalStore: true}, "east -> west") // so only east's log can refill it
	t.Run("restored", func(t *testing.T) {
		copied, check := s.moveOn(t, "1")
		s.restoreStore(t, copied)
		s.follow(t, "The store was restored from a backup", expect.Steps{"systemctl": s.restartBroker(t)})
		check()
	})
	t.Run("wiped", func(t *testing.T) {
		_, check := s.moveOn(t, "2")
		lab.Must(t, s.east.ZooKeeper.Wipe())
		s.follow(t, "The store was wiped", expect.Steps{
			"bin/pulsar initialize": func() { lab.Must(t, s.east.Init(t.Context())) },
			"systemctl":             s.restartBroker(t),
			"bin/pulsar-admin":      func() { s.registerWest(t) },
		})
		check()
	})
	t.Run("a lost ledger is noticed on the other ensemble", func(t *testing.T) {
		expect.DeleteLedger(t, s.east, expect.OpenLedger)
		s.awaitLoss(t)
	})
}

func (s site) registerWest(t *testing.T) {
	expect.Call(t, s.east, put, "clusters/west", map[string]string{"serviceUrl": s.west.AdminURL(), "brokerServiceUrl": s.west.ServiceURL()})
}

func TestALostEnsembleThatHoldsBothStores(t *testing.T) {
	s := start(t, lab.ClusterOptions{}, "east -> west")
	t.Run("restored", func(t *testing.T) {
		copied, check := s.moveOn(t, "1")
		for _, sidecar := range s.east.Sidecars {
			sidecar.Kill() // so that only the peer has what came since
		}
		s.east.Brokers[0].Kill()
		s.restoreStore(t, copied)
		expect.Says(t, s.follow(t, "An ensemble that holds both stores was restored", expect.Steps{"systemctl": func() {
			s.restartBroker(t)()
			lab.Must(t, s.WaitReady(t.Context()))
		}}), "+ create acme/new-1", "- delete acme/old-1")
		check()
	})
	t.Run("rebuilt from nothing", func(t *testing.T) {
		expect.Call(t, s.east, put, "persistent/acme/orders/invoices/partitions", 2)
		_, check := s.moveOn(t, "2")
		s.east.Sidecars[0].Kill()
		s.east.Brokers[0].Kill()
		lab.Must(t, s.east.ZooKeeper.Wipe())
		lab.Must(t, os.RemoveAll(filepath.Join(s.lab.Dir(), s.east.Brokers[0].Name)))
		lab.Must(t, s.Start(t.Context()))
		s.registerWest(t)
		expect.Gone(t, s.east, "tenants/acme")
		expect.Says(t, s.follow(t, "A cluster is rebuilt from nothing under its old name", nil), "+ create acme/orders")
		check()
		expect.Answers(t, s.east, "persistent/acme/orders/invoices-partition-1/internal-info", "ledgers")
	})
}
