//go:build integration && slow

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

var (
	// A cluster has one of bookieKinds or processKinds at a time.
	bookieKinds = []kind{{"read-only bookie", fault.freezeBookie}, {"full bookie", fault.fillBookie}}
	clockKind   = kind{"clock jumps", fault.jumpClock}
	allDownKind = kind{"every sidecar down", fault.killAll}
)

func (f fault) awaitBookie(ctx context.Context, wantReadOnly bool) error {
	return until(ctx, fmt.Sprint("the bookie's read-only mode is ", wantReadOnly), func(ctx context.Context) error {
		isReadOnly, err := f.cluster.Brokers[0].IsBookieReadOnly(ctx)
		if err == nil && isReadOnly != wantReadOnly {
			err = errors.New("it is not")
		}
		return err
	})
}

// awaitUnready lasts until the log takes no record.
func (f fault) awaitUnready(ctx context.Context) error {
	return until(ctx, "no sidecar is ready", func(ctx context.Context) error {
		for _, sidecar := range f.cluster.Sidecars {
			if sidecar.Ready(ctx) == nil {
				return errors.New(sidecar.Name + " is")
			}
		}
		return nil
	})
}

func (f fault) freezeBookie(ctx context.Context) error {
	set := func(on bool) error {
		return until(ctx, "the bookie's switch", func(ctx context.Context) error { return f.cluster.Brokers[0].SetBookieReadOnly(ctx, on) })
	}
	if err := set(true); err != nil {
		return err
	}
	return errors.Join(f.awaitBookie(ctx, true), f.awaitUnready(ctx), pause(ctx, f.hold), set(false))
}

// fillBookie restarts the bookie twice, since it reads its limits only then.
func (f fault) fillBookie(ctx context.Context) error {
	broker := f.cluster.Brokers[0]
	restart := func(isFull bool) error {
		broker.FillDisk(isFull)
		if err := errors.Join(broker.Stop(), broker.Start()); err != nil {
			return err
		}
		return errors.Join(broker.WaitReady(ctx), f.awaitBookie(ctx, isFull))
	}
	if err := restart(true); err != nil {
		return err
	}
	return errors.Join(f.awaitUnready(ctx), pause(ctx, f.hold), restart(false))
}

// jumpClock sets a cluster's sidecars a month ahead, which is beyond what peers take, and then a month behind.
func (f fault) jumpClock(ctx context.Context) error {
	const month = 30 * 24 * time.Hour
	f.traffic.skewedUntil.Store(new(time.Now().Add(month)))
	defer func() { f.traffic.skewedUntil.Store(new(time.Now().Add(time.Second))) }()
	for _, shift := range []time.Duration{month, -month, 0} {
		if err := f.cluster.ShiftClock(shift); err != nil {
			return err
		}
		err := until(ctx, "the leader's clock has jumped", func(ctx context.Context) error {
			_, s, err := expect.Leader(ctx, f.cluster)
			if err == nil && (time.Until(s.Time)-shift).Abs() > time.Minute {
				err = fmt.Errorf("it says %v", s.Time)
			}
			return err
		})
		if err := errors.Join(err, f.awaitTraffic(ctx, f.cluster), pause(ctx, f.hold)); err != nil {
			return err
		}
	}
	return nil
}

func (f fault) killAll(ctx context.Context) error {
	for _, c := range f.clusters {
		for _, sidecar := range c.Sidecars {
			if !sidecar.Running() {
				return fmt.Errorf("%s had exited by itself", sidecar.Name)
			}
			sidecar.Kill()
		}
	}
	errs := []error{pause(ctx, f.hold), f.StartSidecars()}
	for _, c := range f.clusters {
		errs = append(errs, f.awaitTraffic(ctx, c))
	}
	return errors.Join(errs...)
}

func succeeds(t *testing.T, f *lab.Federation, command, text string) error {
	result, err := f.Run(t.Context(), strings.Fields(command)...)
	if err == nil && (result.Status != 0 || !strings.Contains(result.Stdout, text)) {
		err = errors.New(result.String())
	}
	return err
}
