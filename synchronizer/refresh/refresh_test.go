package refresh

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

const (
	orders = "/admin/policies/acme/orders"
	tenant = "/admin/policies/acme"
	group  = "/admin/resourcegroups/gold"
)

// site is a log, a store, and the one broker b1.
type site struct {
	*Refresher
	t     *testing.T
	store memory.SharedStore
	stop  func()

	mu                   sync.Mutex
	records              []wal.Record
	cached               *string // the beacon, once the broker has no watch
	cutOff, direct, gone bool
	away                 bool     // it is not listed
	others               []string // are listed in its place, and have their watch
	unlisted             error
	calls                []string
	meanwhile            func() // follows the next probe's write
}

func newSite(t *testing.T) *site {
	s := &site{t: t, store: memory.NewSharedStore()}
	s.put(store.Create, admin.LogTenantKey, []byte("{}"))
	s.put(store.Create, tenant, []byte("{}"))
	s.lead()
	return s
}

func (s *site) put(verb store.Verb, path string, data []byte) {
	s.store.Do(func(m *memory.Store) {
		if err := m.Write(store.Op{Verb: verb, Path: path, Data: data, Version: store.AnyVersion}); err != nil {
			s.t.Error(err)
		}
	})
}

// lead starts a term of a sidecar that remembers nothing.
func (s *site) lead() {
	s.Refresher = &Refresher{Options: Options{Cluster: "east", Replica: s, Store: s.store.Open("east"), Brokers: s, Logger: slog.New(slog.DiscardHandler)}}
	ctx, cancel := context.WithCancel(s.t.Context())
	var leading sync.WaitGroup
	leading.Go(func() { s.Lead(ctx) })
	s.stop = func() {
		cancel()
		leading.Wait()
	}
	synctest.Wait()
}

func (s *site) do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *site) write(path, document string) uint64 {
	s.store.Do(func(m *memory.Store) {
		op := store.Op{Verb: store.Create, Path: path, Data: []byte(document), Version: store.AnyVersion}
		if m.Get(path).Exists {
			op.Verb = store.Set
		}
		if err := m.Write(op); err != nil {
			s.t.Error(err)
		}
	})
	return s.log(path, document)
}

// log adds a record that changes no znode.
func (s *site) log(path, document string) (seq uint64) {
	s.do(func() {
		seq = uint64(len(s.records) + 1)
		s.records = append(s.records, wal.Record{Header: wal.Header{Seq: seq}, Path: path, Entry: policy.Entry{Doc: []byte(document)}})
	})
	return seq
}

func (s *site) stored() (value string) {
	s.store.Do(func(m *memory.Store) { value = admin.BeaconIn(m.Get(admin.BeaconPath).Data) })
	return value
}

func (s *site) storeMark(mark string) {
	s.store.Do(func(m *memory.Store) {
		beacon := admin.BeaconIn(m.Get(admin.BeaconPath).Data)
		marked := fmt.Appendf(nil, `{"properties":{"beacon":%q,"geosync":%q}}`, beacon, mark)
		if err := m.Write(store.Op{Verb: store.Set, Path: admin.BeaconPath, Data: marked, Version: store.AnyVersion}); err != nil {
			s.t.Error(err)
		}
	})
}

func (s *site) loseWatch() { s.do(func() { s.cached = new(s.stored()) }) }

func (s *site) Status() status.Sidecar {
	return status.Sidecar{Role: status.Leader, Log: status.Log{ID: "log"}}
}

func (s *site) Applied() (applied uint64) {
	s.do(func() { applied = uint64(len(s.records)) })
	return applied
}

func (s *site) Record(path string) (latest wal.Record) {
	s.do(func() {
		for _, r := range s.records {
			if r.Path == path {
				latest = r
			}
		}
	})
	return latest
}

func (s *site) Since(after uint64) (paths []string, applied uint64) {
	s.do(func() {
		for _, r := range s.records[after:] {
			paths = append(paths, r.Path)
		}
		applied = uint64(len(s.records))
	})
	return paths, applied
}

func (s *site) ActiveBrokers(context.Context) (names []string, err error) {
	s.do(func() {
		err = s.unlisted
		names = []string{"b1"}
		if s.away {
			names = s.others
		}
	})
	return names, err
}

func (s *site) Beacon(_ context.Context, name string) (value string, err error) {
	s.do(func() {
		value = s.stored()
		if s.cached != nil && name == "b1" {
			value = *s.cached
		}
		if s.gone {
			err = errors.New("connection refused")
		}
	})
	return value, err
}

func (s *site) ReadStore(context.Context, string) (err error) {
	s.do(func() {
		if s.cutOff {
			err = errors.New("no answer")
		}
	})
	return err
}

func (s *site) MarkBeacon(_ context.Context, _, mark string) error {
	s.do(func() {
		if s.direct {
			s.storeMark(mark)
		}
		if s.meanwhile != nil {
			s.meanwhile()
			s.meanwhile = nil
		}
		if s.cached != nil {
			s.cached = new(s.stored())
		}
	})
	return nil
}

func (s *site) Refresh(_ context.Context, _ string, key policy.Key, _ []byte, mark string) error {
	if key.Kind == policy.ResourceGroup {
		return admin.ErrNoRefresh
	}
	if key.Kind == policy.Tenant && mark == "" {
		return admin.ErrNoGateway
	}
	s.do(func() { s.calls = append(s.calls, "read "+strings.TrimPrefix(key.Path, "/admin/policies/")) })
	return nil
}

func (s *site) Bundles(_ context.Context, _, namespace string) ([]string, error) {
	return map[string][]string{"acme/orders": {"0x0_0xf"}, "acme/other": {"0x0_0xf"}}[namespace], nil
}

func (s *site) UnloadBundle(_ context.Context, _, namespace, _ string) error {
	s.do(func() { s.calls = append(s.calls, "unload "+namespace) })
	return nil
}

// after waits, and expects these calls since the last time.
func (s *site) after(d time.Duration, calls ...string) {
	s.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	s.do(func() {
		s.t.Helper()
		if !slices.Equal(s.calls, calls) {
			s.t.Errorf("the broker got %q, want %q", s.calls, calls)
		}
		s.calls = nil
	})
}

// says expects a stale broker with this text, or none.
func (s *site) says(text string) status.Sidecar {
	s.t.Helper()
	report := s.Status()
	s.Describe(&report)
	if got := strings.Join(report.Stale, ""); !strings.Contains(got, text) || text == "" && got != "" {
		s.t.Errorf("stale: %q, want %q", got, text)
	}
	return report
}

func scenario(t *testing.T, play func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		play(s)
		s.stop()
	})
}

func TestABrokerWithItsWatchIsLeftAlone(t *testing.T) {
	scenario(t, func(s *site) {
		seq := s.write(orders, "1")
		if reason, _ := s.Lacking(seq, 0); reason != "" {
			t.Error(reason)
		}
		s.after(time.Hour)
		s.says("")
	})
}

func TestABrokerThatLostItsWatchInAnOutageGetsWhatItMissed(t *testing.T) {
	scenario(t, func(s *site) {
		s.write("/admin/policies/acme/other", "1")
		s.after(3 * beaconInterval)
		s.stop()
		s.loseWatch()
		s.write(orders, "1")
		s.write(tenant, "1")
		s.lead()
		s.says("being checked")
		s.after(3*patience, "read acme", "read acme/orders", "unload acme/orders")
		if report := s.says(""); !slices.Equal(report.Watchless, []string{"b1"}) || len(report.Warnings) != 1 {
			t.Errorf("%+v", report)
		}

		seq := s.write(orders, "2")
		if reason, final := s.Lacking(seq, 0); !strings.Contains(reason, "broker b1") || final {
			t.Errorf("before the refresh: %q, %t", reason, final)
		}
		s.after(catchUpInterval, "read acme/orders", "unload acme/orders")
		if reason, _ := s.Lacking(seq, 0); reason != "" {
			t.Error(reason)
		}
		s.log(orders, "2")
		s.after(time.Minute)
		s.write(orders, "granted through this broker")
		s.write(orders, "2")
		s.after(time.Minute, "read acme/orders", "unload acme/orders")
	})
}

func TestARevocationDoesNotWaitBehindManyTopics(t *testing.T) {
	var changes []change
	for seq := range uint64(topicsPerPass + 10) {
		changes = append(changes, change{key: policy.Key{Kind: policy.PartitionedTopic}, seq: seq + 1})
	}
	revocation := change{key: policy.Key{Kind: policy.Namespace}, seq: topicsPerPass + 11}
	pass, upTo := onePass(append(changes, revocation), revocation.seq)
	if len(pass) != topicsPerPass+1 || pass[topicsPerPass].seq != revocation.seq || upTo != topicsPerPass {
		t.Errorf("got %d changes, up to %d", len(pass), upTo)
	}
}

func TestWhatCannotBeRefreshedIsNamedByEveryLeaderUntilARestart(t *testing.T) {
	scenario(t, func(s *site) {
		s.loseWatch()
		seq := s.write(group, "1")
		s.after(time.Minute)
		s.stop()
		s.lead()
		s.after(time.Minute)
		s.says("broker b1 may be stale: it has lost its watch, and cannot be made to read " + group)
		if _, final := s.Lacking(seq, 0); !final {
			t.Error("a sync would wait in vain")
		}
		s.do(func() { s.cached = nil })
		s.after(beaconInterval + 2*hurriedInterval)
		if report := s.says(""); len(report.Watchless) > 0 {
			t.Errorf("%+v", report)
		}
	})
}

func TestABrokerThatWouldStoreAMarkGetsNone(t *testing.T) {
	scenario(t, func(s *site) {
		s.do(func() { s.direct = true })
		s.loseWatch()
		s.write(tenant, "1")
		s.write(orders, "1")
		s.after(time.Minute, "read acme/orders", "unload acme/orders")
		s.says("not through a gateway")
		s.store.Do(func(m *memory.Store) {
			if marked, _ := store.FindRefreshMark(m.Get(admin.BeaconPath).Data, time.Now()); marked {
				t.Error("the mark stays in the store")
			}
		})
	})
}

func TestAMarkThatIsOverwrittenDoesNotPassForAGateway(t *testing.T) {
	scenario(t, func(s *site) {
		s.do(func() {
			s.direct = true
			s.meanwhile = func() { s.put(store.Set, admin.BeaconPath, admin.BeaconDocument("east", s.stored())) }
		})
		s.loseWatch()
		s.write(tenant, "1")
		s.after(time.Minute)
		s.says("not through a gateway")
	})
}

func TestTheMarkOfAnotherBrokerDoesNotPutOneOffItsGateway(t *testing.T) {
	scenario(t, func(s *site) {
		s.do(func() { s.meanwhile = func() { s.storeMark(store.RefreshMark(time.Now())) } })
		s.loseWatch()
		s.write(tenant, "1")
		s.write(orders, "1")
		s.after(time.Minute, "read acme", "read acme/orders", "unload acme/orders")
		s.says("")
	})
}

func TestABrokerThatIsOnlyCutOffIsNamedAndNotUnloaded(t *testing.T) {
	scenario(t, func(s *site) {
		s.loseWatch()
		s.do(func() { s.cutOff = true })
		s.write(orders, "1")
		s.after(2 * beaconInterval)
		s.says("broker b1 may be stale: it cannot read its store")
		s.do(func() { s.cutOff, s.cached = false, nil })
		s.after(2 * hurriedInterval)
		s.says("")
		s.do(func() { s.gone = true })
		s.after(2 * beaconInterval)
		s.says("")
	})
}

func TestChecksThatKeepFailingAreNoCleanBill(t *testing.T) {
	scenario(t, func(s *site) {
		s.do(func() { s.unlisted = errors.New("HTTP 401") })
		s.after(checkLife + hurriedInterval)
		s.says("cannot be checked: HTTP 401")
		if reason, _ := s.Lacking(0, 0); reason == "" {
			t.Error("a sync would succeed")
		}
	})
}

func TestASyncWaitsForABrokerThatOnlyAGatewayKnowsToHaveNoWatch(t *testing.T) {
	scenario(t, func(s *site) {
		if reason, _ := s.Lacking(0, 1); !strings.Contains(reason, "only 0 are refreshed") {
			t.Errorf("got %q", reason)
		}
	})
}

func TestABrokerThatWasAwayGetsWhatItMissedFromAnyLaterLeader(t *testing.T) {
	for _, others := range [][]string{nil, {"b2"}} {
		scenario(t, func(s *site) {
			s.do(func() { s.away, s.others = true, others })
			s.loseWatch()
			s.write(orders, "revoked")
			for range 2 {
				s.after(3 * beaconInterval)
				s.stop()
				s.lead()
			}
			s.after(3 * beaconInterval)
			s.do(func() { s.away = false })
			s.after(2*beaconInterval, "read acme/orders", "unload acme/orders")
		})
	}
}
