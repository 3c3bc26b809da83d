package migrate

import (
	"context"
	"fmt"
)

// maxCopies bounds the rounds in which blue may keep getting ahead of green.
const maxCopies = 10

// look is what both clusters have of a namespace.
type look struct {
	blue, green Namespace
	// lacked names something that green did not have.
	lacked string
}

// settle returns once the mirror has given green all that blue had.
func (m *Migration) settle(ctx context.Context, namespace string) error {
	_, err := m.blue.create(ctx, Contents{Namespace: namespace})
	if err == nil {
		err = m.green.sync(ctx)
	}
	if err == nil {
		_, err = m.green.create(ctx, Contents{Namespace: namespace})
	}
	return err
}

// lookAt compares the two brokers, and does not take the mirror's word. It waits for that if green lacks something.
func (m *Migration) lookAt(ctx context.Context, q Query) (l look, err error) {
	q.Topics = true
	l.blue, err = m.blue.namespace(ctx, q)
	if err != nil {
		return l, err
	}
	q.Live = false
	l.green, err = m.green.namespace(ctx, q)
	if err != nil {
		return l, err
	}
	if !l.green.Placement.Serves(m.Green.Name) {
		return l, fmt.Errorf("%s does not serve %s; see geosync get %[2]s --cluster %[1]s", m.Green.Name, q.Namespace)
	}
	l.lacked = l.blue.awaited().without(l.green.Contents).first()
	if l.lacked != "" && m.isOurs(l.blue.Migration) && l.blue.Migration.Ended == 0 {
		err = m.settle(ctx, q.Namespace)
	}
	return l, err
}

// awaitCopies returns once a look at both clusters has found nothing lacking.
func (m *Migration) awaitCopies(ctx context.Context, i int) (l look, err error) {
	name := m.keys[i].Namespace
	for range maxCopies {
		l, err = m.lookAt(ctx, Query{Namespace: name, Schemas: true, Live: true})
		if err != nil {
			return l, err
		}
		m.Report.judgeScalable(l.blue)
		if len(m.Report.Blockers) > 0 {
			return l, ErrBlocked
		}
		if l.lacked == "" {
			return l, nil
		}
	}
	if err := m.check(ctx); err != nil {
		return l, err
	}
	return l, fmt.Errorf("%s: %s still lacks %s after %d copies", name, m.Green.Name, l.lacked, maxCopies)
}
