package guard

import (
	"context"
	"errors"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	healthInterval = 10 * time.Second
	healthDeadline = 10 * time.Second
	// bookiesCheck names the finding of a cluster that can store no message.
	bookiesCheck = "bookies"
)

// WritableBookies counts the bookies that take writes now. It fails where BookKeeper's metadata cannot be read.
func (g *Guard) WritableBookies(ctx context.Context) (int, error) { return g.ledgers.writable(ctx) }

// storing finds out whether messages can be stored, which an idle log does not show. Where
// it cannot count the bookies, it has a broker store one. Only the second failure counts.
func (g *Guard) storing() task {
	var asked time.Time
	failures := 0
	return func(ctx context.Context, _ string) ([]status.Finding, error) {
		if g.options.Broker.RequiresEncryption() { // an idle writer would not notice that it is shut out
			return []status.Finding{{
				Check: bookiesCheck, Problem: "the log cannot be written under the brokers' encryptionRequireOnProducer",
				Fix: "turn that off, and require encryption by namespace",
			}}, nil
		}
		count, err := wait.Within(ctx, answerDeadline, g.WritableBookies)
		if err == nil && count > 0 {
			return nil, nil
		}
		if err == nil {
			return cannotStore("it has no writable bookie"), nil
		}
		if failures == 0 && time.Since(asked) < healthInterval {
			return nil, nil
		}
		asked = time.Now()
		_, err = wait.Within(ctx, healthDeadline, g.options.Broker.Health)
		if !admin.IsUnhealthy(err) {
			failures = 0
			return nil, err
		}
		failures++
		if failures == 1 {
			return nil, err
		}
		return cannotStore("its broker's health check fails"), nil
	}
}

func cannotStore(why string) []status.Finding {
	return []status.Finding{{
		Check: bookiesCheck, Problem: "no message can be stored: " + why, Fix: "start its bookies, or free their disks if they are read-only",
	}}
}

// Unwritable returns why the cluster can store no record, or nil. It waits on no I/O.
func (g *Guard) Unwritable() error {
	for _, finding := range g.Findings() {
		if finding.Check == bookiesCheck {
			return errors.New(finding.Problem)
		}
	}
	return nil
}
