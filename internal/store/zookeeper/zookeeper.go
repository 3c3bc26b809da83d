// Package zookeeper implements store.Store on ZooKeeper.
//
// Its own znodes lie under CHROOT/geosync/CLUSTER: election/ holds a sequential
// ephemeral per candidate, and checkpoint the last Apply's checkpoint. With a
// digest, nobody else may read or write them.
//
// The go-zookeeper library serves the election, the upkeep of ACLs and Apply.
// All of store.Reader goes through package wire.
package zookeeper

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/store/zookeeper/wire"
)

// Options says which store to use.
type Options struct {
	Cluster        string
	Hosts          []string // host:port
	Chroot         string   // such as /pulsar, or empty
	Dialer         wire.Dialer
	SessionTimeout time.Duration // 10 s if zero
	Logger         *slog.Logger
}

// Store is a store.Store. Each campaign has a session of its own, so closing
// it withdraws the candidate whatever was in flight.
type Store struct {
	keyring *keyring
	watcher *watch.Watcher
	options Options
	limit   requestLimit
	id      string // starts the names of this process's election znodes
	ctx     context.Context
	end     context.CancelCauseFunc

	mu        sync.Mutex
	observer  *session // serves all that needs no lease
	candidate *session // of the latest campaign
}

var _ store.Store = (*Store)(nil)

// Open returns a Store, which connects when it is first used.
func Open(options Options) *Store {
	options.Chroot = strings.TrimSuffix(path.Join("/", options.Chroot), "/")
	options.SessionTimeout = cmp.Or(options.SessionTimeout, 10*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Store{options: options, keyring: &keyring{dialer: options.Dialer}, id: rand.Text()}
	s.watcher = watch.New(watch.Options{Hosts: options.Hosts, Chroot: options.Chroot, Dialer: options.Dialer, Logger: options.Logger})
	s.ctx, s.end = context.WithCancelCause(context.Background())
	return s
}

// Close ends any lease, and frees the connections.
func (s *Store) Close() {
	s.end(errClosed)
	s.mu.Lock()
	candidate := s.candidate
	s.mu.Unlock()
	if candidate != nil {
		candidate.close()
	}
}

// real turns one of Pulsar's paths into ZooKeeper's.
func (s *Store) real(pulsarPath string) string {
	if pulsarPath == "/" {
		return cmp.Or(s.options.Chroot, "/")
	}
	return s.options.Chroot + pulsarPath
}

func (s *Store) realAll(pulsarPaths []string) []string {
	full := make([]string, len(pulsarPaths))
	for i, p := range pulsarPaths {
		full[i] = s.real(p)
	}
	return full
}

func (s *Store) home() string       { return s.real(store.Home(s.options.Cluster)) }
func (s *Store) election() string   { return s.real(store.ElectionPath(s.options.Cluster)) }
func (s *Store) checkpoint() string { return s.real(store.CheckpointPath(s.options.Cluster)) }

func (s *Store) observe() (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.observer == nil || s.observer.ctx.Err() != nil {
		fresh, err := newSession(s.ctx, s.options, s.keyring)
		if err != nil {
			return nil, err
		}
		s.observer = fresh
	}
	return s.observer, nil
}

// Ping implements store.Store.
func (s *Store) Ping(ctx context.Context) error {
	session, err := s.observe()
	if err == nil {
		_, err = session.stat(ctx, s.real("/"))
	}
	if err != nil {
		return fmt.Errorf("read from ZooKeeper: %w", err)
	}
	return nil
}

// Leader implements store.Store.
func (s *Store) Leader(ctx context.Context) ([]byte, error) {
	session, err := s.syncedObserver(ctx)
	if err != nil {
		return nil, err
	}
	for {
		names, err := s.candidates(ctx, session)
		if err != nil {
			return nil, s.keyring.explain(err)
		}
		if len(names) == 0 {
			return nil, store.ErrNoLeader
		}
		node, err := session.get(ctx, s.election()+"/"+names[0])
		if !errors.Is(err, zk.ErrNoNode) {
			return node.Data, s.keyring.explain(err)
		}
	}
}

// candidates lists the election's znodes, the leader's first.
func (s *Store) candidates(ctx context.Context, session *session) ([]string, error) {
	names, err := session.children(ctx, s.election())
	sequence := func(name string) string {
		_, digits, _ := strings.Cut(name, "_")
		return digits
	}
	names = slices.DeleteFunc(names, func(name string) bool { return sequence(name) == "" })
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(sequence(a), sequence(b)) })
	return names, except(err, zk.ErrNoNode)
}

// Campaign implements store.Store. It fails while the chroot is missing, and
// once ZooKeeper has been out of reach for a session timeout: call it again.
func (s *Store) Campaign(ctx context.Context, card []byte) (store.Lease, error) {
	session, err := newSession(s.ctx, s.options, s.keyring)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.candidate != nil {
		s.candidate.end(errClosed)
	}
	s.candidate = session
	s.mu.Unlock()

	name, err := s.stand(ctx, session, card)
	if err == nil {
		err = s.awaitTurn(ctx, session, name)
	}
	if err != nil {
		session.close()
		return nil, fmt.Errorf("stand for leader: %w", s.keyring.explain(err))
	}
	return newLease(s, session, name), nil
}

// stand makes the session's election znode, and returns its name.
func (s *Store) stand(ctx context.Context, session *session, card []byte) (string, error) {
	root, err := session.stat(ctx, s.real("/"))
	if err != nil {
		return "", err
	}
	if !root.Exists {
		return "", fmt.Errorf("the chroot %s does not exist in ZooKeeper: "+
			"initialize the Pulsar cluster's metadata, or correct the store's address", s.options.Chroot)
	}
	if err := s.makeHome(ctx, session, path.Dir(s.home())); err != nil {
		return "", err
	}
	// Sequence numbers repeat in a restored store, so they alone cannot fence.
	prefix := s.election() + "/" + s.id + "-" + rand.Text()[:10] + "_"
	created, err := once(ctx, session, func() (string, error) {
		return session.conn.Create(prefix, card, zk.FlagEphemeralSequential, s.acl(prefix))
	})
	return path.Base(created), err
}

// MakeHome implements store.Store. It also makes the chroot.
func (s *Store) MakeHome(ctx context.Context) error {
	session, err := s.syncedObserver(ctx)
	if err != nil {
		return err
	}
	return s.keyring.explain(s.makeHome(ctx, session, ancestors(s.home())...))
}

func (s *Store) makeHome(ctx context.Context, session *session, above ...string) error {
	for _, znode := range above {
		if err := session.ensure(ctx, znode, openACL); err != nil {
			return fmt.Errorf("create %s: %w", znode, err)
		}
	}
	if err := s.protect(ctx, session); err != nil {
		return err
	}
	for _, own := range []string{s.home(), s.election(), s.checkpoint()} {
		if err := session.ensure(ctx, own, s.acl(own)); err != nil {
			return fmt.Errorf("create %s: %w", own, err)
		}
	}
	return nil
}

func (s *Store) awaitTurn(ctx context.Context, session *session, name string) error {
	for {
		names, err := s.candidates(ctx, session)
		if err != nil {
			return err
		}
		place := slices.Index(names, name)
		if place < 0 {
			return errors.New("its election znode was deleted")
		}
		// A session that could not be closed would keep its znode until it expired.
		for _, other := range names {
			if other != name && strings.HasPrefix(other, s.id) {
				if err := session.remove(ctx, s.election()+"/"+other); err != nil {
					return err
				}
			}
		}
		if place == 0 {
			return nil
		}
		if err := session.awaitChange(ctx, s.election()+"/"+names[place-1]); except(err, zk.ErrNoNode) != nil {
			return err
		}
	}
}
