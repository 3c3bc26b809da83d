package migrate

import (
	"context"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/ops/verify"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

// Options say what to migrate.
type Options struct {
	Blue, Green configs.Cluster
	Patterns    []string
	// URLs replace those of green's own cluster record.
	URLs admin.ClusterURLs
	// Tell hears of each step, as a sentence.
	Tell func(format string, args ...any)
}

// Migration is one run. Call Plan, and then Run if nothing blocks it or it is Underway.
type Migration struct {
	Options
	Report Report

	cfg          *configs.Config
	blue, green  side
	verify       func(context.Context, []cluster.Link) []verify.LinkResult
	pause        time.Duration
	told         time.Time
	greenBrokers []admin.MigrationSettings
	astray       bool             // blue sends its clients to other URLs than this run's
	level        map[string]bool  // whether green lacked nothing of a marked namespace at the last look
	stuck        map[string]bool  // whether only scalable topics kept one from being drained then
	doubted      map[string]int64 // how far this run has checked a namespace in which messages may have been missed
	keys         []policy.Key     // in the order of Report.Namespaces
}

// Plan finds out how far the migration is and what blocks it, and changes nothing.
func (m *Migration) Plan(ctx context.Context) error {
	m.Report = Report{From: m.Blue.Name, To: m.Green.Name, Namespaces: []Progress{}, Blockers: []Finding{}, Warnings: []Finding{}}
	blue, green, err := m.clusters(ctx)
	if err != nil {
		return err
	}
	m.keys, err = choose(m.Patterns, blue.Namespaces, m.Blue.Name)
	if err != nil {
		return err
	}
	m.Report.URLs = urlsOf(m.URLs, green.URLs, m.Green)
	elsewhere, err := sentElsewhere(ctx, m.blue, blue.Namespaces, blue.Redirection.To, m.Report.URLs)
	if err != nil {
		return err
	}
	m.astray = elsewhere != ""
	m.Report.judgeClusters(m.cfg, blue, green, elsewhere)
	for _, key := range m.keys {
		progress, err := m.judge(ctx, key)
		if err != nil {
			return err
		}
		m.Report.Namespaces = append(m.Report.Namespaces, progress)
	}
	m.Report.Done = !m.Report.Any(Pending, Switching, Draining)
	return m.check(ctx)
}

func (m *Migration) clusters(ctx context.Context) (blue, green Cluster, err error) {
	blue, err = m.blue.cluster(ctx, none{})
	if err == nil {
		green, err = m.green.cluster(ctx, none{})
	}
	m.greenBrokers = green.Brokers
	return blue, green, err
}

// judge adds a namespace's findings to the report, and says how far it is.
func (m *Migration) judge(ctx context.Context, key policy.Key) (Progress, error) {
	blue, err := m.blue.namespace(ctx, Query{Namespace: key.Namespace})
	if err != nil {
		return Progress{}, err
	}
	green, err := m.green.namespace(ctx, Query{Namespace: key.Namespace})
	// A broker answers about topics only where it serves them.
	if err == nil && green.Placement.Serves(m.Green.Name) {
		green, err = m.green.namespace(ctx, Query{Namespace: key.Namespace, Topics: true})
	}
	if err == nil && blue.Placement.Serves(m.Blue.Name) {
		blue, err = m.blue.namespace(ctx, Query{Namespace: key.Namespace, Topics: true, Live: blue.Placement.Migrated})
	}
	if err != nil {
		return Progress{}, err
	}
	m.Report.judgeNamespace(m.cfg, key, blue, green)
	progress := blue.progress()
	if progress.Stage != Drained {
		m.Report.judgeExpiry(green, blue, m.greenBrokers)
	}
	return progress, nil
}

// recheck repeats the checks for one namespace, since hours may have passed.
func (m *Migration) recheck(ctx context.Context, key policy.Key) error {
	if err := m.green.sync(ctx); err != nil {
		return err
	}
	blue, green, err := m.clusters(ctx)
	if err != nil {
		return err
	}
	m.Report.judgeClusters(m.cfg, blue, green, "") // the mark itself refuses other URLs
	if _, err := m.judge(ctx, key); err != nil {
		return err
	}
	m.compare(ctx, []policy.Key{key})
	return m.check(ctx)
}

// Underway reports whether there are marked namespaces to follow, whatever blocks the others.
func (m *Migration) Underway() bool {
	return !m.astray && m.Report.Any(Switching, Draining, Drained)
}

// unmarked returns the namespaces that can still be left as they are. What
// happens to the configuration of the others is no reason to stop following them.
func (m *Migration) unmarked() (keys []policy.Key) {
	for i, key := range m.keys {
		if stage := m.Report.Namespaces[i].Stage; stage == Pending || stage == Prepared {
			keys = append(keys, key)
		}
	}
	return keys
}

// check adds the holds to the blockers, and fails if there is any blocker.
func (m *Migration) check(ctx context.Context) error {
	names := []string{m.Blue.Name, m.Green.Name}
	for i, site := range []side{m.blue, m.green} {
		held, err := site.holds(ctx)
		if err != nil {
			return err
		}
		m.Report.judgeHolds(names[i], held, m.unmarked())
	}
	if len(m.Report.Blockers) > 0 {
		return ErrBlocked
	}
	return nil
}

// compare blocks on any difference in these namespaces, along their way.
func (m *Migration) compare(ctx context.Context, keys []policy.Key) {
	links := slices.DeleteFunc(slices.Clone(m.cfg.Links), func(link cluster.Link) bool {
		return !slices.ContainsFunc(keys, func(key policy.Key) bool {
			route := m.cfg.Links.Carrying(key).Between(m.Blue.Name, m.Green.Name)
			at := slices.Index(route, link.To)
			return at > 0 && route[at-1] == link.From
		})
	})
	for _, link := range m.verify(ctx, links) {
		if link.Error != "" {
			m.Report.block("see geosync status", "cannot compare link %s:%s: %s", link.From, link.To, link.Error)
		}
		for _, d := range link.Differences {
			if concerns(d.Path, keys) {
				m.Report.block("run geosync verify --repair", "%s differs on %s: %s", d.Key, d.Cluster, d.Reason)
			}
		}
	}
}
