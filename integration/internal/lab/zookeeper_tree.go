package lab

import (
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// zooKeeperTree is the znodes below a chroot.
type zooKeeperTree struct {
	zooKeeper *ZooKeeper
	chroot    string
}

// Store returns the znodes below chroot, which is "" or "/" for all of them.
func (z *ZooKeeper) Store(chroot string) *Store {
	chroot = strings.TrimSuffix(path.Join("/", chroot), "/")
	return &Store{tree: zooKeeperTree{z, chroot}, zooKeeper: z, chroot: chroot}
}

// Connect opens a session on a member that is neither down nor frozen. The caller closes it.
func (z *ZooKeeper) Connect() (*zk.Conn, error) {
	var addrs []string
	for _, m := range z.Members {
		if m.responsive() {
			addrs = append(addrs, m.Addr)
		}
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("ZooKeeper %s is down or frozen", z.Hosts())
	}
	conn, events, err := zk.Connect(addrs, storeTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	timeout := time.After(storeTimeout)
	for conn.State() != zk.StateHasSession {
		select {
		case <-events:
		case <-timeout:
			conn.Close()
			return nil, fmt.Errorf("ZooKeeper %s gave no session within %s", z.Hosts(), storeTimeout)
		}
	}
	return conn, nil
}

// session calls do with the full path of key. Opening a session is a write,
// so the member that grants it has caught up with every earlier one.
func (s zooKeeperTree) session(key string, do func(conn *zk.Conn, znode string) error) error {
	conn, err := s.zooKeeper.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := do(conn, path.Join("/", s.chroot, key)); err != nil {
		return fmt.Errorf("znode %s: %w", key, err)
	}
	return nil
}

func (s zooKeeperTree) Get(key string) (data []byte, err error) {
	err = s.session(key, func(conn *zk.Conn, znode string) error {
		data, _, err = conn.Get(znode)
		return err
	})
	return data, err
}

func (s zooKeeperTree) Stat(key string) (stat *zk.Stat, err error) {
	err = s.session(key, func(conn *zk.Conn, znode string) error {
		_, stat, err = conn.Get(znode)
		return err
	})
	return stat, err
}

func (s zooKeeperTree) Put(key string, data []byte) error {
	return s.session(key, func(conn *zk.Conn, znode string) error {
		_, err := conn.Set(znode, data, -1)
		if errors.Is(err, zk.ErrNoNode) {
			return create(conn, znode, data)
		}
		return err
	})
}

func create(conn *zk.Conn, znode string, data []byte) error {
	_, err := conn.Create(znode, data, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	if !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	if err := create(conn, path.Dir(znode), []byte{}); err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return create(conn, znode, data)
}

func (s zooKeeperTree) Delete(key string) error {
	return s.session(key, func(conn *zk.Conn, root string) error {
		return walk(conn, root, func(znode string) error { return conn.Delete(znode, -1) })
	})
}

func (s zooKeeperTree) Dump(key string) (map[string][]byte, error) {
	dump := map[string][]byte{}
	err := s.session(key, func(conn *zk.Conn, root string) error {
		return walk(conn, root, func(znode string) error {
			data, _, err := conn.Get(znode)
			if err == nil {
				dump[path.Join("/", strings.TrimPrefix(znode, s.chroot))] = data
			}
			return err
		})
	})
	return dump, err
}

// walk visits children before their parent, and passes over znodes that vanish meanwhile.
func walk(conn *zk.Conn, znode string, visit func(znode string) error) error {
	children, _, err := conn.Children(znode)
	if err == nil {
		err = each(children, func(child string) error { return walk(conn, path.Join(znode, child), visit) })
	}
	if err == nil {
		err = visit(znode)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}
