package topic

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"geosync/internal/wait"
	"geosync/wal"
)

const (
	// grace is how long a holder may take to close before it is evicted.
	grace      = 200 * time.Millisecond
	retryPause = 50 * time.Millisecond
	// headStart keeps a disconnected writer back, so that whoever unloaded the
	// topic to evict it gets there first.
	headStart = 250 * time.Millisecond
	// maxEvictions bounds the races that Acquire may lose to a holder.
	maxEvictions     = 5
	maxBatchBytes    = 256 << 10
	maxBatchMessages = 500
)

var errHeld = errors.New("another producer holds the log")

// Acquire implements wal.Log.
func (l *Log) Acquire(ctx context.Context, create bool) (wal.Writer, error) {
	w, err := l.acquire(ctx, create)
	if err != nil && strings.Contains(err.Error(), "Encryption is required") {
		err = fmt.Errorf("%w; turn off the brokers' encryptionRequireOnProducer, and require encryption by namespace", err)
	}
	if err != nil {
		return nil, fmt.Errorf("acquire %s: %w", l.topic, err)
	}
	return w, nil
}

func (l *Log) acquire(ctx context.Context, create bool) (*writer, error) {
	if l.options.Admin == nil {
		return nil, errors.New("it is a peer's log")
	}
	if create {
		if err := l.options.Admin.CreateLog(ctx); err != nil {
			return nil, err
		}
	}
	evictAt := time.Now().Add(grace)
	evictions := 0
	for {
		w, err := l.newWriter(ctx)
		switch {
		case !errors.Is(err, errHeld) || evictions == maxEvictions:
			return w, err
		case time.Now().Before(evictAt):
			wait.Sleep(ctx, retryPause)
			err = context.Cause(ctx)
		default:
			l.options.Logger.Debug("unloading the log to evict its holder", "topic", l.topic)
			err = l.options.Admin.UnloadLog(ctx)
			evictions++
		}
		if err != nil {
			return nil, err
		}
	}
}

// writer holds the topic's exclusive producer. The library reconnects it with
// the epoch that it first got, so the broker refuses it once there has been a
// successor. It sends an Append as a batch, since a broker's cost is by the
// entry, and since the library's other way to send races with its reconnects.
// It flushes that itself, so nothing waits for a timer.
type writer struct {
	lifetime
	sending   sync.Mutex // the library panics if it is closed during a send
	producer  pulsar.Producer
	closed    chan struct{} // the producer is closed
	quiet     chan struct{} // the library's reconnect loop has ended
	quietOnce sync.Once
}

func (l *Log) newWriter(ctx context.Context) (*writer, error) {
	w := &writer{lifetime: l.newLifetime(), closed: make(chan struct{}), quiet: make(chan struct{})}
	return w, l.start(ctx, w.lifetime, w.overhear, func(client pulsar.Client) (release func(), err error) {
		w.producer, err = client.CreateProducer(pulsar.ProducerOptions{
			Topic: l.topic, ProducerAccessMode: pulsar.ProducerAccessModeExclusive,
			// No compression: before 4.2, a broker fails for good to compact a compressed batch.
			BatchingMaxPublishDelay: time.Hour, BatchingMaxSize: maxBatchBytes,
			// An open batch goes out only when it overflows, so it must not use up the window.
			BatchingMaxMessages: maxBatchMessages, MaxPendingMessages: 4 * maxBatchMessages,
			SendTimeout: -1, // a timeout would leave a hole and go on
			BackOffPolicyFunc: func() backoff.Policy {
				wait.Sleep(w.ctx, headStart)
				return steady(2 * retryPause)
			},
		})
		return w.release, err
	})
}

func (w *writer) release() {
	w.sending.Lock()
	w.producer.Close()
	w.sending.Unlock()
	close(w.closed)
	// A reconnect still under way would open a connection behind the closed client.
	select {
	case <-w.quiet:
	case <-time.After(4 * requestTimeout):
	}
}

// overhear learns from the library's log what it tells in no other way. No
// promise depends on it. A producer that is left to close itself when it gives
// up drops callbacks, races with a send, and leaks its reconnect loop.
func (w *writer) overhear(line string) {
	switch {
	case strings.Contains(line, "stop reconnecting"):
		reason, _, _ := strings.Cut(line, ",")
		w.end(fmt.Errorf("the broker will not take the log's writer back: %s", strings.ToLower(reason)))
		<-w.closed
	case strings.Contains(line, "Close the reconnect event loop"):
		w.quietOnce.Do(func() { close(w.quiet) })
	}
}

func (w *writer) Append(ctx context.Context, messages []wal.Message) error {
	for _, message := range messages {
		if message.Key == "" || len(message.Payload) == 0 || len(message.Payload) > wal.MaxMessageBytes {
			w.end(fmt.Errorf("the log cannot hold a message of %d bytes with the key %q", len(message.Payload), message.Key))
		}
	}
	if ctx.Err() != nil {
		w.end(context.Cause(ctx))
	}
	defer context.AfterFunc(ctx, func() { w.end(context.Cause(ctx)) })()

	stored := make(chan receipt, len(messages))
	w.send(messages, stored)
	for range messages {
		select {
		case r := <-stored:
			messages[r.index].Position = r.position
		case <-w.ctx.Done():
		}
	}
	if err := context.Cause(w.ctx); err != nil {
		return fmt.Errorf("append to the log: %w", err)
	}
	return nil
}

// receipt says where one message of an Append was stored.
type receipt struct {
	index    int
	position wal.Position
}

// send stops at the first failure, so that what is stored is a prefix.
func (w *writer) send(messages []wal.Message, stored chan<- receipt) {
	w.sending.Lock()
	defer w.sending.Unlock()
	for i, message := range messages {
		if w.ctx.Err() != nil {
			return
		}
		w.producer.SendAsync(w.ctx, &pulsar.ProducerMessage{Key: message.Key, Payload: message.Payload, EventTime: time.UnixMilli(message.Time)},
			func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				if err != nil {
					w.end(err)
					return
				}
				stored <- receipt{i, position(id)}
			})
	}
	_ = w.producer.FlushWithCtx(w.ctx) // it can pass over a failure, so only the callbacks count
}
