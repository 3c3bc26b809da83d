package topics

import (
	"context"
	"sync"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

// Broker is the admin client that the reconciler shares with the hold rules.
type Broker struct {
	*admin.Client
	busy sync.Map // by path
	// cleared has the paths of partitioned topics whose last attempt left nothing.
	// It stands in for a question, since no route lists a topic's policies.
	cleared sync.Map
}

// HasLeftovers reports whether a key may have anything here that a new key of
// its name would inherit. A key that is being worked on counts, so that its
// znode does not go halfway through the work.
func (b *Broker) HasLeftovers(ctx context.Context, key policy.Key) (bool, error) {
	before := b.IsClearing(key)
	topics, err := b.Topics(ctx, key)
	left := len(topics) > 0
	if err == nil && !left {
		left, err = b.mayHaveSettings(ctx, key)
	}
	return before || b.IsClearing(key) || left, err
}

// mayHaveSettings covers a namespace's local policies, and a partitioned topic's
// schemas and policies.
func (b *Broker) mayHaveSettings(ctx context.Context, key policy.Key) (bool, error) {
	if key.Kind == policy.Namespace {
		return b.MayHaveLocalPolicies(ctx, key.Namespace)
	}
	if _, cleared := b.cleared.Load(key.Path); cleared {
		return false, nil
	}
	// Elsewhere the broker cannot delete them, so the sweep would never end.
	return b.ServesNamespace(ctx, key.Namespace)
}

// IsClearing reports whether a key's topics are being deleted right now.
func (b *Broker) IsClearing(key policy.Key) bool {
	_, busy := b.busy.Load(key.Path)
	return busy
}

// claim is safe without a count, since a key has one job at a time.
func (b *Broker) claim(key policy.Key) (release func()) {
	b.busy.Store(key.Path, nil)
	return func() { b.busy.Delete(key.Path) }
}
