package refresh

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
)

const (
	refreshTimeout = 30 * time.Second
	// retryInterval spaces the tries of keys that failed. A broker's cache may have expired meanwhile.
	retryInterval  = 5 * time.Second
	keysPerRead    = 200
	parallelTopics = 8
	// topicsPerPass keeps a revocation from waiting behind a bulk change of topics.
	topicsPerPass = 5000
)

// change is a key as a broker is to have it.
type change struct {
	key      policy.Key
	seq      uint64
	document []byte
	revision store.Revision // of its znode, or 0 for none
	retried  bool           // it is due only because it has failed
}

// target is a broker to refresh.
type target struct {
	name   string
	direct bool // it is off the gateway
}

func (to target) mark() string {
	if to.direct {
		return ""
	}
	return store.RefreshMark(time.Now())
}

func (f failure) isFinal() bool { return errors.Is(f.err, admin.ErrNoRefresh) }

// keepUp refreshes a broker for as long as it is active and has no watch.
func (t *term) keepUp(ctx context.Context, name string) {
	var retried time.Time
	for {
		t.mu.Lock()
		b := t.brokers[name]
		needed := b.watchless && slices.Contains(t.active, name)
		blocked := b.obstacle != nil
		t.mu.Unlock()
		if !needed {
			return
		}
		retry := time.Since(retried) >= retryInterval
		if retry || !blocked {
			t.catchUp(ctx, name, retry)
		}
		if retry {
			retried = time.Now()
		}
		if !wait.Sleep(ctx, catchUpInterval) {
			return
		}
	}
}

func (t *term) catchUp(ctx context.Context, name string, retry bool) {
	changes, applied := t.due(name, retry)
	changes, upTo := onePass(changes, applied)
	changes, obstacle := t.unread(ctx, name, changes)
	failed := map[string]failure{}
	to := target{name: name}
	if len(changes) > 0 && obstacle == nil {
		to.direct, obstacle = t.isDirect(ctx, name)
	}
	if len(changes) > 0 && obstacle == nil {
		failed, obstacle = t.refreshAll(ctx, to, changes)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.brokers[name]
	if !b.watchless || ctx.Err() != nil {
		return
	}
	b.obstacle = obstacle
	if obstacle != nil {
		return
	}
	if b.refreshed == nil {
		b.refreshed, b.failed = map[string]store.Revision{}, map[string]failure{}
	}
	for _, c := range changes {
		delete(b.failed, c.key.Path)
		b.refreshed[c.key.Path] = c.revision
	}
	maps.Copy(b.failed, failed)
	b.upTo = max(b.upTo, upTo)
	if upTo == applied {
		b.behindSince = time.Time{}
	}
}

func (c change) isTopic() bool { return c.key.Kind == policy.PartitionedTopic }

// onePass leaves out the latest of too many topics, and returns the sequence up to which none is left out.
func onePass(changes []change, applied uint64) (_ []change, upTo uint64) {
	var seqs []uint64
	for _, c := range changes {
		if c.isTopic() && !c.retried {
			seqs = append(seqs, c.seq)
		}
	}
	if len(seqs) <= topicsPerPass {
		return changes, applied
	}
	slices.Sort(seqs)
	upTo = seqs[topicsPerPass-1]
	return slices.DeleteFunc(changes, func(c change) bool { return c.isTopic() && c.seq > upTo }), upTo
}

// due returns what a broker is to read, in order, and the sequence that it then has.
func (t *term) due(name string, retry bool) (changes []change, applied uint64) {
	t.mu.Lock()
	b := t.brokers[name]
	after, failed := b.upTo, maps.Clone(b.failed)
	t.mu.Unlock()
	paths, applied := t.Replica.Since(after)
	if retry {
		for path, f := range failed {
			if !f.isFinal() {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		key, ok := policy.ParseKey(path, t.OptIn...)
		if !ok || key.Kind.IsControl() || key.Kind.IsMirrored() {
			continue
		}
		// One that is not applied yet comes again once it is.
		if record := t.Replica.Record(path); record.Seq <= applied {
			changes = append(changes, change{key: key, seq: record.Seq, document: record.Entry.Doc, retried: record.Seq <= after})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return policy.ApplyOrder(a.key, a.document == nil, b.key, b.document == nil) })
	return changes, applied
}

// unread leaves out the keys whose records changed no znode. An equal document would not
// show that, since the broker may have cached one in between.
func (t *term) unread(ctx context.Context, name string, changes []change) ([]change, error) {
	for some := range slices.Chunk(changes, keysPerRead) {
		if err := t.readRevisions(ctx, some); err != nil {
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.brokers[name]
	changes = slices.DeleteFunc(changes, func(c change) bool {
		_, hasFailed := b.failed[c.key.Path]
		return !hasFailed && c.revision != 0 && b.refreshed[c.key.Path] == c.revision
	})
	if len(changes) > 0 && b.behindSince.IsZero() {
		b.behindSince = time.Now()
	}
	return changes, nil
}

func (t *term) readRevisions(ctx context.Context, changes []change) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.key.Path
	}
	nodes, err := t.Store.Read(ctx, paths)
	for i, node := range nodes {
		changes[i].revision = node.Stat.Modified
	}
	return err
}

// refreshAll has a broker read each key, and then load again the topics of each changed
// namespace, which keep the policies that they were loaded with.
func (t *term) refreshAll(ctx context.Context, to target, changes []change) (map[string]failure, error) {
	failed := map[string]failure{}
	// Topics come last, since they may be many and change nobody's access.
	topics := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !c.isTopic() })
	changes = slices.DeleteFunc(slices.Clone(changes), change.isTopic)
	if err := t.refreshEach(ctx, to, changes, 1, failed); err != nil {
		return nil, err
	}
	unloads := map[string]error{}
	for _, c := range changes {
		namespace := c.key.Namespace
		if _, hasFailed := failed[c.key.Path]; hasFailed || c.key.Kind != policy.Namespace && c.key.Kind != policy.TopicPolicies {
			continue
		}
		if _, done := unloads[namespace]; !done {
			unloads[namespace] = t.unload(ctx, to.name, namespace)
		}
		if err := unloads[namespace]; err != nil {
			failed[c.key.Path] = failure{c.seq, err}
		}
	}
	return failed, t.refreshEach(ctx, to, topics, parallelTopics, failed)
}

// refreshEach notes the keys that fail. It gives up on a broker that does not answer.
func (t *term) refreshEach(ctx context.Context, to target, changes []change, parallel int, failed map[string]failure) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	errs := make([]error, len(changes))
	for i, c := range changes {
		group.Go(func() error {
			if c.key.Kind == policy.TopicPolicies {
				t.moving.Lock()
				defer t.moving.Unlock()
			}
			ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
			defer cancel()
			if to.direct && c.key.Kind == policy.Namespace {
				t.outdate(ctx, c.key.Path)
			}
			errs[i] = t.Brokers.Refresh(ctx, to.name, c.key, c.document, to.mark())
			if errors.As(errs[i], new(*url.Error)) {
				return errs[i]
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, c := range changes {
		if errs[i] != nil {
			failed[c.key.Path] = failure{c.seq, errs[i]}
		}
	}
	return nil
}

// outdate gives a znode a new version, so that a broker rewrites what it reads and not what it has
// cached, to which it adds defaults. If this fails, somebody else has written the znode.
func (t *term) outdate(ctx context.Context, path string) {
	nodes, err := t.Store.Read(ctx, []string{path})
	if err == nil && len(nodes[0].Data) > 0 {
		_, _ = t.Store.ApplyWhile(ctx, admin.LogTenantKey, []store.Op{{Verb: store.Set, Path: path, Data: nodes[0].Data, Version: nodes[0].Stat.Version}})
	}
}

func (t *term) unload(ctx context.Context, broker, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	bundles, err := t.Brokers.Bundles(ctx, broker, namespace)
	if err != nil {
		return err
	}
	errs := make([]error, len(bundles))
	eachOf(bundles, func(i int, bundle string) { errs[i] = t.Brokers.UnloadBundle(ctx, broker, namespace, bundle) })
	return errors.Join(errs...)
}
