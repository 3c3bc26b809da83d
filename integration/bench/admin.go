package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/lab"
)

const (
	// pipRelease is the latest in the lab that boots with PIP-136.
	pipRelease   = "4.0.7"
	adminClients = 32
	// brokerBatch is how often a broker flushes its requests to ZooKeeper.
	brokerBatch = 5 * time.Millisecond
)

// The measures of oneByOne.
const (
	callP50 = iota
	callP99
	slowestCall
	delayP50
	delayP99
)

func (s *stage) againstPIP136(ctx context.Context) error {
	like, names := lab.ClusterOptions{Release: pipRelease}, []string{"east", "west"}
	linked, err := s.federation(ctx, like, names, "east <-> west")
	if err != nil {
		return err
	}
	plain, err := s.federation(ctx, like, names)
	if err != nil {
		return err
	}
	s.releases = append(s.releases, fmt.Sprintf("Admin calls run on Pulsar %s, with geosync as with PIP-136.", pipRelease))
	ours, theirs := newPair("geosync", linked), newPair("PIP-136", plain)
	if err := atOnce(ctx, ours.startGeosync, func(ctx context.Context) error { return theirs.startPIP136(ctx, s.logf) }); err != nil {
		return err
	}
	for _, p := range []*pair{ours, theirs} {
		if err := p.watch(ctx); err != nil {
			return err
		}
	}
	// In turns, so that both have had the same calls.
	err = s.warmUp(ctx, "both sides", ours.allAtOnce(s.burst), theirs.allAtOnce(s.burst), ours.oneByOne(s.calls/2, 0), theirs.oneByOne(s.calls/2, 0))
	if err != nil {
		return err
	}
	if s.wants("admin") {
		if err := s.adminCalls(ctx, ours, theirs); err != nil {
			return err
		}
	}
	if s.wants("distance") {
		return s.distantCalls(ctx, ours, theirs)
	}
	return nil
}

func (s *stage) adminCalls(ctx context.Context, ours, theirs *pair) error {
	sidecars := slices.Concat(ours.east.Sidecars, ours.west.Sidecars)
	// Bursts go first, since they warm the brokers further.
	bursts, err := s.interleave(ctx, s.repeats, s.profiled("admin-burst", ours.allAtOnce(s.burst), sidecars...), theirs.allAtOnce(s.burst))
	if err != nil {
		return err
	}
	f, err := s.interleave(ctx, s.repeats, s.profiled("admin-call", ours.oneByOne(s.calls, 0), sidecars...), theirs.oneByOne(s.calls, 0))
	if err != nil {
		return err
	}
	s.report(
		row{"One admin call, p50", "ms", f[0][callP50], theirs.name, f[1][callP50], atMost(1)},
		row{"One admin call, p99", "ms", f[0][callP99], theirs.name, f[1][callP99], goal{}},
		row{"The slowest admin call", "ms", f[0][slowestCall], theirs.name, f[1][slowestCall], goal{}},
		row{"Delay to the peer, p50", "ms", f[0][delayP50], theirs.name, f[1][delayP50], atMost(0.6)},
		row{"Delay to the peer, p99", "ms", f[0][delayP99], theirs.name, f[1][delayP99], atMost(0.75)},
		row{fmt.Sprintf("Admin throughput to the peer, %d clients", adminClients), "a second", bursts[0][0], theirs.name, bursts[1][0], atLeast(3)},
	)
	return nil
}

func (s *stage) distantCalls(ctx context.Context, ours, theirs *pair) error {
	calls, oneWay := s.calls/5, s.roundTrip/2 // a median needs fewer
	far := s.profiled("distance-call", ours.oneByOne(calls, oneWay), slices.Concat(ours.east.Sidecars, ours.west.Sidecars)...)
	f, err := s.interleave(ctx, s.repeats, far, ours.oneByOne(calls, 0), theirs.oneByOne(calls, oneWay))
	if err != nil {
		return err
	}
	var ideal []float64
	for repeat, local := range f[1][delayP50] {
		ideal = append(ideal, local+millis(oneWay))
		if fastest := min(f[0][delayP50][repeat], f[2][delayP50][repeat]); fastest < millis(oneWay) {
			return fmt.Errorf("changes crossed in %.1f ms, so they took a way round the delay", fastest)
		}
	}
	measure := fmt.Sprintf("Delay to the peer over a round trip of %g ms, p50", millis(s.roundTrip))
	s.report(
		row{measure, "ms", f[0][delayP50], "one way plus the local delay", ideal, atMost(1.1)},
		row{measure, "ms", f[0][delayP50], theirs.name, f[2][delayP50], goal{}},
	)
	return nil
}

// oneByOne creates each namespace once the last has arrived.
func (p *pair) oneByOne(count int, oneWay time.Duration) side {
	return func(ctx context.Context) ([]float64, error) {
		p.SetDelay("east", "west", oneWay)
		defer p.SetDelay("east", "west", 0)
		var calls, delays []float64
		err := p.inNewTenant(ctx, count, func(namespaces []string) error {
			for _, name := range namespaces {
				// Without this pause the calls would fall into step with a broker's timer, to one side's gain.
				time.Sleep(rand.N(brokerBatch))
				delay, err := p.cross(ctx, []string{name}, func() error {
					began := time.Now()
					err := p.put(ctx, "namespaces/"+name, "")
					calls = append(calls, millis(time.Since(began)))
					return err
				})
				if err != nil {
					return err
				}
				delays = append(delays, millis(delay))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return []float64{
			callP50: median(calls), callP99: percentile(calls, 99), slowestCall: slices.Max(calls),
			delayP50: median(delays), delayP99: percentile(delays, 99),
		}, nil
	}
}

// allAtOnce gives the namespaces a second that reach the peer.
func (p *pair) allAtOnce(count int) side {
	return func(ctx context.Context) ([]float64, error) {
		var took time.Duration
		err := p.inNewTenant(ctx, count, func(namespaces []string) (err error) {
			took, err = p.cross(ctx, namespaces, func() error {
				clients, ctx := errgroup.WithContext(ctx)
				clients.SetLimit(adminClients)
				for _, name := range namespaces {
					clients.Go(func() error { return p.put(ctx, "namespaces/"+name, "") })
				}
				return clients.Wait()
			})
			return err
		})
		return []float64{float64(count) / took.Seconds()}, err
	}
}
