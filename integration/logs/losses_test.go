//go:build integration && slow

package logs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// Each loss starts from a new log that has a compacted, a closed and an open ledger.
func TestLosses(t *testing.T) {
	f, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east"}}, Flavour: lab.Raced})
	lab.Must(t, err)
	p := federation{Federation: f, east: f.Cluster("east")}
	east, log := p.east, expect.LogPath(p.east)

	t.Run("unsafe topic policies", p.unsafeOverrides)
	if !strings.HasPrefix(east.Release, "3.0.") { // which has no such marks
		t.Run("marks of migration", p.migrationMarks)
	}
	t.Run("a partitioned name", p.partitioned)

	ledger := func(which expect.Ledger) func(*testing.T) string {
		return func(t *testing.T) string {
			return fmt.Sprintf("ledger %d has been deleted", expect.DeleteLedger(t, east, which))
		}
	}
	call := func(method, path, reason string) func(*testing.T) string {
		return func(t *testing.T) string {
			expect.Call(t, east, method, log+path, nil)
			return reason
		}
	}
	for i, loss := range []struct {
		name string
		harm func(*testing.T) string
	}{
		{"truncated", call(del, "/truncate", "truncated")},
		{"its backlog is cleared", call(post, "/subscription/__compaction/skip_all", "truncated")},
		{"terminated", call(post, "/terminate", "terminated")},
		{"deleted", call(del, "?force=true", "the log is lost")},
		{"made again", func(t *testing.T) string {
			expect.Call(t, east, del, log+"?force=true", nil)
			expect.Call(t, east, put, log, nil)
			return "the log is lost"
		}},
		{"a closed ledger is deleted", ledger(expect.ClosedLedger)},
		{"the compacted ledger is deleted", ledger(expect.CompactedLedger)},
		{"a stranger's message", p.stranger},
	} {
		t.Run(loss.name, func(t *testing.T) {
			p.newLog(t, i)
			p.loses(t, east, func() string { return loss.harm(t) })
			p.doctor(t, 1, "fix: geosync log rebuild --cluster east")
		})
	}
	t.Run("a broker bypasses the gateway", func(t *testing.T) {
		east.UseGateway(false)
		lab.Must(t, east.Brokers[0].Stop())
		p.doctor(t, 1, "its brokers do not answer")
		lab.Must(t, east.Start(t.Context()))
		p.doctor(t, 1, "bypasses the gateway", "configurationMetadataStoreUrl to "+east.GatewayURL(), "set `drift: {deletes: trust}`")
	})
}

// newLog forgets the log, so that the sidecar makes another.
func (p federation) newLog(t *testing.T, round int) {
	log := expect.LogPath(p.east)
	if code, reply, err := p.east.Admin.Do(t.Context(), del, "/admin/v2/"+log+"?force=true", nil); err != nil || code != 204 && code != 404 {
		t.Fatalf("deleting the log gave %d %s, %v", code, reply, err)
	}
	lab.Must(t, p.east.Sidecars[0].Stop())
	lab.Must(t, p.east.Store.Delete("/geosync/east"))
	lab.Must(t, p.east.StartSidecars())
	lab.Must(t, p.WaitReady(t.Context()))
	write := func(name string) {
		expect.Call(t, p.east, put, fmt.Sprintf("tenants/%s-%d", name, round), `{"allowedClusters":["east"]}`)
	}
	write("compacted")
	p.compact(t, p.east)
	write("closed")
	expect.Call(t, p.east, put, log+"/unload", nil)
	write("open")
}

func (p federation) stranger(t *testing.T) string {
	p.withoutLeader(t, &pulsar.ProducerMessage{Key: "hello", Payload: []byte("world")})
	p.run(t, 1, []string{"bypass", "off", "--cluster", "east", "--timeout", "5s"}, "the bypass is off")
	expect.Soon(t, "the dump shows it", func() error {
		_, err := p.try(t, 0, []string{"log", "dump", "--cluster", "east"}, "unreadable  it was not written by geosync")
		return err
	})
	return "not written by geosync"
}

func (p federation) unsafeOverrides(t *testing.T) {
	log := expect.LogPath(p.east)
	for i, query := range []string{"", "?isGlobal=true"} {
		p.repairs(t, log, float64(i+1),
			change{"compaction threshold", post, "compactionThreshold" + query, 0},
			change{"inactive topic policy", post, "inactiveTopicPolicies" + query, deleteInactive},
			change{"backlog quota", post, "backlogQuota" + query, evictingQuota},
			change{"message TTL", post, fmt.Sprintf("messageTTL?messageTTL=3600&isGlobal=%t", query != ""), nil},
		)
	}
	expect.Answers(t, p.east, log+"/compactionThreshold?applied=true", "16777216")
	expect.Answers(t, p.east, log+"/inactiveTopicPolicies?applied=true", `"deleteWhileInactive":false`)
}

// reported waits until status, the metric and doctor all show a fault, and then until mend has cleared it.
func (p federation) reported(t *testing.T, text string, mend func()) {
	t.Helper()
	p.doctor(t, 1, text)
	awaitMetric(t, p.east, "geosync_log_findings", 1)
	p.run(t, 0, []string{"status"}, text)
	mend()
	p.doctor(t, 0, "No findings.")
}

// The lab's brokers never act on these marks; the terminated log that follows is a loss of its own.
func (p federation) migrationMarks(t *testing.T) {
	const green = `{"serviceUrl":"http://127.0.0.1:1","brokerServiceUrl":"pulsar://127.0.0.1:1"}`
	expect.Call(t, p.east, post, logNamespace+"/migration", true)
	expect.Call(t, p.east, post, "clusters/east/migrate?migrated=true", green)
	p.doctor(t, 1, "the whole cluster is marked as migrated")
	p.reported(t, "the log's namespace is marked as migrated", func() {
		expect.Call(t, p.east, post, logNamespace+"/migration", false)
		expect.Call(t, p.east, post, "clusters/east/migrate?migrated=false", green)
	})
	expect.Status(t, p.east, "no warnings", func(s status.Sidecar) bool { return len(s.Warnings) == 0 })
}

func (p federation) partitioned(t *testing.T) {
	const znode = "/admin/partitioned-topics/geosync/wal/persistent/east"
	lab.Must(t, p.east.Store.Put(znode, []byte(`{"partitions":2}`)))
	p.reported(t, "is a partitioned topic", func() { lab.Must(t, p.east.Store.Delete(znode)) })
}
