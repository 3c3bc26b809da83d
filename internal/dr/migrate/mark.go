package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
)

const (
	// markTime bounds each of lifting a mark and putting it back.
	markTime  = time.Minute
	markPause = 250 * time.Millisecond
)

func (l *Local) mark(ctx context.Context, s Switch) (Switched, error) {
	l.marks.Lock()
	defer l.marks.Unlock()
	plan, err := l.planSwitch(ctx, s)
	if err != nil || s.DryRun {
		return plan, err
	}
	if plan.From != plan.To {
		if err := l.Broker.Redirect(ctx, plan.To); err != nil {
			return plan, err
		}
	}
	return plan, l.Broker.MarkMigrated(ctx, s.Namespace, true)
}

// planSwitch makes every check, and no change. The caller holds marks.
func (l *Local) planSwitch(ctx context.Context, s Switch) (Switched, error) {
	if _, err := movable(s.Namespace); err != nil {
		return Switched{}, err
	}
	if err := checkURLs(s.To); err != nil {
		return Switched{}, err
	}
	now, err := l.Broker.Redirection(ctx)
	switch {
	case err != nil:
	case now.WholeCluster:
		err = errors.New("the whole cluster is marked as migrated")
	case s.To.Broker == "" && s.To.BrokerTLS == "":
		err = errors.New("there is no URL to send clients to")
	case now.To != s.To:
		err = l.checkRedirect(ctx, now.To, s.To)
	}
	if err != nil {
		return Switched{}, err
	}
	placement, err := l.Broker.Placement(ctx, s.Namespace)
	if err != nil {
		return Switched{}, err
	}
	if !placement.Exists {
		return Switched{}, fmt.Errorf("the namespace %s does not exist", s.Namespace)
	}
	return Switched{Marks: !placement.Migrated, From: now.To, To: s.To}, nil
}

// checkRedirect checks what the plan did, since another run may have marked a namespace since.
func (l *Local) checkRedirect(ctx context.Context, now, next admin.ClusterURLs) error {
	names, err := l.namespaces(ctx)
	if err != nil {
		return err
	}
	name, err := sentElsewhere(ctx, l, names, now, next)
	if err != nil || name == "" {
		return err
	}
	return fmt.Errorf("it has one set of URLs for all that it migrates, and sends the clients of %s to %s", name, now)
}

// sentElsewhere names a migrated namespace whose clients the next URLs would send astray.
func sentElsewhere(ctx context.Context, blue Site, names []string, now, next admin.ClusterURLs) (string, error) {
	if now == (admin.ClusterURLs{}) || now.Broker == next.Broker && now.BrokerTLS == next.BrokerTLS {
		return "", nil
	}
	for _, name := range names {
		if n, err := blue.namespace(ctx, Query{Namespace: name}); err != nil || n.Placement.Migrated {
			return name, err
		}
	}
	return "", nil
}

// reopen lifts the mark for as long as it takes to load some topics, since
// nobody can read the backlog of a shut one. A terminated topic stays so.
func (l *Local) reopen(ctx context.Context, r Reopening) (Reopened, error) {
	plan := Reopened{Topics: []string{}}
	if _, err := movable(r.Namespace); err != nil {
		return plan, err
	}
	l.marks.Lock()
	defer l.marks.Unlock()
	if now, err := l.Broker.Placement(ctx, r.Namespace); err != nil || !now.Migrated {
		return plan, err
	}
	plan.Lifts = true
	plan.Topics = append(plan.Topics, r.Topics...)
	if r.DryRun {
		return plan, nil
	}
	// A lift that is abandoned could take effect after the mark is back.
	lifting, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTime)
	defer cancel()
	err := l.Broker.MarkMigrated(lifting, r.Namespace, false)
	if err == nil {
		// One that stays shut, as on a broker that has yet to see the change, is found again.
		err = each(ctx, r.Topics, func(ctx context.Context, _ int, name string) error {
			_, err := l.Broker.LiveState(ctx, admin.PersistentTopic(r.Namespace, name), admin.TopicState{})
			return err
		})
	}
	return plan, errors.Join(err, l.markAgain(ctx, r.Namespace))
}

// markAgain outlasts its caller, and a broker's restart.
func (l *Local) markAgain(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTime)
	defer cancel()
	for {
		if err := l.Broker.MarkMigrated(ctx, namespace, true); err == nil || !wait.Sleep(ctx, markPause) {
			return err
		}
	}
}
