package sim

import (
	"context"
	"maps"

	"geosync/internal/store"
	oxiakeys "geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
)

// oxia is a store whose shards each take a write in their own time. Terms reach it through the real package keys.
type oxia struct {
	site      *site
	namespace *oxiatest.Namespace
	keys      oxiakeys.Keys // whose calls take no time
	direct    map[string]bool
	nodes     map[string]store.Node // as read since the last change
}

func newOxia(s *site) *oxia {
	o := &oxia{site: s, direct: map[string]bool{}, nodes: map[string]store.Node{}}
	o.namespace = oxiatest.New(pick(s.world, 1, 2, 3), func() int64 { return epoch.Add(s.now).UnixMilli() })
	o.namespace.Changed = func(*wire.Changes) { clear(o.nodes) }
	o.keys = oxiakeys.Keys{Transport: o.namespace, Cluster: s.name}
	return o
}

func (o *oxia) Get(path string) store.Node {
	if _, known := o.nodes[path]; !known {
		nodes, _ := o.keys.Read(context.Background(), []string{path}) // nothing comes between
		o.nodes[path] = nodes[0]
	}
	return o.nodes[path]
}

func (o *oxia) Direct(path string) bool { return o.direct[path] }
func (o *oxia) Checkpoint() []byte      { return o.Get(store.CheckpointPath(o.site.name)).Data }
func (o *oxia) Reader() store.Reader    { return o.keys }

func (o *oxia) Write(op store.Op) error {
	_, err := o.keys.Apply(context.Background(), op)
	if err == nil {
		o.direct[op.Path] = true
	}
	return err
}

func (o *oxia) lease(name string) store.Lease {
	l, err := o.keys.Claim(context.Background(), name, func(context.Context) error { return nil })
	must(err)
	return instantLease{o.keys, l.Apply, func() {}}
}

func (o *oxia) backUp() func() {
	namespace := o.namespace.Backup()
	direct := maps.Clone(o.direct)
	return func() {
		o.namespace.Restore(namespace)
		o.direct = maps.Clone(direct)
		clear(o.nodes)
		o.site.store.Restore(o.site.store.Backup) // for its sessions
	}
}
