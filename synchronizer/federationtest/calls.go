package federationtest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"geosync/synchronizer"
	"geosync/synchronizer/causal"
)

// siblings implements synchronizer.Siblings for one caller.
type siblings struct{ caller *Sidecar }

func (s siblings) Write(ctx context.Context, leader synchronizer.Card, write synchronizer.Forwarded) (synchronizer.ForwardedReply, error) {
	serve := func(leader *Sidecar, ctx context.Context, write synchronizer.Forwarded) (synchronizer.ForwardedReply, error) {
		return leader.ServeWrite(ctx, write), nil
	}
	reply, err := callSibling(ctx, s.caller, leader, (*Sidecar).Admits, serve, write)
	if err == nil && s.caller.strikes(LostForward) {
		return synchronizer.ForwardedReply{}, errInjected
	}
	return reply, err
}

func (s siblings) Wait(ctx context.Context, leader synchronizer.Card, wait causal.Wait) (causal.Verdict, error) {
	return callSibling(ctx, s.caller, leader, (*Sidecar).Admits, (*Sidecar).ServeWait, wait)
}

func (s siblings) Ready(ctx context.Context, leader synchronizer.Card) (synchronizer.Readiness, error) {
	return callSibling(ctx, s.caller, leader, (*Sidecar).IsCard, (*Sidecar).ServeReady, struct{}{})
}

// callSibling leaves a request with a frozen leader, which looks at it when it thaws.
func callSibling[In, Out any](
	ctx context.Context, caller *Sidecar, card synchronizer.Card, admits func(*Sidecar, string) bool,
	serve func(*Sidecar, context.Context, In) (Out, error), in In,
) (none Out, _ error) {
	if err := cmp.Or(ctx.Err(), caller.travel()); err != nil {
		return none, synchronizer.Undelivered{Err: err}
	}
	running := caller.cluster.Sidecars()
	at := slices.IndexFunc(running, func(s *Sidecar) bool { return s.Name == card.API })
	if at < 0 {
		return none, synchronizer.Undelivered{Err: errors.New("cannot reach the leader: connection refused")}
	}
	leader, answered := running[at], make(chan error, 1)
	var out Out
	go func() {
		err := leader.alive()
		if err == nil && !admits(leader, card.Token) {
			err = synchronizer.Undelivered{Err: errors.New("cannot reach the leader: it leads no more")}
		}
		if err == nil {
			out, err = serve(leader, ctx, in)
		}
		answered <- cmp.Or(leader.travel(), err)
	}()
	select {
	case err := <-answered:
		return out, cmp.Or(caller.alive(), err)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// faultyAdmin is the broker's admin API as one sidecar reaches it.
type faultyAdmin struct{ caller *Sidecar }

func (a faultyAdmin) RoundTrip(r *http.Request) (*http.Response, error) {
	// Callers wait on a mutex for a shared listing, and the clock stands still while any does.
	if !r.URL.Query().Has("includeSystemTopic") {
		if err := a.caller.travel(); err != nil {
			return nil, err
		}
	}
	return a.caller.cluster.Broker.RoundTrip(r)
}
