package guard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store/zookeeper/wire"
)

const (
	sessionTimeout = 10 * time.Second
	// relocateAfter is how long the broker's word on where BookKeeper is stays good.
	relocateAfter = time.Minute
)

// ledgers reads BookKeeper's metadata. A broker cannot be asked instead: it goes
// on using a deleted ledger's handle until the bookies drop the entries.
type ledgers struct {
	broker  *admin.Client
	allowed []string
	dialer  wire.Dialer
	watched atomic.Bool // the last look got an answer

	mu      sync.Mutex
	place   place
	located time.Time
	proven  bool // ledgers have been seen there
	session *wire.Session
}

// place is where the ledgers' znodes are.
type place struct {
	hosts []string // none if they may not be read
	root  string
}

// locate keeps to the allowed hosts, so no broker can send a sidecar elsewhere.
func locate(stores admin.Stores, allowed []string) place {
	hosts, root := admin.SplitZooKeeperURL(stores.BookKeeper)
	if stores.BookKeeper == "" {
		hosts, root = admin.SplitZooKeeperURL(stores.Local)
	}
	if stores.BookKeeper == "" || strings.HasPrefix(stores.BookKeeper, "metadata-store:") {
		root += "/ledgers" // Pulsar's driver takes the path as a chroot
	}
	return place{admin.Among(hosts, allowed), root}
}

// ledgerPath follows BookKeeper's hierarchical layout.
func ledgerPath(id int64) string {
	if id < math.MaxInt32 {
		d := fmt.Sprintf("%010d", id)
		return "/" + d[:2] + "/" + d[2:6] + "/L" + d[6:]
	}
	d := fmt.Sprintf("%019d", id)
	return "/" + d[:3] + "/" + d[3:7] + "/" + d[7:11] + "/" + d[11:15] + "/L" + d[15:]
}

// missing returns the ledgers that are proven not to exist.
func (l *ledgers) missing(ctx context.Context, ids []int64) (missing []int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() {
		l.watched.Store(err == nil)
		if err != nil {
			l.disconnect()
		}
	}()
	missing, err = l.look(ctx, ids)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	// BookKeeper may have moved since it was located.
	l.disconnect()
	l.located = time.Time{}
	return l.look(ctx, missing)
}

// writable counts the bookies that are registered as such.
func (l *ledgers) writable(ctx context.Context) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.connect(ctx); err != nil {
		return 0, err
	}
	bookies, err := l.session.Children(ctx, l.place.root+"/available")
	if err != nil {
		l.disconnect()
		return 0, err
	}
	// The read-only ones lie under that child.
	return len(slices.DeleteFunc(bookies, func(name string) bool { return name == "readonly" })), nil
}

func (l *ledgers) look(ctx context.Context, ids []int64) (missing []int64, err error) {
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	// Without a sync, a server that lags could lack a new ledger.
	if err := l.session.Sync(ctx); err != nil {
		return nil, err
	}
	for _, id := range ids {
		path := ledgerPath(id)
		found, err := l.session.Exists(ctx, l.place.root+path)
		if !found && err == nil && !l.proven {
			err = l.checkLayout(ctx, path)
		}
		if err != nil {
			return nil, err
		}
		l.proven = true
		if !found {
			missing = append(missing, id)
		}
	}
	return missing, nil
}

// checkLayout looks for the top of a missing ledger's path. In another layout,
// or another place, every ledger would seem to be missing.
func (l *ledgers) checkLayout(ctx context.Context, path string) error {
	top := path[:1+strings.Index(path[1:], "/")]
	found, err := l.session.Exists(ctx, l.place.root+top)
	if err == nil && !found {
		return fmt.Errorf("%s does not hold ledgers in BookKeeper's hierarchical layout", l.place.root)
	}
	return err
}

func (l *ledgers) connect(ctx context.Context) error {
	if l.session != nil {
		return nil
	}
	if time.Since(l.located) > relocateAfter {
		stores, err := l.broker.Stores(ctx)
		if err != nil {
			return err
		}
		place := locate(stores, l.allowed)
		l.proven = l.proven && place.root == l.place.root
		l.place = place
		l.located = time.Now()
	}
	if len(l.place.hosts) == 0 {
		return errors.New("BookKeeper's metadata is on no host of this cluster's store; " +
			"set ledgerStore to its ZooKeeper, spelt as the brokers do")
	}
	var err error
	l.session, err = l.dialer.Open(ctx, wire.SessionOptions{Hosts: l.place.hosts, Timeout: sessionTimeout})
	return err
}

func (l *ledgers) disconnect() {
	if l.session != nil {
		l.session.Close()
		l.session = nil
	}
}

func (l *ledgers) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disconnect()
}
