package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/wait"
	"geosync/policy"
)

const (
	pollPause = time.Second
	// tellInterval spaces the news of a backlog.
	tellInterval = 5 * time.Second
	// maxFailures is how many rounds in a row may fail, as when a broker restarts.
	maxFailures = 60
)

// ErrBlocked means that the report has blockers.
var ErrBlocked = errors.New("the migration is blocked")

// Run carries out the plan. A limit above 0 bounds what follows the preparation.
func (m *Migration) Run(ctx context.Context, limit time.Duration) error {
	trouble := m.Prepare(ctx)
	if trouble != nil && (ctx.Err() != nil || !m.Underway()) {
		return trouble
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	err := m.move(ctx, trouble)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("not drained within %s", limit)
	}
	return err
}

// Prepare is the part of Run that moves no client. It gives green all that it needs to serve the namespaces.
func (m *Migration) Prepare(ctx context.Context) error {
	if len(m.Report.Blockers) > 0 {
		return ErrBlocked
	}
	keys := m.unmarked()
	if len(keys) == 0 {
		return nil
	}
	m.Tell("Seeding %s.", m.Green.Name)
	// Nothing is written while a link is down.
	if err := m.green.sync(ctx); err != nil {
		return err
	}
	for _, key := range keys {
		if sharesLists(m.Green, key) {
			if _, err := m.blue.admit(ctx, Admission{key.Namespace, m.Green.Name}); err != nil {
				return err
			}
		}
		if err := m.store(ctx, key.Namespace, policy.Migration{From: m.Blue.Name, To: m.Green.Name}); err != nil {
			return err
		}
	}
	for _, key := range keys {
		if err := m.settle(ctx, key.Namespace); err != nil {
			return err
		}
	}
	m.Tell("Verifying that %s has the configuration of %s.", m.Green.Name, m.Blue.Name)
	m.compare(ctx, keys)
	if err := m.check(ctx); err != nil {
		return err
	}
	for i, key := range m.keys {
		if slices.Contains(keys, key) {
			if _, err := m.awaitCopies(ctx, i); err != nil {
				return err
			}
			m.Report.Namespaces[i].Stage = Prepared
			m.Tell("%s: %s has its topics, subscriptions, schemas and topic policies.", key.Namespace, m.Green.Name)
		}
	}
	return nil
}

// move marks one namespace after another, each once the last has switched, and
// follows all until they are drained. After trouble it marks no more, and
// returns that at the end, since the marked ones cannot be left alone.
func (m *Migration) move(ctx context.Context, trouble error) error {
	m.level, m.stuck, m.doubted = map[string]bool{}, map[string]bool{}, map[string]int64{}
	m.Report.Done = false
	m.tellTrouble(trouble)
	failures := 0
	for {
		began := time.Now()
		if err := m.followAll(ctx); err == nil {
			failures = 0
		} else {
			failures++
			if failures >= maxFailures || ctx.Err() != nil {
				return err
			}
			if failures == 1 {
				m.Tell("Trying again: %v", err)
			}
		}
		if trouble == nil && len(m.Report.Blockers) > 0 {
			trouble = ErrBlocked
			m.tellTrouble(trouble)
		}
		next := slices.IndexFunc(m.Report.Namespaces, func(p Progress) bool { return p.Stage == Prepared })
		if next >= 0 && trouble == nil && failures == 0 && !m.Report.Any(Switching) {
			trouble = m.switchOver(ctx, next)
			if trouble != nil && (ctx.Err() != nil || !m.Underway()) {
				return trouble
			}
			m.tellTrouble(trouble)
			continue // at once, for what has appeared since the copy
		}
		if failures == 0 && !slices.ContainsFunc(m.Report.Namespaces, m.isMoving) {
			m.Report.Done = !m.Report.Any(Pending, Prepared, Draining)
			return trouble
		}
		// The brokers get at least as much rest as work.
		if !wait.Sleep(ctx, max(m.pause, time.Since(began))) {
			return ctx.Err()
		}
	}
}

// isMoving reports whether following a namespace can still get it further.
func (m *Migration) isMoving(p Progress) bool {
	return p.Stage == Switching || p.Stage == Draining && !m.stuck[p.Namespace]
}

func (m *Migration) tellTrouble(trouble error) {
	if trouble == nil {
		return
	}
	m.Tell("Following what is marked, and marking no more: %v", trouble)
	for _, blocker := range m.Report.Blockers {
		m.Tell("blocker: %s", blocker.Problem)
	}
}

func (m *Migration) switchOver(ctx context.Context, i int) error {
	warned := len(m.Report.Warnings)
	name := m.keys[i].Namespace
	if err := m.settle(ctx, name); err != nil {
		return err
	}
	if err := m.recheck(ctx, m.keys[i]); err != nil {
		return err
	}
	for _, warning := range m.Report.Warnings[warned:] {
		m.Tell("warning: %s", warning.Problem)
	}
	// This also loads every topic that has a cursor, which the mark would otherwise shut.
	last, err := m.awaitCopies(ctx, i)
	if err != nil {
		return err
	}
	if err := m.store(ctx, name, m.marking(last)); err != nil {
		return err
	}
	m.Tell("%s: marking it as migrated on %s. This cannot be undone.", name, m.Blue.Name)
	_, err = m.blue.mark(ctx, Switch{Namespace: name, To: m.Report.URLs})
	if err != nil {
		// A call that fails may still have marked it.
		if now, unknown := m.blue.namespace(ctx, Query{Namespace: name}); unknown == nil && !now.Placement.Migrated {
			return err
		}
	}
	m.Report.Namespaces[i].Stage = Switching
	return err
}

// followAll goes on past a namespace that fails, since the others may have topics to reopen.
func (m *Migration) followAll(ctx context.Context) (first error) {
	for i, p := range m.Report.Namespaces {
		// A run that was cut short may have missed a late subscription of a drained namespace.
		if p.Stage == Switching || p.Stage == Draining || p.Stage == Drained && !m.level[p.Namespace] {
			first = cmp.Or(first, m.follow(ctx, i))
		}
	}
	return first
}

func (m *Migration) follow(ctx context.Context, i int) error {
	before := m.Report.Namespaces[i]
	name := before.Namespace
	// A client can register a schema on blue until its topic is terminated.
	l, err := m.lookAt(ctx, Query{Namespace: name, Live: true, Schemas: before.Stage == Switching || !m.level[name]})
	if err != nil {
		return err
	}
	if !l.blue.Placement.Migrated {
		// A reopening was cut short. Left so, some topics are terminated and the others take producers.
		if _, err := m.blue.mark(ctx, Switch{Namespace: name, To: m.Report.URLs}); err != nil {
			return err
		}
		m.Report.Namespaces[i].Stage = Switching
		return fmt.Errorf("%s did not show the mark of %s, so it was set again", m.Blue.Name, name)
	}
	m.Report.judgeScalable(l.blue)
	now := l.blue.progress()
	// The backlogs need following even while green cannot be told.
	level, failure := m.keepLevel(ctx, l, now.Stage == Drained)
	m.level[name] = level
	m.stuck[name] = level && l.blue.onlyScalableLeft()
	if !level && now.Stage == Drained {
		now.Stage = Draining // until a look finds all there
	}
	m.Report.Namespaces[i] = now
	if now.Stage != before.Stage || now.Backlog != before.Backlog && time.Since(m.told) > tellInterval {
		m.told = time.Now()
		m.Tell("%s: %s, with a backlog of %d on %s.", name, now.Stage, now.Backlog, m.Blue.Name)
	}
	if stranded := l.blue.stranded(); len(stranded) > 0 {
		m.Tell("%s: loading %s again on %s.", name, strings.Join(stranded, ", "), m.Blue.Name)
		m.Report.warn("restart them with the URL of "+m.Blue.Name+" if a backlog stays",
			"%s unloaded topics of %s, whose consumers may have moved before they had read all", m.Blue.Name, name)
		_, err = m.blue.reopen(ctx, Reopening{Namespace: name, Topics: stranded})
	}
	return cmp.Or(err, failure)
}

// keepLevel reports whether green had all that a marked namespace's consumers need, and ends a drained one's migration.
func (m *Migration) keepLevel(ctx context.Context, l look, isDrained bool) (level bool, err error) {
	name, migration := l.blue.Namespace, l.blue.Migration
	switch {
	case m.isOurs(migration) && migration.Ended != 0 && isDrained:
		return true, nil
	case !m.isOurs(migration) || migration.Marked == 0 || migration.Ended != 0:
		return false, m.store(ctx, name, m.marking(l))
	case l.lacked != "":
		return false, m.checkHolds(ctx, name)
	case l.green.Subscribed > max(migration.Checked, m.doubted[name]):
		return false, m.checkLate(ctx, l)
	case !isDrained:
		return true, nil
	}
	// What blue has already deleted is only in its log.
	if err := m.settle(ctx, name); err != nil {
		return false, err
	}
	green, err := m.green.namespace(ctx, Query{Namespace: name, Topics: true})
	if err != nil || green.Subscribed > l.green.Subscribed {
		return false, err
	}
	err = m.end(ctx, name, migration)
	return err == nil, err
}

// checkHolds fails if a hold on green may be why it lacks something.
func (m *Migration) checkHolds(ctx context.Context, name string) error {
	held, err := m.green.holds(ctx)
	for _, h := range held {
		if key, _ := policy.ParseKey(h.Path); key.Namespace == name && key.Kind.IsMirrored() {
			return fmt.Errorf("%s holds a change of %s (%s); see geosync holds --cluster %[1]s", m.Green.Name, h.Key, h.Reason)
		}
	}
	return err
}
