package refresh

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
)

var errProbeCrossed = errors.New("somebody else keeps writing " + admin.BeaconPath)

// isDirect finds out whether a marked write of this broker is stored.
func (t *term) isDirect(ctx context.Context, name string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	t.noteProbe(name, true)
	defer t.noteProbe(name, false)
	for {
		direct, err := t.probe(ctx, name)
		if !errors.Is(err, errProbeCrossed) || ctx.Err() != nil {
			return direct, err
		}
	}
}

// probe has a broker mark the beacon. Rounds and the probes of other brokers write that too,
// so only this very mark, or no write at all, shows anything.
func (t *term) probe(ctx context.Context, name string) (direct bool, err error) {
	before, err := t.readBeacon(ctx)
	if err != nil {
		return false, err
	}
	mark := store.RefreshMark(time.Now()) + "-" + rand.Text()
	if err := t.Brokers.MarkBeacon(ctx, name, mark); err != nil {
		return false, err
	}
	after, err := t.readBeacon(ctx)
	switch {
	case err != nil:
		return false, err
	case bytes.Contains(after.Data, []byte(mark)):
		return true, t.writeBeacon(ctx, admin.BeaconIn(after.Data), true)
	case after.Stat.Modified != before.Stat.Modified:
		return false, errProbeCrossed
	default:
		return false, nil
	}
}

func (t *term) noteProbe(name string, underWay bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.brokers[name].probing, t.brokers[name].probedAt = underWay, time.Now()
}
