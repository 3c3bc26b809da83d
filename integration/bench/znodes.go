package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/wait"
)

const (
	// opsPerMulti keeps a multi of namespaces within ZooKeeper's default limit of 1 MiB.
	opsPerMulti    = 1000
	multisInFlight = 4
	sessionTimeout = time.Minute
	// bareRoot lies outside the store, so no broker or sidecar hears of what a baseline writes.
	bareRoot = "/bare"
	// bounced is how the library reports the gateway's request to send a multi again.
	bounced = "unknown error: -4"
)

var openACL = zk.WorldACL(zk.PermAll)

// znode is a path in a store, and its data. A container has none.
type znode struct {
	path string
	data []byte
}

// dial opens a session that ends with ctx, which also frees a call that hangs.
func dial(ctx context.Context, addr string) (*zk.Conn, error) {
	conn, _, err := zk.Connect([]string{addr}, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithMaxConnBufferSize(store.MaxCapacity))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	return conn, lab.Until(ctx, sessionTimeout, "a session on "+addr, func(context.Context) error {
		_, _, err := conn.Exists("/")
		return err
	})
}

func zooKeeperOf(c *lab.Cluster) string { return c.ZooKeeper.Addrs()[0] }

// insist sends a write as a broker does: in a multi, again for as long as it is bounced.
func insist(conn *zk.Conn, ops ...any) error {
	for deadline := time.Now().Add(patience); ; {
		if _, err := conn.Multi(ops...); err == nil || err.Error() != bounced || time.Now().After(deadline) {
			return err
		}
	}
}

// inBulk sends an op for each znode of a level, in large multis of which several are in flight.
func inBulk(conn *zk.Conn, level []znode, op func(znode) any) error {
	var group errgroup.Group
	group.SetLimit(multisInFlight)
	for chunk := range slices.Chunk(level, opsPerMulti) {
		group.Go(func() error {
			ops := make([]any, len(chunk))
			for i, z := range chunk {
				ops[i] = op(z)
			}
			if _, err := conn.Multi(ops...); err != nil {
				return fmt.Errorf("the multi from %s on: %w", chunk[0].path, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// makeParents creates what is missing above a znode.
func makeParents(conn *zk.Conn, znode string) error {
	parent := path.Dir(znode)
	if exists, _, err := conn.Exists(parent); exists || err != nil {
		return err
	}
	if err := makeParents(conn, parent); err != nil {
		return err
	}
	_, err := conn.Create(parent, nil, zk.FlagPersistent, openACL)
	return err
}

func (d dataSet) create(conn *zk.Conn, root string) error {
	for _, level := range d {
		if err := makeParents(conn, root+level[0].path); err != nil {
			return err
		}
		if err := inBulk(conn, level, func(z znode) any { return &zk.CreateRequest{Path: root + z.path, Data: z.data, Acl: openACL} }); err != nil {
			return err
		}
	}
	return nil
}

func (d dataSet) delete(conn *zk.Conn, root string) error {
	for _, level := range slices.Backward(d) {
		if err := deleteLevel(conn, root, level); err != nil {
			return err
		}
	}
	return nil
}

func deleteLevel(conn *zk.Conn, root string, level []znode) error {
	if level[0].data != nil {
		return inBulk(conn, level, func(z znode) any { return &zk.DeleteRequest{Path: root + z.path, Version: -1} })
	}
	// ZooKeeper reaps empty containers each minute, and one that is gone would fail a whole multi.
	for _, z := range level {
		if err := conn.Delete(root+z.path, -1); err != nil && !errors.Is(err, zk.ErrNoNode) {
			return fmt.Errorf("delete %s: %w", z.path, err)
		}
	}
	return nil
}

// family is a znode and how many children it should have.
type family struct {
	path     string
	children int32
}

// awaitFamilies asks only about the first family that is not whole, and lists no children,
// so its cost does not grow with the data.
func awaitFamilies(ctx context.Context, conn *zk.Conn, root string, families []family) error {
	const poll = 10 * time.Millisecond
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("not in time"))
	defer cancel()
	for len(families) > 0 {
		want := families[0]
		_, stat, err := conn.Exists(root + want.path)
		switch {
		case err != nil:
			return err
		case stat.NumChildren >= want.children:
			families = families[1:]
		case !wait.Sleep(ctx, poll):
			return fmt.Errorf("%s has %d of %d children: %w", want.path, stat.NumChildren, want.children, context.Cause(ctx))
		}
	}
	return nil
}
