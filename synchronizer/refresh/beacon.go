package refresh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/wait"
)

const (
	answerTimeout = 5 * time.Second
	// patience is how long after a read of its store a broker may still be working off events.
	patience      = 2 * time.Second
	patiencePause = 250 * time.Millisecond
)

func (t *term) readBeacon(ctx context.Context) (store.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	nodes, err := t.Store.Read(ctx, []string{admin.BeaconPath})
	if err != nil {
		return store.Node{}, fmt.Errorf("read the beacon: %w", err)
	}
	return nodes[0], nil
}

func (t *term) writeBeacon(ctx context.Context, value string, exists bool) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	op := store.Op{Verb: store.Create, Path: admin.BeaconPath, Data: admin.BeaconDocument(t.Cluster, value), Version: store.AnyVersion}
	if exists {
		op.Verb = store.Set
	}
	if _, err := t.Store.ApplyWhile(ctx, admin.LogTenantKey, []store.Op{op}); err != nil {
		return fmt.Errorf("write %s: %w", admin.BeaconPath, err)
	}
	return nil
}

// round changes the beacon, and sees which brokers hear of that.
func (t *term) round(ctx context.Context) error {
	active, err := wait.Within(ctx, answerTimeout, t.Brokers.ActiveBrokers)
	if err != nil {
		return err
	}
	if len(active) == 0 {
		return errors.New("no broker is registered")
	}
	slices.Sort(active)
	before, err := t.readBeacon(ctx)
	if err != nil {
		return err
	}
	applied := t.Replica.Applied()
	uncached, next := t.enlist(active, handoverIn(admin.BeaconIn(before.Data), t.log), applied)
	// A broker that has not cached the beacon would read the new one, watch or not.
	eachOf(uncached, func(_ int, name string) { _, _ = t.shows(ctx, name, "") })

	value, began := next.beacon(), time.Now()
	if err := t.writeBeacon(ctx, value, before.Exists); err != nil {
		return err
	}
	findings, reasons := make([]finding, len(active)), make([]error, len(active))
	eachOf(active, func(i int, name string) { findings[i], reasons[i] = t.examine(ctx, name, value) })
	if slices.Contains(findings, missed) {
		after, err := t.readBeacon(ctx)
		if err != nil {
			return err
		}
		if admin.BeaconIn(after.Data) != value {
			return errors.New("somebody else has written " + admin.BeaconPath)
		}
	}
	if ctx.Err() == nil {
		t.conclude(active, findings, reasons, applied, began)
	}
	return ctx.Err()
}

// enlist returns the brokers that may not have cached the beacon, and what the next one is to keep.
func (t *term) enlist(active []string, stored handover, applied uint64) (uncached []string, next handover) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.brokers) == 0 {
		t.inherited, t.listed = min(stored.floor, applied), stored.listed
		for name := range t.listed {
			t.brokers[name] = &broker{upTo: t.inherited, reached: true}
		}
	}
	for _, name := range active {
		if t.brokers[name] == nil {
			t.brokers[name] = &broker{upTo: t.inherited}
		}
		t.listed[name] = time.Now()
		if t.brokers[name].last == unreachable {
			uncached = append(uncached, name)
		}
	}
	next = handover{log: t.log, floor: applied, listed: map[string]time.Time{}}
	for name, b := range t.brokers {
		if time.Since(t.listed[name]) < awayLimit && (b.reached || t.rounds < proofs) {
			next.floor = min(next.floor, b.floor())
			next.listed[name] = t.listed[name]
		}
	}
	return uncached, next
}

func (t *term) conclude(active []string, findings []finding, reasons []error, applied uint64, began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = active
	t.rounds++
	t.checked = time.Now()
	for i, name := range active {
		b := t.brokers[name]
		if findings[i] == heard && (b.probing || b.probedAt.After(began)) {
			continue
		}
		was := b.watchless
		b.see(findings[i], reasons[i], applied)
		if b.watchless && !was {
			t.Logger.Warn("a broker has lost its watch, and is refreshed from outside until it is restarted", "broker", name)
		} else if was && !b.watchless {
			t.Logger.Info("a broker has its watch again", "broker", name)
		}
	}
}

func eachOf(names []string, do func(index int, name string)) {
	var group errgroup.Group
	group.SetLimit(parallelBrokers)
	for i, name := range names {
		group.Go(func() error {
			do(i, name)
			return nil
		})
	}
	_ = group.Wait() // none fails
}

func (t *term) shows(ctx context.Context, name, value string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	shown, err := t.Brokers.Beacon(ctx, name)
	return shown == value, err
}

func (t *term) examine(ctx context.Context, name, value string) (finding, error) {
	shows, err := t.shows(ctx, name, value)
	if err != nil {
		return unreachable, err
	}
	if shows {
		return heard, nil
	}
	reading, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := t.Brokers.ReadStore(reading, name); err != nil {
		return cutOff, err
	}
	for deadline := time.Now().Add(patience); ; {
		shows, err = t.shows(ctx, name, value)
		switch {
		case err != nil:
			return unreachable, err
		case shows:
			return heard, nil
		case time.Now().After(deadline) || !wait.Sleep(ctx, patiencePause):
			return missed, nil
		}
	}
}
