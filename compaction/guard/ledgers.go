package guard

import (
	"cmp"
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
	"geosync/internal/store"
	"geosync/internal/store/dial"
)

// relocateAfter is how long the broker's word on where BookKeeper is stays good.
const relocateAfter = time.Minute

// ledgers reads BookKeeper's metadata. A broker cannot be asked instead: it goes
// on using a deleted ledger's handle until the bookies drop the entries.
type ledgers struct {
	broker  *admin.Client
	allowed []string
	dialer  dial.Dialer
	watched atomic.Bool // the last look got an answer

	mu      sync.Mutex
	place   store.Address // with no hosts if it may not be read; its chroot has the ledgers
	located time.Time
	proven  bool // ledgers have been seen there
	session dial.Session
}

// locate keeps to the allowed hosts, so no broker can send a sidecar elsewhere.
func locate(stores admin.Stores, allowed []string) store.Address {
	place := store.ReadAddress(cmp.Or(stores.BookKeeper, stores.Local))
	if stores.BookKeeper == "" || strings.HasPrefix(stores.BookKeeper, "metadata-store:") {
		place.Chroot += "/ledgers" // Pulsar's driver takes the path as a chroot
	}
	return place.Among(allowed)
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
	bookies, err := l.session.Children(ctx, l.place.Chroot+"/available")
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
		found, err := l.session.Exists(ctx, l.place.Chroot+path)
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
	found, err := l.session.Exists(ctx, l.place.Chroot+top)
	if err == nil && !found {
		return fmt.Errorf("%s does not hold ledgers in BookKeeper's hierarchical layout", l.place.Chroot)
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
		l.proven = l.proven && place.Chroot == l.place.Chroot && place.Namespace == l.place.Namespace
		l.place = place
		l.located = time.Now()
	}
	if len(l.place.Hosts) == 0 {
		return errors.New("BookKeeper's metadata is on no host of this cluster's store; " +
			"set ledgerStore to where it is, spelt as the brokers do")
	}
	var err error
	l.session, err = l.dialer.Look(ctx, l.place)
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
