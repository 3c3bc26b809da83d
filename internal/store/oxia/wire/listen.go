package wire

import (
	"context"
	"time"
)

// quietTime is how long a shard's notifications pause before a second stream asks for them.
const quietTime = 250 * time.Millisecond

// Listener has one shard's notifications, in order and each once. It is for one goroutine.
//
// Oxia 0.17.1 can miss a write that comes just as a stream goes back to waiting, and then sends it only with the
// shard's next. So each pause opens a second stream, which gets it at once.
type Listener struct {
	ctx      context.Context
	client   *Client
	shard    int64
	last     int64
	arrivals chan *Changes
	broken   chan error
}

// Listen also returns the shard's offset, after which the notifications start. They last until ctx ends.
func (c *Client) Listen(ctx context.Context, shard int64) (_ *Listener, head int64, _ error) {
	stream, err := c.Open(ctx, Notify, &ChangesRequest{Shard: shard})
	if err != nil {
		return nil, 0, err
	}
	first, err := stream.Next()
	if err != nil {
		return nil, 0, err
	}
	head = first.(*Changes).Offset
	l := &Listener{ctx: ctx, client: c, shard: shard, last: head, arrivals: make(chan *Changes), broken: make(chan error, 1)}
	go func() { l.broken <- l.pump(ctx, stream) }()
	return l, head, nil
}

// Next fails once the first stream has, since only that shows that the shard's history is still the same.
func (l *Listener) Next() (*Changes, error) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	after := l.last
	quiet := time.AfterFunc(quietTime, func() { l.askAgain(ctx, after) })
	defer quiet.Stop()
	for {
		select {
		case err := <-l.broken:
			return nil, err
		case batch := <-l.arrivals:
			if batch.Offset > l.last {
				l.last = batch.Offset
				return batch, nil
			}
		}
	}
}

func (l *Listener) askAgain(ctx context.Context, after int64) {
	stream, err := l.client.Open(ctx, Notify, &ChangesRequest{Shard: l.shard, After: &after})
	if err == nil {
		_ = l.pump(ctx, stream) // what breaks this one breaks the first too
	}
}

func (l *Listener) pump(ctx context.Context, stream Stream) error {
	for {
		reply, err := stream.Next()
		if err != nil {
			return err
		}
		select {
		case l.arrivals <- reply.(*Changes):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
