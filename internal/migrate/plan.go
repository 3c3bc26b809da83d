package migrate

import (
	"context"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/admin"
	"geosync/internal/config"
	"geosync/internal/routes"
	"geosync/internal/verify"
	"geosync/policy"
)

// Options say what to migrate.
type Options struct {
	Blue, Green config.Cluster
	Patterns    []string
	// URLs replace those of green's own cluster record.
	URLs admin.ClusterURLs
	// Tell hears of each step, as a sentence.
	Tell func(format string, args ...any)
}

// Migration is one run. Call Plan, Prepare and Move in that order, and stop at an error.
type Migration struct {
	Options
	Report Report

	cfg         *config.Config
	blue, green side
	verify      func(context.Context, []cluster.Link) []verify.Link
	pause       time.Duration
	told        time.Time
	level       map[string]bool // whether green lacked nothing of a marked namespace at the last look
	keys        []policy.Key    // in the order of Report.Namespaces
}

// Plan finds out how far the migration is and what blocks it, and changes nothing.
func (m *Migration) Plan(ctx context.Context) error {
	m.Report = Report{From: m.Blue.Name, To: m.Green.Name, Namespaces: []Progress{}, Blockers: []Finding{}, Warnings: []Finding{}}
	blue, err := m.blue.cluster(ctx, none{})
	if err != nil {
		return err
	}
	green, err := m.green.cluster(ctx, none{})
	if err != nil {
		return err
	}
	if m.keys, err = choose(m.Patterns, blue.Namespaces, m.Blue.Name); err != nil {
		return err
	}
	m.Report.URLs = urlsOf(m.URLs, green.URLs, m.Green)
	elsewhere, err := m.sentElsewhere(ctx, blue)
	if err != nil {
		return err
	}
	m.Report.judgeClusters(blue, green, elsewhere)
	for _, key := range m.keys {
		if err := m.planNamespace(ctx, key); err != nil {
			return err
		}
	}
	m.Report.Done = !m.Report.Any(Pending, Switching, Draining)
	return m.check(ctx)
}

func (m *Migration) planNamespace(ctx context.Context, key policy.Key) error {
	blue, err := m.blue.namespace(ctx, Query{Namespace: key.Namespace})
	if err != nil {
		return err
	}
	green, err := m.green.namespace(ctx, Query{Namespace: key.Namespace})
	// A broker answers about topics only where it serves them.
	if err == nil && green.Placement.Serves(m.Green.Name) {
		green, err = m.green.namespace(ctx, Query{Namespace: key.Namespace, Topics: true})
	}
	if err == nil && blue.Placement.Serves(m.Blue.Name) {
		blue, err = m.blue.namespace(ctx, Query{Namespace: key.Namespace, Topics: true, Policies: true, Live: blue.Placement.Migrated})
	}
	m.Report.judgeNamespace(m.cfg, key, blue, green)
	m.Report.Namespaces = append(m.Report.Namespaces, blue.progress())
	return err
}

// sentElsewhere names a migrated namespace whose clients new URLs would send astray.
func (m *Migration) sentElsewhere(ctx context.Context, blue Cluster) (string, error) {
	now, next := blue.Redirection.To, m.Report.URLs
	if now == (admin.ClusterURLs{}) || now.Broker == next.Broker && now.BrokerTLS == next.BrokerTLS {
		return "", nil
	}
	for _, name := range blue.Namespaces {
		if n, err := m.blue.namespace(ctx, Query{Namespace: name}); err != nil || n.Placement.Migrated {
			return name, err
		}
	}
	return "", nil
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
	for i, site := range []side{m.blue, m.green} {
		held, err := site.holds(ctx)
		if err != nil {
			return err
		}
		m.Report.judgeHolds([]string{m.Blue.Name, m.Green.Name}[i], held, m.unmarked())
	}
	if len(m.Report.Blockers) > 0 {
		return ErrBlocked
	}
	return nil
}

// compare blocks on any difference in the unmarked namespaces, along their way.
func (m *Migration) compare(ctx context.Context) {
	keys := m.unmarked()
	links := slices.DeleteFunc(slices.Clone(m.cfg.Links), func(link cluster.Link) bool {
		return !slices.ContainsFunc(keys, func(key policy.Key) bool {
			route := routes.Between(m.cfg.Links, key, m.Blue.Name, m.Green.Name)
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
