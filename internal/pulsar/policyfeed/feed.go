// Package policyfeed follows the topic in which brokers keep the policies of a
// namespace's topics, since no route lists those and no store reports their changes.
package policyfeed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
)

const (
	retryPause = time.Second
	// syncTimeout is how long a Sync waits for any progress.
	syncTimeout = 10 * time.Second
)

// Options say which namespace to follow.
type Options struct {
	Namespace string
	Broker    *admin.Client
	Client    *SharedClient
	// Changed gets the short name of each topic whose policies change after the first Sync. It must not block.
	Changed func(topic string)
}

// Feed is safe for concurrent use.
type Feed struct {
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	decoder decoder
	opening sync.Mutex

	mu       sync.Mutex // never held for I/O
	sources  []*source
	synced   bool
	policies map[scoped]Policies
	progress wait.Broadcast
}

// Policies is one scope of a topic's.
type Policies struct {
	// Document has the fields that are mirrored, and is nil if the broker has no policies at all.
	Document []byte
	// Events counts the changes that were read.
	Events int
	// Err says why the last one could not be.
	Err error

	clusters []any
}

type scoped struct{ topic, scope string }

// source is the topic, or one of its partitions.
type source struct {
	reader pulsar.Reader
	read   pulsar.MessageID // the last one, or nil
}

// New returns a feed that reads nothing until Sync, and no more once ctx ends.
func New(ctx context.Context, options Options) *Feed {
	f := &Feed{options: options, policies: map[scoped]Policies{}}
	f.decoder.fetch = func(ctx context.Context, version int64) (admin.Schema, error) {
		return options.Broker.SchemaVersion(ctx, admin.PersistentTopic(options.Namespace, policy.PolicyTopic), version)
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f
}

// Close lets go of the topic, or it would be made again after its namespace's delete.
func (f *Feed) Close() { f.cancel() }

// WhileOpen returns a context that Close ends too.
func (f *Feed) WhileOpen(ctx context.Context) (_ context.Context, release func()) {
	return wait.Either(ctx, f.ctx)
}

// State reports whether a Sync has succeeded, and whether there is a topic to follow.
func (f *Feed) State() (synced, following bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.synced, len(f.sources) > 0
}

// Get means nothing until a Sync has succeeded.
func (f *Feed) Get(topic, scope string) Policies {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.policies[scoped{topic, scope}]
}

// Omits reports whether a topic has replication clusters of its own, and a cluster is not among them.
func (f *Feed) Omits(topic, cluster string) bool {
	clusters := f.Get(topic, policy.LocalScope).clusters
	if len(clusters) == 0 {
		clusters = f.Get(topic, policy.GlobalScope).clusters
	}
	return len(clusters) > 0 && !slices.Contains(clusters, any(cluster))
}

// OwnList is a topic's own replication clusters.
type OwnList struct {
	Topic, Scope string
	Clusters     []string
}

// Naming returns, in order, the lists that name a cluster.
func (f *Feed) Naming(cluster string) (lists []OwnList) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for at, p := range f.policies {
		if !slices.Contains(p.clusters, any(cluster)) {
			continue
		}
		list := OwnList{Topic: at.topic, Scope: at.scope}
		for _, name := range p.clusters {
			list.Clusters = append(list.Clusters, fmt.Sprint(name))
		}
		lists = append(lists, list)
	}
	slices.SortFunc(lists, func(a, b OwnList) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Scope, b.Scope)) })
	return lists
}

// Sync returns once every change from before the call has been read.
func (f *Feed) Sync(ctx context.Context) error {
	ctx, release := f.WhileOpen(ctx)
	defer release()
	// The library takes no context, and a question that meets a reader's close can block for ever.
	sources, err := wait.Call(ctx, func() ([]*source, error) { return f.open(ctx) })
	for _, s := range sources {
		if err == nil {
			err = f.catchUp(ctx, s)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot read the policies of the topics of %s: %w", f.options.Namespace, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.synced = true
	return nil
}

func (f *Feed) open(ctx context.Context) ([]*source, error) {
	f.opening.Lock()
	defer f.opening.Unlock()
	if err := f.ctx.Err(); err != nil || len(f.sources) > 0 {
		return f.sources, err
	}
	topics, err := f.options.Broker.PolicyTopics(ctx, f.options.Namespace)
	var sources []*source
	for _, topic := range topics {
		if err == nil {
			sources, err = f.connect(ctx, topic, sources)
		}
	}
	for _, s := range sources {
		if err != nil {
			s.reader.Close()
		} else {
			go f.follow(s)
		}
	}
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sources = sources
	return sources, nil
}

func (f *Feed) connect(ctx context.Context, topic admin.Topic, sources []*source) ([]*source, error) {
	client, err := f.options.Client.get()
	if err != nil {
		return sources, err
	}
	_ = f.options.Broker.Load(ctx, topic) // else the reader's lookup does it
	reader, err := client.CreateReader(pulsar.ReaderOptions{
		Topic: topic.String(), StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true, SubscriptionRolePrefix: "geosync",
	})
	if err != nil {
		return sources, err
	}
	return append(sources, &source{reader: reader}), nil
}

func (f *Feed) follow(s *source) {
	defer s.reader.Close()
	for {
		message, err := s.reader.Next(f.ctx)
		if err != nil {
			if !wait.Sleep(f.ctx, retryPause) {
				return
			}
			continue
		}
		e, err := f.decoder.decode(f.ctx, message.Key(), message.SchemaVersion(), message.Payload())
		for errors.Is(err, errNoSchema) && wait.Sleep(f.ctx, retryPause) {
			e, err = f.decoder.decode(f.ctx, message.Key(), message.SchemaVersion(), message.Payload())
		}
		if f.note(e, err) {
			f.options.Changed(e.topic)
		}
		f.advance(s, message.ID())
	}
}

// advance comes last, so that a Sync ends only once its changes have been reported.
func (f *Feed) advance(s *source, id pulsar.MessageID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s.read = id
	f.progress.Announce()
}

// note reports whether the change is news.
func (f *Feed) note(e event, err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e.topic == "" {
		return false
	}
	f.policies[e.scoped] = Policies{Document: e.document, Events: f.policies[e.scoped].Events + 1, Err: err, clusters: e.clusters}
	return f.synced
}

func (f *Feed) catchUp(ctx context.Context, s *source) error {
	last, err := wait.Call(ctx, s.reader.GetLastMessageID)
	if err != nil || last.EntryID() < 0 {
		return err
	}
	for {
		f.mu.Lock()
		read, progress := s.read, f.progress.Next()
		f.mu.Unlock()
		if read != nil && compare(read, last) >= 0 {
			return nil
		}
		select {
		case <-progress:
		case <-time.After(syncTimeout):
			return errors.New("the broker sends no more of them")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func compare(a, b pulsar.MessageID) int {
	return cmp.Or(cmp.Compare(a.LedgerID(), b.LedgerID()), cmp.Compare(a.EntryID(), b.EntryID()), cmp.Compare(max(a.BatchIdx(), 0), max(b.BatchIdx(), 0)))
}
