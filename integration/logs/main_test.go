//go:build integration

// Package logs_test proves compaction, catch-up, the guard and the runbooks for losses on real brokers.
package logs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	logNamespace = "namespaces/geosync/wal"
)

type federation struct {
	*lab.Federation
	east, west *lab.Cluster
}

// The steps share one pair, since clusters are slow to boot. It starts with no
// links and no cluster records, and the last step does lasting harm.
func TestLogs(t *testing.T) {
	l := lab.ForTest(t)
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Sidecars: 2}, {Name: "west"}}, Flavour: expect.Flavour})
	lab.Must(t, err)
	p := federation{f, f.Cluster("east"), f.Cluster("west")}

	t.Run("doctor names a missing cluster record", p.missingRecord)
	t.Run("a new peer catches up from the compacted log", p.catchUp)
	t.Run("history and dump", p.historyAndDump)
	t.Run("a peer is away across a delete and a compaction", p.awayAcrossDelete)
	t.Run("a compaction drops keys while a peer is away", p.faultyCompaction)
	t.Run("unsafe namespace policies", p.unsafePolicies)

	s := newSite(t, l, f)
	t.Run("revert", s.revert)
	t.Run("restore", s.restore)
	t.Run("a lost ledger", s.lostLedger)
	if expect.Slow {
		t.Run("a lost log with no memory", s.noMemory)
	}
	t.Run("slips and dry runs", s.slipsAndDryRuns) // it leaves a canary and a mark
	t.Run("the open ledger is deleted", func(t *testing.T) {
		p.loses(t, p.east, func() string {
			return fmt.Sprintf("ledger %d has been deleted", expect.DeleteLedger(t, p.east, expect.OpenLedger))
		})
		p.west.Sidecars[0].Kill()
		p.doctor(t, 1, "east: it has no leader: the log is lost", "fix: geosync log rebuild --cluster east", "west: sidecar 0", "does not answer")
	})
}

// run ends the test unless a command exits with this status and prints these texts.
func (p federation) run(t *testing.T, status int, args []string, texts ...string) string {
	t.Helper()
	output, err := p.try(t, status, args, texts...)
	lab.Must(t, err)
	return output
}

func (p federation) try(t *testing.T, status int, args []string, texts ...string) (string, error) {
	result, err := p.Run(t.Context(), args...)
	if err == nil && result.Status != status {
		err = fmt.Errorf("%v: want status %d, got %v", args, status, result)
	}
	for _, text := range texts {
		if err == nil && !strings.Contains(result.Stdout+result.Stderr, text) {
			err = fmt.Errorf("%v: want %q, got %v", args, text, result)
		}
	}
	return result.Stdout, err
}

// doctor waits until the command comes to this verdict.
func (p federation) doctor(t *testing.T, status int, texts ...string) {
	t.Helper()
	expect.Soon(t, "doctor's verdict", func() error {
		_, err := p.try(t, status, []string{"doctor"}, texts...)
		return err
	})
}

func (p federation) decode(t *testing.T, into any, args ...string) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(p.run(t, 0, append(args, "--output", "json"))), into))
}

func (p federation) compact(t *testing.T, c *lab.Cluster) {
	t.Helper()
	p.run(t, 0, []string{"log", "compact", "--cluster", c.Name}, "its checksum is right")
}

// metric returns a series of a cluster's leader, or 0 if there is none.
func metric(t *testing.T, c *lab.Cluster, series string) float64 {
	t.Helper()
	leader, _, err := expect.Leader(t.Context(), c)
	lab.Must(t, err)
	_, page, err := leader.API.Do(t.Context(), get, "/metrics", nil)
	lab.Must(t, err)
	for line := range strings.Lines(string(page)) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			lab.Must(t, err)
			return value
		}
	}
	return 0
}

func awaitMetric(t *testing.T, c *lab.Cluster, series string, atLeast float64) {
	t.Helper()
	expect.Soon(t, series, func() error {
		if got := metric(t, c, series); got < atLeast {
			return fmt.Errorf("it is %v, want at least %v", got, atLeast)
		}
		return nil
	})
}
