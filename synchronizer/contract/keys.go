package contract

import (
	"fmt"
	"slices"
	"strings"

	"geosync/internal/store"
	"geosync/policy"
)

func create(path, data string) store.Op {
	return store.Op{Verb: store.Create, Path: path, Data: []byte(data)}
}

func set(path, data string, version int64) store.Op {
	return store.Op{Verb: store.Set, Path: path, Data: []byte(data), Version: version}
}

func remove(path string, version int64) store.Op {
	return store.Op{Verb: store.Delete, Path: path, Version: version}
}

func (c storeCase) apply(lease store.Lease, ops ...store.Op) []store.Stat {
	c.t.Helper()
	stats, err := lease.Apply(c.ctx, ops, []byte("applied"))
	must(c.t, err)
	equal(c.t, "the number of stats", len(stats), len(ops))
	return stats
}

func (c storeCase) read(lease store.Lease, path string) store.Node {
	c.t.Helper()
	nodes, err := lease.Read(c.ctx, []string{path})
	must(c.t, err)
	return nodes[0]
}

// applyAndRead sees that Read finds what Apply wrote and reported.
func (c storeCase) applyAndRead(lease store.Lease, ops ...store.Op) []store.Stat {
	c.t.Helper()
	stats := c.apply(lease, ops...)
	var paths []string
	for _, op := range ops {
		paths = append(paths, op.Path)
	}
	nodes, err := lease.Read(c.ctx, paths)
	must(c.t, err)
	for i, op := range ops {
		equal(c.t, op.Path, nodes[i], store.Node{Exists: true, Data: op.Data, Stat: stats[i], Open: true, OpenParent: true})
	}
	return stats
}

func (c storeCase) listed(lease store.Lease, root string, depth int) string {
	c.t.Helper()
	paths, err := store.List(c.ctx, lease, root, depth)
	must(c.t, err)
	return strings.Join(paths, " ")
}

func (c storeCase) versions() {
	lease := c.lead(c.Open(), "a")
	made := c.applyAndRead(lease, create("/admin/a", "one"))[0]
	last, seen := made, map[int64]bool{made.Version: true}
	isEdit := func(what string, next store.Stat) {
		c.t.Helper()
		if seen[next.Version] || !next.Edited || next.Created != made.Created || next.CreatedAt != made.CreatedAt || next.Modified <= last.Modified {
			c.t.Fatalf("%s turned %+v into %+v", what, last, next)
		}
		last, seen[next.Version] = next, true
	}
	equal(c.t, "a new key is edited", made.Edited, false)
	isEdit("a set", c.applyAndRead(lease, set("/admin/a", "two", made.Version))[0])
	c.Put("/admin/a", []byte("direct"))
	node := c.read(lease, "/admin/a")
	equal(c.t, "after a direct write", string(node.Data), "direct")
	isEdit("a direct write", node.Stat)
	isEdit("a set of any version", c.apply(lease, set("/admin/a", "four", store.AnyVersion))[0])
	equal(c.t, "a delete's stat", c.apply(lease, remove("/admin/a", last.Version))[0], store.Stat{})
	if again := c.applyAndRead(lease, create("/admin/a", "five"))[0]; again.Edited || again.Modified <= last.Modified {
		c.t.Fatalf("a key made again has %+v", again)
	}
}

func (c storeCase) conflicts() {
	lease := c.lead(c.Open(), "a")
	made := c.apply(lease, create("/admin/a", "a"), create("/admin/b", "b"), create("/admin/b/child", "c"))
	for name, doomed := range map[string]store.Op{
		"create of what exists":     create("/admin/b", "x"),
		"set of what is missing":    set("/admin/none", "x", store.AnyVersion),
		"set of another version":    set("/admin/b", "x", made[1].Version+1),
		"delete of what is missing": remove("/admin/none", store.AnyVersion),
		"delete of another version": remove("/admin/b/child", made[2].Version+1),
		"delete of a parent":        remove("/admin/b", made[1].Version),
	} {
		want, target := c.read(lease, "/admin/a"), c.read(lease, doomed.Path)
		_, err := lease.Apply(c.ctx, []store.Op{set("/admin/a", name, want.Stat.Version), doomed}, []byte("doomed"))
		wantError(c.t, name, err, store.ErrConflict)
		if stat, landed := store.Landed(err)["/admin/a"]; landed {
			want.Data, want.Stat = []byte(name), stat
		}
		equal(c.t, name, c.read(lease, "/admin/a"), want)
		equal(c.t, name, c.read(lease, doomed.Path), target)
		c.checkpointIs(lease, []byte("applied"))
	}
	c.apply(lease, remove("/admin/b/child", made[2].Version), remove("/admin/b", made[1].Version))
	equal(c.t, "after deleting a child and its parent", c.listed(lease, "/admin", 3), "/admin/a")
}

// landings sees that a later term can tell a change that has landed from one that has not, whoever wrote the key since.
func (c storeCase) landings() {
	lease := c.lead(c.Open(), "a")
	ops := []store.Op{create("/admin/a", "one"), set("/admin/a", "two", store.AnyVersion), create("/admin/a", "doomed")}
	ops[0].Record, ops[1].Record = 7, 8
	c.apply(lease, ops[0])
	_, err := lease.Apply(c.ctx, ops[1:], []byte("doomed"))
	wantError(c.t, "a create of what exists", err, store.ErrConflict)
	c.Put("/admin/a", []byte("direct"))
	_, landed := store.Landed(err)["/admin/a"]
	equal(c.t, "the key names the record", c.read(lease, "/admin/a").Stat.Record == 8, landed)
}

func (c storeCase) containers() {
	lease := c.lead(c.Open(), "a")
	c.apply(lease, create("/admin/a", "a"))
	equal(c.t, "under a parent", c.read(lease, "/admin/a/b"), store.Node{OpenParent: true})
	equal(c.t, "under no parent", c.read(lease, "/admin/a/b/c/d"), store.Node{Orphan: true})

	c.applyAndRead(lease, create("/admin/x/y/1", "1"), set("/admin/a", "after a container", store.AnyVersion), create("/admin/x/y/2", "2"))
	for _, path := range []string{"/admin/x/y/3", "/admin/x/z/1"} { // the hint may be wrong
		c.applyAndRead(lease, store.Op{Verb: store.Create, Path: path, Data: []byte("hinted"), Orphan: true})
	}
	parent := c.read(lease, "/admin/x/y")
	if !parent.Exists || len(parent.Data) != 0 || !parent.HasChildren {
		c.t.Fatalf("the container is %+v", parent)
	}
	// A legacy namespace lies under a container that lies under its tenant.
	c.apply(lease, create("/admin/tenant", "tenant"), create("/admin/tenant/cluster/namespace", "namespace"))
	equal(c.t, "a container's parent", string(c.read(lease, "/admin/tenant").Data), "tenant")
	equal(c.t, "a container's child", string(c.read(lease, "/admin/tenant/cluster/namespace").Data), "namespace")
}

func (c storeCase) list() {
	lease := c.lead(c.Open(), "a")
	equal(c.t, "a missing root", c.listed(lease, "/admin/r", 2), "")
	c.apply(lease, create("/admin/r/a/b/c", "x"), create("/admin/rival", "x"))
	c.Put("/admin/r/d+%C3%A9", []byte("x"))
	equal(c.t, "depth 1", c.listed(lease, "/admin/r", 1), "/admin/r/a /admin/r/d+%C3%A9")
	equal(c.t, "depth 2", c.listed(lease, "/admin/r", 2), "/admin/r/a /admin/r/a/b /admin/r/d+%C3%A9")
	equal(c.t, "a leaf", c.listed(lease, "/admin/rival", 5), "")
}

func (c storeCase) documents() {
	const topics = "/admin/partitioned-topics/t/"
	keys := []string{
		topics + "c/n/non-persistent/old", topics + "c/persistent/persistent/old", topics + "n/persistent/new",
		"/admin/policies/t", "/admin/policies/t/c/n", "/admin/policies/t/n",
	}
	lease := c.lead(c.Open(), "a")
	for _, path := range keys {
		c.apply(lease, create(path, "x"))
	}
	var found []string
	must(c.t, store.Documents(c.ctx, lease, nil, func(key policy.Key, _ []byte) { found = append(found, key.Path) }))
	slices.Sort(found)
	equal(c.t, "the keys", strings.Join(found, " "), strings.Join(keys, " "))
}

func (c storeCase) largest() {
	const count, overhead = 500, 128
	s := c.Open()
	lease := c.lead(s, "a")
	capacity, err := s.Capacity(c.ctx)
	must(c.t, err)
	var many []store.Op
	for i := range count { // each needs three containers of its own
		path := fmt.Sprintf("/admin/partitioned-topics/tenant-%d/namespace/persistent/topic", i)
		many = append(many, create(path, strings.Repeat("x", store.MinCapacity/count-overhead-len(path))))
	}
	for _, ops := range [][]store.Op{many, {create("/admin/big/one", strings.Repeat("x", capacity))}} {
		_, err := lease.Apply(c.ctx, ops, make([]byte, 16<<10))
		must(c.t, err)
		last := ops[len(ops)-1]
		equal(c.t, "bytes read back", len(c.read(lease, last.Path).Data), len(last.Data))
	}
}
