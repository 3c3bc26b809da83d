package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/wait"
)

// rotationPoll is how often a sidecar looks for a new digest.
const rotationPoll = time.Second

// keyring holds the digests to which geosync's own znodes are closed.
type keyring struct {
	dialer wire.Dialer
	// current are those last read, and applied those that this process last put
	// in the ACLs. Sessions present both, or they could not replace one by the other.
	current, applied atomic.Pointer[[]string]

	protecting sync.Mutex
	following  sync.Once
}

func load(digests *atomic.Pointer[[]string]) []string {
	if p := digests.Load(); p != nil {
		return *p
	}
	return nil
}

// refresh keeps the last digests if there are any, since a file can be caught half written.
func (k *keyring) refresh() error {
	digests, err := k.dialer.Digests()
	if err == nil {
		k.current.Store(&digests)
	} else if k.current.Load() == nil {
		return err
	}
	return nil
}

func (k *keyring) held() []string { return slices.Concat(load(&k.current), load(&k.applied)) }

// explain names the setting behind a refusal of one of geosync's own znodes.
func (k *keyring) explain(err error) error {
	switch {
	case !errors.Is(err, zk.ErrNoAuth):
		return err
	case k.dialer.Digest.IsSet():
		return fmt.Errorf("%w: the ACL does not admit the password in %s; add a line with the one that it was set with",
			err, k.dialer.Digest.Key)
	}
	return fmt.Errorf("%w: an ACL refuses geosync, and this cluster has no security.store.digest", err)
}

func digestACL(digests []string) (acl []zk.ACL) {
	for _, digest := range digests {
		user, password, _ := strings.Cut(digest, ":")
		// Not the auth scheme: it would admit the certificate too, which the gateway's clients share.
		acl = append(acl, zk.DigestACL(zk.PermAll, user, password)...)
	}
	return acl
}

func (s *Store) isOwn(znode string) bool { return strings.HasPrefix(znode+"/", s.home()+"/") }

// acl is for a new znode. Brokers' znodes are open to all, as Pulsar makes them.
func (s *Store) acl(znode string) []zk.ACL {
	if digests := load(&s.keyring.current); len(digests) > 0 && s.isOwn(znode) {
		return digestACL(digests)
	}
	return openACL
}

// protect closes geosync's own znodes to all but the current digests.
func (s *Store) protect(ctx context.Context, session *session) error {
	k := s.keyring
	k.protecting.Lock()
	defer k.protecting.Unlock()
	digests := load(&k.current)
	if len(digests) == 0 {
		return nil
	}
	acl := digestACL(digests)
	found, err := session.acl(ctx, s.home())
	if err == nil && slices.Equal(found, acl) && slices.Equal(digests, load(&k.applied)) {
		return nil
	}
	if err := s.prove(ctx, session, acl); err != nil {
		return err
	}
	if err := s.setACLs(ctx, session, s.home(), acl); err != nil {
		return fmt.Errorf("set the ACLs under %s: %w", s.home(), err)
	}
	k.applied.Store(&digests)
	k.following.Do(func() { go s.follow() })
	return nil
}

// prove tries an ACL on a znode of no worth. A server that hashes passwords
// another way would otherwise shut geosync out for good.
func (s *Store) prove(ctx context.Context, session *session, acl []zk.ACL) error {
	znode := path.Dir(s.home()) + "/.proof-" + rand.Text()
	_, err := once(ctx, session, func() (string, error) { return session.conn.Create(znode, nil, zk.FlagEphemeral, acl) })
	if err != nil {
		return fmt.Errorf("try %s in an ACL: %w", s.keyring.dialer.Digest.Key, err)
	}
	_, err = session.get(ctx, znode)
	if errors.Is(err, zk.ErrNoAuth) {
		err = fmt.Errorf("%s needs a ZooKeeper whose digestAlg is the default, SHA1", s.keyring.dialer.Digest.Key)
	}
	return errors.Join(err, session.remove(ctx, znode))
}

// setACLs does a parent before its children, so that no stranger can add one
// meanwhile. It removes a candidate whose card was open: its token is no secret.
func (s *Store) setACLs(ctx context.Context, session *session, znode string, acl []zk.ACL) error {
	if path.Dir(znode) == s.election() {
		if perms, err := session.worldPerms(ctx, znode); err == nil && perms != 0 {
			return session.remove(ctx, znode)
		}
	}
	_, err := repeat(ctx, session, func() (*zk.Stat, error) { return session.conn.SetACL(znode, acl, -1) })
	var names []string
	if err == nil {
		names, err = session.children(ctx, znode)
	}
	if err == nil {
		_, err = each(ctx, names, func(ctx context.Context, name string) (any, error) {
			return nil, s.setACLs(ctx, session, znode+"/"+name, acl)
		})
	}
	return except(err, zk.ErrNoNode)
}

// follow moves the ACLs to the digests whenever those change.
func (s *Store) follow() {
	var reported string
	for wait.Beat(s.ctx, rotationPoll, nil) {
		err := s.rotate()
		if err != nil && err.Error() != reported && s.ctx.Err() == nil {
			s.options.Logger.Warn("cannot rotate the store's digest", "error", err)
		}
		reported = fmt.Sprint(err)
	}
}

func (s *Store) rotate() error {
	k := s.keyring
	digests, err := k.dialer.Digests()
	if err != nil || slices.Equal(digests, load(&k.applied)) {
		return err
	}
	k.current.Store(&digests)
	session, err := s.observe()
	if err != nil {
		return err
	}
	if err := s.protect(s.ctx, session); err != nil {
		return k.explain(err)
	}
	s.options.Logger.Info("moved its znodes to the new digest", "passwords", len(digests))
	return nil
}
