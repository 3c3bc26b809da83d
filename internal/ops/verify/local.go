package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/bitset"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/wal"
)

// Replica is the sidecar's synchronizer.
type Replica interface {
	Snapshot() *compaction.Snapshot
	Record(path string) wal.Record
	Status() status.Sidecar
	Rescan()
	Reread(source string)
}

// Local is the Site of this sidecar's own cluster.
type Local struct {
	Cluster string
	Config  func() *configs.Config
	Store   store.Reader
	Replica Replica
	// Mirrored returns what the broker has of a key with no znode.
	Mirrored func(policy.Key, policy.Entry) []byte
	// Secret returns a cluster's term and its secret. A fresh one may cost a look at its log.
	Secret func(ctx context.Context, cluster string, fresh bool) (term, secret string, err error)

	onePass sync.Mutex
	begun   atomic.Uint64
	latest  atomic.Pointer[reading]
}

// reading is one pass over the whole store, for every link of this cluster.
type reading struct {
	number uint64
	links  map[string]*linkReading
}

type linkReading struct {
	rules
	keys  int
	marks marks
	err   error // why it has no secret
}

func (l *Local) links() map[string]*linkReading {
	cfg := l.Config()
	links := map[string]*linkReading{}
	for _, link := range cfg.Links {
		if link.From == l.Cluster || link.To == l.Cluster {
			links[link.String()] = &linkReading{rules: rulesOf(cfg, link), marks: marks{}}
		}
	}
	return links
}

// addSecret gives a link's digests a secret that both ends know, and no reader.
func (l *Local) addSecret(ctx context.Context, link *linkReading, fresh bool) {
	if len(l.Config().Access) == 0 {
		return
	}
	link.term, link.secret, link.err = l.Secret(ctx, link.From, fresh)
	if link.secret == "" && link.err == nil {
		link.err = fmt.Errorf("it has not read a secret in the log of %s", link.From)
	}
}

var errNoLink = errors.New("its sidecar's configuration has no such link; give it this file")

// read returns a reading that began after the call. Callers share one, so
// however many ask, the store bears one pass at a time.
func (l *Local) read(ctx context.Context) (*reading, error) {
	asked := l.begun.Load()
	l.onePass.Lock()
	defer l.onePass.Unlock()
	if latest := l.latest.Load(); latest != nil && latest.number > asked {
		return latest, nil
	}
	next := &reading{l.begun.Add(1), l.links()}
	var asking sync.WaitGroup
	for _, link := range next.links {
		asking.Go(func() { l.addSecret(ctx, link, true) })
	}
	asking.Wait()
	snapshot := l.Replica.Snapshot()
	visited := bitset.Set{}
	visit := func(key policy.Key, znode []byte) {
		record := snapshot.Get(key.Path)
		visited.Add(record.Seq)
		stored := settings(key, znode)
		logged := stored
		if !slices.Equal(record.Entry.Doc, znode) {
			logged = settings(key, record.Entry.Doc)
		}
		for _, link := range next.links {
			if !link.Filter.Allows(key) || link.err != nil {
				continue
			}
			link.marks.add(key, link.sample(key, record, logged, stored).mark(l.Cluster))
			if stored != nil {
				link.keys++
			}
		}
	}
	err := store.Documents(ctx, l.Store, l.Config().OptIn, visit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	for _, path := range snapshot.Paths(func(seq uint64, _ bool) bool { return !visited.Has(seq) }) {
		if key := keyname.At(path); key.Kind.IsMirrored() {
			visit(key, l.Mirrored(key, snapshot.Get(path).Entry))
		} else {
			visit(key, nil)
		}
	}
	l.latest.Store(next)
	return next, nil
}

func (l *Local) tenants(ctx context.Context, q question) (tenantDigests, error) {
	if l.links()[q.Link] == nil {
		return tenantDigests{}, errNoLink
	}
	// Every znode would look like drift.
	if s := l.Replica.Status(); s.Role != status.Leader && s.Log.Sequence == 0 {
		return tenantDigests{}, fmt.Errorf("its sidecar has not read the log: %s", s.Reason)
	}
	reading, err := l.read(ctx)
	if err != nil {
		return tenantDigests{}, err
	}
	link := reading.links[q.Link]
	if link == nil {
		return tenantDigests{}, errNoLink
	}
	return tenantDigests{link.fingerprint(), link.term, link.keys, link.marks.byTenant()}, link.err
}

func (l *Local) keys(_ context.Context, q question) (map[string]string, error) {
	latest := l.latest.Load()
	if latest == nil || latest.links[q.Link] == nil {
		return nil, errors.New("its sidecar has restarted or reloaded meanwhile")
	}
	keys := map[string]string{}
	for _, tenant := range slices.Compact(slices.Sorted(slices.Values(q.Names))) {
		maps.Copy(keys, latest.links[q.Link].marks[tenant])
	}
	return keys, nil
}

// look visits the record and the znode of each path, as they are now.
func (l *Local) look(ctx context.Context, q question, visit func(rules, policy.Key, wal.Record, store.Node)) error {
	link := l.links()[q.Link]
	if link == nil {
		return errNoLink
	}
	l.addSecret(ctx, link, false)
	if link.err != nil {
		return link.err
	}
	if len(q.Names) > maxPaths {
		return fmt.Errorf("a question takes at most %d keys", maxPaths)
	}
	keys := make([]policy.Key, len(q.Names))
	records := make([]wal.Record, len(q.Names))
	for i, path := range q.Names {
		key, ok := policy.ParseKey(path, policy.Optional()...)
		if !ok || !link.Filter.Allows(key) {
			return fmt.Errorf("the link does not carry %q", path)
		}
		keys[i] = key
		records[i] = l.Replica.Record(path)
	}
	nodes, err := l.Store.Read(ctx, q.Names)
	if err != nil {
		return fmt.Errorf("cannot read the store: %w", err)
	}
	for i, node := range nodes {
		if node.Ephemeral {
			node.Data = nil
		}
		if keys[i].Kind.IsMirrored() {
			node = store.Node{Data: l.Mirrored(keys[i], records[i].Entry)}
		}
		visit(link.rules, keys[i], records[i], node)
	}
	return nil
}

func (l *Local) samples(ctx context.Context, q question) (samples, error) {
	s := l.Replica.Status()
	found := samples{Link: status.Link{State: status.Down, Error: l.Cluster + " has no leader: " + s.Reason}, Keys: map[string]sample{}}
	for _, link := range s.Links {
		if link.From+":"+link.To == q.Link {
			found.Link = link
		}
	}
	err := l.look(ctx, q, func(r rules, key policy.Key, record wal.Record, node store.Node) {
		found.Term = r.term
		sample := r.sample(key, record, settings(key, record.Entry.Doc), settings(key, node.Data))
		sample.Hidden = node.Hidden
		found.Keys[key.Path] = sample
	})
	return found, err
}

func (l *Local) documents(ctx context.Context, q question) (map[string]documents, error) {
	found := map[string]documents{}
	return found, l.look(ctx, q, func(r rules, key policy.Key, record wal.Record, node store.Node) {
		found[key.Path] = documents{r.show(key, record.Entry.Doc), r.show(key, node.Data)}
	})
}

func (r rules) show(key policy.Key, doc []byte) map[string]setting {
	units := r.shared(key, settings(key, doc))
	shown := make(map[string]setting, len(units))
	for unit, value := range units {
		shown[document.Field(unit)] = setting{document.Show(unit, value), digest(r.secret, key.Path, unit, value)}
	}
	return shown
}

// repair returns the part of a request that it carries out, or would. It scans, and never
// touches a key: to a cluster that trusts deletes, a touched key with no znode is a delete.
func (l *Local) repair(_ context.Context, asked repairRequest) (Repair, error) {
	if s := l.Replica.Status(); s.Role != status.Leader {
		return Repair{}, fmt.Errorf("it has no leader: %s", s.Reason)
	}
	repair := Repair{Cluster: l.Cluster, Rescan: asked.Rescan, Reread: []string{}}
	for _, link := range l.Config().Links.Into(l.Cluster) {
		if slices.Contains(asked.Reread, link.From) {
			repair.Reread = append(repair.Reread, link.From)
		}
	}
	if asked.DryRun {
		return repair, nil
	}
	if repair.Rescan {
		l.Replica.Rescan()
	}
	for _, source := range repair.Reread {
		l.Replica.Reread(source)
	}
	return repair, nil
}
