//go:build integration

package logs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// noticeWithin is the promise on a lost log.
const noticeWithin = 10 * time.Second

func (p federation) missingRecord(t *testing.T) {
	p.doctor(t, 0, "No findings.")
	lab.Must(t, p.east.Store.Put("/admin/policies/early", []byte(`{"allowedClusters":["east","west"]}`)))
	p.doctor(t, 1, "east: it has no record of cluster west, which early names", "pulsar-admin clusters create west")
	lab.Must(t, p.RegisterClusters(t.Context()))
	p.doctor(t, 0, "No findings.")
}

// change is an admin call, after the path of a namespace or a topic.
type change struct {
	setting, method, path string
	body                  any
}

const (
	deleteInactive = `{"deleteWhileInactive":true,"inactiveTopicDeleteMode":"delete_when_subscriptions_caught_up","maxInactiveDurationSeconds":3600}`
	evictingQuota  = `{"limitSize":536870912,"limitTime":-1,"policy":"consumer_backlog_eviction"}`
)

// repairs makes the changes, and waits until each has been repaired this many times.
func (p federation) repairs(t *testing.T, target string, times float64, changes ...change) {
	t.Helper()
	series := func(c change) string { return fmt.Sprintf("geosync_log_repairs_total{setting=%q}", c.setting) }
	for _, c := range changes {
		expect.Call(t, p.east, c.method, target+"/"+c.path, c.body)
		// Pulsar 3.0 loses a topic's policy if the next is set before it shows.
		expect.Soon(t, "doctor reports it, unless it is repaired already", func() error {
			_, err := p.try(t, 1, []string{"doctor"}, "the log's "+c.setting+" is ")
			if metric(t, p.east, series(c)) >= times {
				return nil
			}
			return err
		})
	}
	for _, c := range changes {
		awaitMetric(t, p.east, series(c), times)
	}
	p.doctor(t, 0, "No findings.")
}

func (p federation) unsafePolicies(t *testing.T) {
	expect.Call(t, p.east, post, "tenants/geosync", `{"allowedClusters":["east","west"]}`)
	p.repairs(t, logNamespace, 1,
		change{"compaction threshold", put, "compactionThreshold", 0},
		change{"message TTL", post, "messageTTL", 3600},
		change{"subscription expiry", post, "subscriptionExpirationTime", 60},
		change{"backlog quota", post, "backlogQuota", evictingQuota},
		change{"topic auto-creation", del, "autoTopicCreation", nil},
		change{"geo-replication", post, "replication", `["east","west"]`},
		// Last, since a broker repairs it by writing back a copy of all policies, which would undo the next change.
		change{"inactive topic policy", post, "inactiveTopicPolicies", deleteInactive},
	)
	for _, want := range []string{
		`"compaction_threshold":16777216`, `"deleteWhileInactive":false`, `"message_ttl_in_seconds":0`, `"subscription_expiration_time_minutes":0`,
		`"destination_storage":{"limit":-1`, `"allowAutoTopicCreation":false`, `"replication_clusters":["east"]`,
	} {
		expect.Answers(t, p.east, logNamespace, want)
	}
	p.compact(t, p.east)
}

// loses does harm to a log, and requires that its cluster stops taking writes
// in time, with the reason that harm returns.
func (p federation) loses(t *testing.T, c *lab.Cluster, harm func() string) {
	t.Helper()
	expect.Status(t, c, "a leader", func(s status.Sidecar) bool { return s.Ready })
	reason := harm()
	began := time.Now()
	lab.Eventually(t, noticeWithin, "the sidecar says why the log is lost", func() error {
		err := c.Sidecars[0].Ready(t.Context())
		if err == nil || !strings.Contains(err.Error(), reason) {
			return fmt.Errorf("want %q, got %v", reason, fmt.Sprint(err))
		}
		return nil
	})
	t.Logf("noticed after %s", time.Since(began).Round(100*time.Millisecond))
	if code, _, err := c.Admin.Do(t.Context(), put, "/admin/v2/tenants/too-late", `{"allowedClusters":["`+c.Name+`"]}`); err != nil || code != 500 {
		t.Errorf("a write gave %d, %v", code, err)
	}
}
