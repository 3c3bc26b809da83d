package lab

import (
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
)

const storeTimeout = 20 * time.Second

// Store reads and writes keys straight on the server, past any gateway. Paths lie below its chroot.
// Every call has a connection of its own, so a Store outlives restarts and wipes.
type Store struct {
	tree
	zooKeeper *ZooKeeper
	chroot    string // empty, or with a leading slash only
	oxia      *Oxia  // in place of those
}

type tree interface {
	// Get returns a key's data, or an error that wraps zk.ErrNoNode.
	Get(key string) ([]byte, error)
	// Stat returns a key's versions and owner, or an error that wraps zk.ErrNoNode.
	Stat(key string) (*zk.Stat, error)
	// Put overwrites a key, or creates it along with empty parents.
	Put(key string, data []byte) error
	// Delete removes a key and all below it. A missing one is no error.
	Delete(key string) error
	// Dump returns the data of a key and of all below it, by path. It is empty if the key is missing.
	Dump(key string) (map[string][]byte, error)
}

// Chroot is empty, or starts with a slash.
func (s *Store) Chroot() string { return s.chroot }

func (s *Store) address() store.Address {
	if s.oxia != nil {
		return store.Address{Hosts: []string{s.oxia.addr}, Namespace: store.DefaultNamespace}
	}
	return store.Address{Hosts: s.zooKeeper.Addrs(), Chroot: s.chroot}
}

// URL is the store as Pulsar spells it.
func (s *Store) URL() string { return s.address().String() }

// IsOxia reports whether it is, and not ZooKeeper.
func (s *Store) IsOxia() bool { return s.oxia != nil }
