//go:build integration

package adapters

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/synchronizer/contract"
	"geosync/wal"
	"geosync/wal/topic"
)

const logPath = "persistent/geosync/wal/east"

func eastAdmin() *admin.Client { return admin.New(east.AdminURL(), "east", nil) }

// withoutLog starts a test that has no log, and leaves none.
func withoutLog(t *testing.T) {
	lab.Must(t, bootEast())
	t.Cleanup(func() { discard(t, logPath+"?force=true") })
	t.Cleanup(func() { awaitNoGoroutine(t, "pulsar-client-go", "wal/topic") })
}

// discard deletes something that may be missing.
func discard(t *testing.T, path string) {
	t.Helper()
	status, reply, err := east.Admin.Do(within(t, patience), http.MethodDelete, "/admin/v2/"+path, nil)
	if err != nil || status != http.StatusNoContent && status != http.StatusNotFound {
		t.Fatalf("delete %s: %d %s %v", path, status, reply, err)
	}
}

func openLog(t *testing.T) wal.Log { return openAt(t, east.ServiceURL(), "") }

func openRouted(t *testing.T) wal.Log {
	t.Cleanup(func() { lab.Must(t, route.Brokers[0].Heal()) })
	return openAt(t, route.ServiceURL(), route.ListenerName)
}

func openAt(t *testing.T, url, listener string) wal.Log {
	l, err := topic.Open(topic.Options{Cluster: "east", URL: url, ListenerName: listener, Admin: eastAdmin()})
	lab.Must(t, err)
	t.Cleanup(l.Close)
	return l
}

func acquire(t *testing.T, l wal.Log, create bool) wal.Writer {
	t.Helper()
	w, err := l.Acquire(within(t, patience), create)
	lab.Must(t, err)
	return w
}

func stockClient(t *testing.T) pulsar.Client {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: east.ServiceURL(), Logger: log.DefaultNopLogger()})
	lab.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func compact(t *testing.T) {
	t.Helper()
	lab.Must(t, eastAdmin().Compact(within(t, patience)))
	lab.Eventually(t, patience, "compaction ends", func() error {
		status, err := eastAdmin().CompactionStatus(t.Context())
		if err == nil && status.Status != "SUCCESS" {
			err = fmt.Errorf("%+v", status)
		}
		return err
	})
}

// numbered returns messages with the keys 0 to count-1.
func numbered(count int, value string) (all []wal.Message) {
	for i := range count {
		all = append(all, wal.Message{Key: fmt.Sprint(i), Payload: []byte(value)})
	}
	return all
}

// toHead reads a log from a position that is not beyond its head.
func toHead(t *testing.T, l wal.Log, from wal.Position) (all []wal.Message) {
	t.Helper()
	ctx := within(t, patience)
	r, err := l.Read(ctx, from)
	lab.Must(t, err)
	defer r.Close()
	head, err := r.Head(ctx)
	lab.Must(t, err)
	for last := (wal.Position{}); last != head; last = all[len(all)-1].Position {
		m, err := r.Next(ctx)
		if err != nil {
			t.Fatalf("at %v, with the head at %v: %v", last, head, err)
		}
		all = append(all, m)
	}
	return all
}

func payloads(messages []wal.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, string(m.Payload))
	}
	return strings.Join(slices.Compact(all), " ")
}

func logContract(t *testing.T) {
	contract.Log(t, func(t *testing.T) contract.LogFixture {
		withoutLog(t)
		return contract.LogFixture{
			Open:    func() wal.Log { return openLog(t) },
			Compact: func() { compact(t) },
			Delete:  func() { discard(t, logPath+"?force=true") },
		}
	})
}

func logIsMissingWithItsNamespaceAndTenant(t *testing.T) {
	withoutLog(t)
	l := openLog(t)
	acquire(t, l, true).Close()
	for _, path := range []string{"namespaces/geosync/wal?force=true", "tenants/geosync"} {
		discard(t, path)
		_, readErr := l.Read(within(t, patience), wal.Position{})
		_, err := l.Acquire(within(t, patience), false)
		if !errors.Is(err, wal.ErrNoLog) || !errors.Is(readErr, wal.ErrNoLog) {
			t.Errorf("without %s: %v; %v", path, err, readErr)
		}
	}
}

func logRefusesAnUnfitTopic(t *testing.T) {
	withoutLog(t)
	l := openLog(t)
	refused := func(why string) {
		t.Helper()
		if _, err := l.Acquire(within(t, patience), true); err == nil || errors.Is(err, wal.ErrNoLog) || !strings.Contains(err.Error(), "the topic is "+why) {
			t.Errorf("a %s topic gave %v", why, err)
		}
	}
	acquire(t, l, true).Close()
	rest(t, http.MethodPost, logPath+"/terminate", nil, nil)
	refused("terminated")
	discard(t, logPath+"?force=true")
	rest(t, http.MethodPut, logPath+"/partitions", 1, nil)
	refused("partitioned")
	discard(t, logPath+"/partitions?force=true")
}

func logPoliciesOverrideTheBrokersDefaults(t *testing.T) {
	withoutLog(t)
	for _, existing := range []bool{false, true} {
		discard(t, "namespaces/geosync/wal?force=true")
		if existing {
			rest(t, http.MethodPut, "namespaces/geosync/wal", `{"message_ttl_in_seconds":5,"compaction_threshold":0}`, nil)
		}
		acquire(t, openLog(t), true).Close()
		for policy, want := range map[string][]string{
			"namespaces/geosync/wal/replication":                {"[east]"},
			"namespaces/geosync/wal/autoTopicCreation":          {"allowAutoTopicCreation:false"},
			"namespaces/geosync/wal/subscriptionExpirationTime": {"[0]"},
			logPath + "/inactiveTopicPolicies?applied=true":     {"deleteWhileInactive:false"},
			logPath + "/messageTTL?applied=true":                {"[0]"},
			logPath + "/compactionThreshold?applied=true":       {"[1.6777216e+07]"},
			logPath + "/subscriptions":                          {"[__compaction]"},
			logPath + "/backlogQuotaMap?applied=true": {
				"destination_storage:map[limit:-1 limitSize:-1 limitTime:-1 policy:producer_request_hold]",
				"message_age:map[limit:-1 limitSize:-1 limitTime:-1 policy:producer_request_hold]",
			},
		} {
			var value any
			rest(t, http.MethodGet, policy, nil, &value)
			for _, part := range want {
				if got := fmt.Sprint([]any{value}); !strings.Contains(got, part) {
					t.Errorf("existing=%t: %s is %s, want %s in it", existing, policy, got, part)
				}
			}
		}
	}
}

func logIsWholeAfterItsLedgersAreTrimmed(t *testing.T) {
	withoutLog(t)
	l := openLog(t)
	w := acquire(t, l, true)
	rest(t, http.MethodPost, "namespaces/geosync/wal/retention", policy.Retention{}, nil)           // as once history has run out
	for batch := range slices.Chunk(slices.Concat(numbered(450, "old"), numbered(300, "new")), 3) { // enough entries to fill a ledger
		lab.Must(t, w.Append(within(t, patience), batch))
	}
	w.Close()
	all := toHead(t, l, wal.Position{})
	lab.Must(t, eastAdmin().UnloadLog(within(t, patience)))
	if got := toHead(t, l, wal.Position{}); len(got) != 750 {
		t.Fatalf("before compaction the log holds %d messages", len(got))
	}
	compact(t)
	lab.Eventually(t, patience, "the ledgers are trimmed", func() error {
		var stats struct{ Ledgers []struct{ LedgerID int64 } }
		rest(t, http.MethodGet, logPath+"/internalStats", nil, &stats)
		if stats.Ledgers[0].LedgerID <= all[400].Position.Ledger {
			return fmt.Errorf("%+v", stats)
		}
		return nil
	})
	for range 2 {
		for from, want := range map[int]int{0: 450, 200: 450, 300: 450, 400: 350, 749: 1} {
			if got := toHead(t, l, all[from].Position); len(got) != want || got[0].Position != all[750-want].Position {
				t.Fatalf("from message %d: %d messages from %v, want %d", from, len(got), got[0].Position, want)
			}
		}
		lab.Must(t, eastAdmin().UnloadLog(within(t, patience)))
	}
}

func readerCopesWithBatches(t *testing.T) {
	withoutLog(t)
	l := openLog(t)
	acquire(t, l, true).Close()
	producer, err := stockClient(t).CreateProducer(pulsar.ProducerOptions{
		Topic: admin.LogTopic("east"), BatchingMaxPublishDelay: patience,
		SendTimeout: -1, // its timer would outlive the client by 30 s
	})
	lab.Must(t, err)
	for _, batch := range [][]string{{"a1", "b1", "c1"}, {"d1", "b2", "d2"}} {
		for _, text := range batch {
			producer.SendAsync(context.Background(), &pulsar.ProducerMessage{Key: text[:1], Payload: []byte(text)}, nil)
		}
		lab.Must(t, producer.FlushWithCtx(within(t, patience)))
	}
	all := toHead(t, l, wal.Position{})
	if all[2].Position.Slot != 3 {
		t.Fatalf("the messages are not batched: %+v", all)
	}
	before := payloads(toHead(t, l, all[1].Position))
	compact(t)
	if after := payloads(toHead(t, l, all[1].Position)); before != "b1 c1 d1 b2 d2" || after != "c1 b2 d2" {
		t.Fatalf("from inside a batch: %s, and once compacted: %s", before, after)
	}
}
