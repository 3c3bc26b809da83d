// Package topic implements wal.Log on a Pulsar topic.
//
// Every reader and writer has a client, and so connections, of its own. Thus
// none inherits a dead connection, and giving one up never waits for another.
package topic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/wal"
)

const (
	// requestTimeout bounds each of the library's requests, with its retries.
	requestTimeout = 3 * time.Second
	// keepAlive makes the library drop a silent connection after 6 to 9 s.
	keepAlive = 3 * time.Second
	// closeWait is how long Close waits for the broker; the rest goes on behind.
	closeWait = 500 * time.Millisecond
)

var errClosed = errors.New("closed")

// Options says which log to use.
type Options struct {
	Cluster      string            // whose log it is
	URL          string            // pulsar:// or pulsar+ssl://
	ListenerName string            // the brokers' advertised listener, or empty
	Admin        *admin.Client     // nil for a peer's log, which cannot be acquired
	Credentials  *auth.Credentials // nil for none
	Logger       *slog.Logger
}

// Log is a wal.Log. Its methods may run side by side.
type Log struct {
	options Options
	topic   string
	metrics *prometheus.Registry // never exported
	ctx     context.Context
	end     context.CancelCauseFunc
}

var _ wal.Log = (*Log)(nil)

// Open checks the options. It does not connect, and reads no credential.
func Open(options Options) (*Log, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Credentials = cmp.Or(options.Credentials, auth.New(options.Cluster, auth.Settings{}))
	l := &Log{options: options, topic: admin.LogTopic(options.Cluster), metrics: prometheus.NewRegistry()}
	client, err := pulsar.NewClient(l.clientOptions(options.URL, requestTimeout, keepAlive))
	if err != nil {
		return nil, fmt.Errorf("the Pulsar URL %q: %w", options.URL, err)
	}
	client.Close()
	l.ctx, l.end = context.WithCancelCause(context.Background())
	return l, nil
}

// Close ends the log's readers and writers.
func (l *Log) Close() { l.end(errClosed) }

// lifetime is that of a reader or writer. Its context ends with the cause.
type lifetime struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	released chan struct{}
}

func (l *Log) newLifetime() lifetime {
	ctx, end := context.WithCancelCause(l.ctx)
	return lifetime{ctx, end, make(chan struct{})}
}

// Close implements wal.Reader and wal.Writer.
func (t lifetime) Close() {
	t.end(errClosed)
	select {
	case <-t.released:
	case <-time.After(closeWait):
	}
}

// start makes a client and runs open, which may block, on it. Once the lifetime
// has ended, even if that was before open returned, it calls the function that
// open gave, and closes the client.
func (l *Log) start(ctx context.Context, t lifetime, overhear func(string), open func(pulsar.Client) (release func(), err error)) error {
	opened := make(chan struct{})
	go func() {
		defer close(t.released)
		url, err := l.answeringURL(t.ctx)
		if err != nil {
			t.end(err)
			return
		}
		client, err := l.newClient(l.clientOptions(url, requestTimeout, keepAlive), overhear, t.end)
		if err != nil {
			t.end(err)
			return
		}
		defer client.Close()
		release, err := l.openPlain(client, open)
		if err != nil {
			t.end(explainCode(l.Explain(err)))
			return
		}
		defer release()
		close(opened)
		<-t.ctx.Done()
	}()
	select {
	case <-opened:
	case <-t.ctx.Done():
	case <-ctx.Done():
		t.end(context.Cause(ctx))
	}
	return context.Cause(t.ctx)
}

func (l *Log) openPlain(client pulsar.Client, open func(pulsar.Client) (func(), error)) (func(), error) {
	partitions, err := client.TopicPartitions(l.topic)
	if err != nil {
		return nil, err
	}
	if partitions[0] != l.topic {
		return nil, errors.New("the topic is partitioned, and a log must not be: delete it with pulsar-admin topics delete-partitioned-topic")
	}
	return open(client)
}

// explainCode reads the broker's error codes, which the library passes on only as text.
func explainCode(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "TopicNotFound"):
		return fmt.Errorf("%w (%w)", wal.ErrNoLog, err)
	case strings.Contains(text, "TopicTerminated"):
		return fmt.Errorf("the topic is terminated, as a cluster-wide migration does, and takes no more records (%w)", err)
	case strings.Contains(text, "ProducerFenced"), strings.Contains(text, "ProducerBusy"):
		return fmt.Errorf("%w (%w)", errHeld, err)
	}
	return err
}

// steady is a back-off that does not grow.
type steady time.Duration

func (s steady) Next() time.Duration       { return time.Duration(s) }
func (s steady) IsMaxBackoffReached() bool { return false }
func (s steady) Reset()                    {}
