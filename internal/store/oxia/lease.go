package oxia

import (
	"context"
	"errors"
	"fmt"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
)

// lease holds while its candidate stands, and no shard is split.
type lease struct {
	*keys.Lease
	*candidate
}

func newLease(c *candidate, claimed *keys.Lease) lease {
	l := lease{claimed, c}
	for _, session := range claimed.Sessions() {
		go c.keepAlive(keys.SessionTimeout, session)
	}
	go func() { c.end(c.await(c.ctx, func(int) bool { return false })) }()
	go func() { c.end(l.awaitSplit()) }()
	return l
}

func (l lease) awaitSplit() error {
	for {
		layout, changed, err := l.store.client.NextLayout(l.ctx)
		if err != nil || !l.Fits(layout) {
			return errors.New("the shards have changed")
		}
		select {
		case <-changed:
		case <-l.ctx.Done():
			return nil
		}
	}
}

func (l lease) Lost() <-chan struct{} { return l.ctx.Done() }

// Read asks for the election afterwards, since no one read spans the shards.
func (l lease) Read(ctx context.Context, paths []string) ([]store.Node, error) {
	nodes, err := l.Lease.Read(ctx, paths)
	if err != nil {
		return nil, err
	}
	if err := l.check(ctx); err != nil {
		return nil, err
	}
	return nodes, nil
}

func (l lease) Apply(ctx context.Context, changes []store.Op, checkpoint []byte) ([]store.Stat, error) {
	if err := l.check(ctx); err != nil {
		return nil, err
	}
	return l.Lease.Apply(ctx, changes, checkpoint)
}

// check fails unless the election shows that the lease still holds.
func (l lease) check(ctx context.Context) error {
	err := l.ctx.Err()
	if err == nil {
		err = l.leads(ctx)
	}
	if errors.Is(err, errWithdrawn) {
		l.end(err)
	}
	if l.ctx.Err() != nil {
		return fmt.Errorf("%w: %w", store.ErrDeposed, context.Cause(l.ctx))
	}
	return err
}
