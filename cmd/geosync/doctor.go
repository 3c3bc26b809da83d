package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/doctor"
	"geosync/internal/status/report"
)

const (
	doctorTimeout = 15 * time.Second
	// greetingTimeout is how long a dead sidecar may delay the rest.
	greetingTimeout = 5 * time.Second
)

func newDoctorCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the live set-up, and say how to fix what is wrong",
		Long: `Check the live set-up: the logs and their settings, sidecars, links, clocks,
cluster records, the brokers' releases, brokers that bypass the gateway, and
sidecars whose configuration differs from this file. It also says which step of
the roll-out each cluster and broker is at, and what is next.

It changes nothing, needs no leader, and exits with 1 if it finds anything.
Each finding names its check:

  unreachable     a sidecar or brokers that do not answer
  sidecar         a sidecar that cannot inspect its cluster
  leader          no leader, refused writes or a lost log
  bypass          a bypass that is on
  link            a peer that cannot be read, or a link that is paused, stopped
                  or has yet to catch up
  access          a credential that a broker refuses, or that cannot be read
  key             a key that cannot be applied or logged
  setting         an unsafe policy of the log that is not repaired
  migration       a migration mark on the log's namespace or the cluster
  partitions      partitioned metadata under the log's name
  compaction      a compaction of the log that fails
  log             a log that cannot be read or checked
  clock           sidecars whose clocks are more than 1s apart
  configuration   a sidecar with other links, rules or callers than this file,
                  a refused reload, or the wrong --replica
  name            brokers that call their cluster otherwise than the file
  cluster-record  a cluster that a tenant or namespace names, with no record
  gone            geo-replication to a cluster outside the file that does not answer
  split           a new store that is not yet filled, or not kept in step
  release         a broker of an unsupported release
  gateway         a broker that goes straight to the store
  store           a broker that uses another store, or another cluster's
  watch           a broker that has lost its watch, or may be stale
  locks           a broker whose own metadata store is the gateway
  bookies         a cluster that can store no record
  drift           deletes are not trusted while a broker skips the gateway, or
                  still are once none does`,
		Example: "  geosync doctor\n  geosync doctor --output json",
		Args:    noArguments,
		RunE: g.withRemote(doctorTimeout, func(r remote, _ []string) error {
			visits := make([]doctor.Visit, len(r.cfg.Clusters))
			var calls sync.WaitGroup
			for i, c := range r.cfg.Clusters {
				calls.Go(func() { visits[i] = visit(r, c) })
			}
			calls.Wait()
			verdict := doctor.Judge(r.cfg, visits)
			return r.printVerdict(verdict, doctorText(verdict), verdict.Healthy)
		}),
	}
}

// visit times each sidecar's answer apart, which bounds its clock.
func visit(r remote, c configs.Cluster) doctor.Visit {
	ctx, cancel := context.WithTimeout(r.cmd.Context(), min(r.Timeout, greetingTimeout))
	defer cancel()
	settling, stopSettling := context.WithTimeout(ctx, greetingTimeout/2)
	r.Settled(settling, c)
	stopSettling()
	answers := make([]report.Answer, len(c.APIs))
	clocks := make([]doctor.Clock, len(c.APIs))
	var calls sync.WaitGroup
	for i, url := range c.APIs {
		calls.Go(func() {
			asked := time.Now()
			if s, err := r.Status(ctx, url); err != nil {
				answers[i] = report.Answer{API: url, Error: err.Error()}
			} else {
				answers[i] = report.Answer{API: url, Status: &s}
				clocks[i] = doctor.Clock{AtLeast: time.Until(s.Time), AtMost: s.Time.Sub(asked)}
			}
		})
	}
	calls.Wait()
	v := doctor.Visit{Cluster: report.Elect(report.Cluster{Name: c.Name, Sidecars: answers}), Clocks: clocks}
	chosen := slices.IndexFunc(v.Sidecars, func(a report.Answer) bool { return a.Status != nil && (v.Leader == "" || v.Leader == a.API) })
	if chosen < 0 {
		return v
	}
	if inspection, err := api.Call(r.cmd.Context(), r.Client, v.Sidecars[chosen].API, doctor.Route, struct{}{}); err != nil {
		v.Error = err.Error()
		v.Unproven = errors.As(err, new(api.Unproven))
	} else {
		v.Inspection = &inspection
	}
	return v
}

func doctorText(verdict doctor.Report) string {
	var out prose
	for _, s := range verdict.RollOut {
		out.line("roll-out of %s: %s", s.Cluster, s.Step)
		for _, broker := range s.Brokers {
			out.line("  broker %s: %s", broker.Address, broker.Step)
		}
		if s.Next != "" {
			out.line("  next: %s", s.Next)
		}
	}
	for _, f := range verdict.Findings {
		out.finding(f.Cluster, f.Problem, f.Fix)
	}
	out.WriteString(labelled("note", verdict.Notes))
	if verdict.Healthy {
		return out.String() + "No findings.\n"
	}
	return out.String() + count(len(verdict.Findings), "finding") + ".\n"
}
