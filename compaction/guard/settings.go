package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
)

const settingsDeadline = 15 * time.Second

// A settingsCheck returns the settings that can be repaired, and what cannot.
type settingsCheck func(context.Context) ([]admin.Unsafe, []status.Finding, error)

func (g *Guard) policies(ctx context.Context) ([]admin.Unsafe, []status.Finding, error) {
	unsafe, migrated, err := g.options.Broker.UnsafePolicies(ctx)
	if !migrated {
		return unsafe, nil, err
	}
	return unsafe, []status.Finding{{
		Check:   "migration",
		Problem: "the log's namespace is marked as migrated, so the broker will terminate the log",
		Fix:     "pulsar-admin namespaces update-migration-state geosync/wal, without --migrated",
	}}, err
}

func (g *Guard) overrides(ctx context.Context) (unsafe []admin.Unsafe, findings []status.Finding, err error) {
	broker := g.options.Broker
	topic := admin.LogTopic(g.options.Cluster)
	partitions, err := broker.LogPartitions(ctx)
	if partitions > 0 {
		findings = append(findings, status.Finding{
			Check:   "partitions",
			Problem: topic + " is a partitioned topic, so no new reader or writer can open the log",
			Fix:     fmt.Sprintf("delete the znode /admin/partitioned-topics/geosync/wal/persistent/%s from the store; if the log is gone too, `geosync log rebuild --cluster %[1]s`", g.options.Cluster),
		})
	}
	if err != nil || partitions > 0 {
		return nil, findings, err
	}
	unsafe, err = broker.UnsafeOverrides(ctx)
	return unsafe, findings, err
}

// migration is asked only on demand: a broker logs an error each time that there is no mark.
func (g *Guard) migration(ctx context.Context) ([]admin.Unsafe, []status.Finding, error) {
	if migrating, err := g.options.Broker.Migrating(ctx); !migrating {
		return nil, nil, err
	}
	return nil, []status.Finding{{
		Check:   "migration",
		Problem: "the whole cluster is marked as migrated, so the broker will terminate the log",
		Fix:     "clear the mark with pulsar-admin clusters update-cluster-migration, and migrate namespace by namespace",
	}}, nil
}

func describe(unsafe admin.Unsafe, fix string) status.Finding {
	return status.Finding{
		Check:   "setting",
		Problem: fmt.Sprintf("the log's %s is %s at %s level, which %s", unsafe.Setting, unsafe.Value, unsafe.Level, unsafe.Harm),
		Fix:     fix,
	}
}

func (g *Guard) repairing(look settingsCheck) task {
	return func(ctx context.Context, _ string) ([]status.Finding, error) {
		ctx, cancel := context.WithTimeout(ctx, settingsDeadline)
		defer cancel()
		settings, findings, err := look(ctx)
		for _, unsafe := range settings {
			if err := g.options.Broker.Repair(ctx, unsafe); err != nil {
				findings = append(findings, describe(unsafe, "let the leader repair it; the broker refuses with: "+err.Error()))
				continue
			}
			g.metrics.repairs.WithLabelValues(unsafe.Setting).Inc()
			g.options.Logger.Warn("repaired an unsafe setting of the log",
				"setting", unsafe.Setting, "on", unsafe.Level, "was", unsafe.Value)
		}
		return findings, err
	}
}

// Inspect looks at the log now, on any sidecar, and changes nothing. With an
// error, the findings are those that it could make.
func (g *Guard) Inspect(ctx context.Context) (findings []status.Finding, err error) {
	for _, finding := range g.Findings() {
		if finding.Check == "compaction" || finding.Check == "setting" || finding.Check == bookiesCheck {
			findings = append(findings, finding) // only these hold what a fresh look would not show
		}
	}
	for _, look := range []settingsCheck{g.policies, g.overrides, g.migration} {
		settings, others, failure := look(ctx)
		findings = append(findings, others...)
		err = errors.Join(err, failure)
		for _, unsafe := range settings {
			findings = appendNew(findings,
				describe(unsafe, "a leader repairs it within "+overrideInterval.String()+"; find out what set it"))
		}
	}
	return findings, err
}

func appendNew(findings []status.Finding, next status.Finding) []status.Finding {
	for _, finding := range findings {
		if finding.Problem == next.Problem {
			return findings
		}
	}
	return append(findings, next)
}

// Unwatched returns why a deleted ledger would not be noticed at once, or nil.
func (g *Guard) Unwatched(ctx context.Context) error {
	layout, err := g.options.Broker.LogLayout(ctx)
	if err == nil {
		_, err = g.ledgers.missing(ctx, needed(layout))
	}
	return err
}
