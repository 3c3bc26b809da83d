package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/internal/admin"
	"geosync/internal/wait"
)

const (
	// remarkTime bounds each of lifting a mark and putting it back.
	remarkTime  = time.Minute
	remarkPause = 250 * time.Millisecond
)

func (l *Local) mark(ctx context.Context, s Switch) (none, error) {
	if _, err := movable(s.Namespace); err != nil {
		return none{}, err
	}
	if err := checkURLs(s.To); err != nil {
		return none{}, err
	}
	l.marks.Lock()
	defer l.marks.Unlock()
	now, err := l.Broker.Redirection(ctx)
	switch {
	case err != nil:
	case now.WholeCluster:
		err = errors.New("the whole cluster is marked as migrated")
	case s.To.Broker == "" && s.To.BrokerTLS == "":
		err = errors.New("there is no URL to send clients to")
	case now.To != s.To:
		err = l.redirect(ctx, now.To, s.To)
	}
	if err != nil {
		return none{}, err
	}
	return none{}, l.Broker.MarkMigrated(ctx, s.Namespace, true)
}

// redirect checks what the plan did, since another run may have marked a namespace since.
func (l *Local) redirect(ctx context.Context, now, next admin.ClusterURLs) error {
	names, err := l.namespaces(ctx)
	if err != nil {
		return err
	}
	if name, err := sentElsewhere(ctx, l, names, now, next); err != nil {
		return err
	} else if name != "" {
		return fmt.Errorf("it has one set of URLs for all that it migrates, and sends the clients of %s to %s", name, now)
	}
	return l.Broker.Redirect(ctx, next)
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
func (l *Local) reopen(ctx context.Context, r Reopening) (none, error) {
	if _, err := movable(r.Namespace); err != nil {
		return none{}, err
	}
	l.marks.Lock()
	defer l.marks.Unlock()
	if now, err := l.Broker.Placement(ctx, r.Namespace); err != nil || !now.Migrated {
		return none{}, err
	}
	// A lift that is abandoned could take effect after the mark is back.
	lifting, cancel := context.WithTimeout(context.WithoutCancel(ctx), remarkTime)
	defer cancel()
	err := l.Broker.MarkMigrated(lifting, r.Namespace, false)
	if err == nil {
		// One that stays shut, as on a broker that has yet to see the change, is found again.
		err = each(ctx, r.Topics, func(ctx context.Context, _ int, name string) error {
			_, err := l.Broker.LiveState(ctx, admin.PersistentTopic(r.Namespace, name), admin.TopicState{})
			return err
		})
	}
	return none{}, errors.Join(err, l.remark(ctx, r.Namespace))
}

// remark outlasts its caller, and a broker's restart.
func (l *Local) remark(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remarkTime)
	defer cancel()
	for {
		if err := l.Broker.MarkMigrated(ctx, namespace, true); err == nil || !wait.Sleep(ctx, remarkPause) {
			return err
		}
	}
}
