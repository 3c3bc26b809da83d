package topic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"geosync/internal/wait"
	"geosync/wal"
)

const prefetchMessages = 2000

var errInterrupted = errors.New("the connection to the log's broker was interrupted")

// reader ends where the library would reconnect, since the library loses
// messages when it does.
type reader struct {
	lifetime
	source   pulsar.Reader
	messages chan wal.Message
	pumped   chan struct{} // closed once nothing calls source.Next
}

// Read implements wal.Source. It fails with wal.ErrNoLog if the log is missing.
func (l *Log) Read(ctx context.Context, from wal.Position) (wal.Reader, error) {
	return l.read(ctx, from, true)
}

// Retained is a log with what compaction has removed, as far back as its retention goes.
type Retained struct{ Log *Log }

// Read implements wal.Source.
func (r Retained) Read(ctx context.Context, from wal.Position) (wal.Reader, error) {
	return r.Log.read(ctx, from, false)
}

func (l *Log) read(ctx context.Context, from wal.Position, compacted bool) (wal.Reader, error) {
	r := &reader{lifetime: l.newLifetime(), messages: make(chan wal.Message, 64), pumped: make(chan struct{})}
	start := pulsar.EarliestMessageID()
	if from != (wal.Position{}) {
		start = pulsar.NewMessageID(from.Ledger, from.Entry, from.Slot-1, -1)
	}
	err := l.start(ctx, r.lifetime, func(string) {}, func(client pulsar.Client) (release func(), err error) {
		r.source, err = client.CreateReader(pulsar.ReaderOptions{
			Topic: l.topic, StartMessageID: start, StartMessageIDInclusive: true, ReadCompacted: compacted,
			SubscriptionRolePrefix: "geosync", ReceiverQueueSize: prefetchMessages, BackoffPolicyFunc: r.beforeRetry,
		})
		if err != nil {
			return nil, err
		}
		go r.pump()
		return r.source.Close, nil
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", l.topic, err)
	}
	return r, nil
}

// beforeRetry is the only sign that the library gives before it reconnects.
// It also calls it to ask for the head, and only the caller tells the two
// apart; an unknown caller counts as a reconnect.
func (r *reader) beforeRetry() backoff.Policy {
	var caller [1]uintptr
	runtime.Callers(2, caller[:])
	if frame, _ := runtime.CallersFrames(caller[:]).Next(); !strings.Contains(frame.Function, "getLastMessageID") {
		r.end(errInterrupted)
		select { // a reconnect reads what source.Next writes, without a lock
		case <-r.pumped:
		case <-time.After(closeWait):
		}
	}
	return steady(time.Hour) // no second try: one that comes after Close blocks for ever
}

// pump stands between Next and the library, which can block without regard to a context.
func (r *reader) pump() {
	defer close(r.pumped)
	for {
		message, err := r.source.Next(r.ctx)
		if err != nil {
			r.end(err)
		}
		if r.ctx.Err() != nil {
			return // the message may have come after a gap
		}
		if len(message.Payload()) == 0 {
			continue // compaction emptied this slot of a batch
		}
		select { // a copy, since a payload that is kept would keep its whole batch
		case r.messages <- wal.Message{Key: message.Key(), Payload: bytes.Clone(message.Payload()), Position: position(message.ID())}:
		case <-r.ctx.Done():
			return
		}
	}
}

func (r *reader) Next(ctx context.Context) (wal.Message, error) {
	if r.ctx.Err() == nil {
		select {
		case message := <-r.messages:
			return message, nil
		case <-ctx.Done():
			r.end(context.Cause(ctx))
		case <-r.ctx.Done():
		}
	}
	return wal.Message{}, context.Cause(r.ctx)
}

func (r *reader) Head(ctx context.Context) (wal.Position, error) {
	if err := context.Cause(r.ctx); err != nil {
		return wal.Position{}, err
	}
	ctx, release := wait.Either(ctx, r.ctx)
	defer release()
	id, err := wait.Call(ctx, r.source.GetLastMessageID)
	if err != nil {
		return wal.Position{}, fmt.Errorf("ask for the log's head: %w", err)
	}
	return position(id), nil
}

// position counts an unbatched message as the first of its entry.
func position(id pulsar.MessageID) wal.Position {
	if id.EntryID() < 0 {
		return wal.Position{}
	}
	return wal.Position{Ledger: id.LedgerID(), Entry: id.EntryID(), Slot: max(id.BatchIdx(), 0) + 1}
}
