package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"sync/atomic"

	"geosync/internal/api"
	"geosync/synchronizer"
	"geosync/synchronizer/causal"
)

// The routes on which a standby calls its cluster's leader. The version in their paths
// changes with their bodies, so that no release misreads another's.
var (
	writeRoute = api.Route[synchronizer.Forwarded, synchronizer.ForwardedReply]{Path: "/internal/v2/write"}
	waitRoute  = api.Route[causal.Wait, causal.Verdict]{Path: "/internal/v2/wait"}
	readyRoute = api.Route[struct{}, synchronizer.Readiness]{Path: "/internal/v2/ready"}
)

func (s *sidecar) wireSiblings() {
	api.HandleSibling(s.routes, writeRoute, s.syncer.Admits, s.syncer.ServeWrite)
	api.HandleSibling(s.routes, waitRoute, s.syncer.Admits, s.syncer.ServeWait)
	api.HandleSibling(s.routes, readyRoute, s.syncer.IsCard, s.syncer.ServeReady)
}

// siblings implements synchronizer.Siblings.
type siblings struct{ client *api.Client }

func (s siblings) Write(ctx context.Context, leader synchronizer.Card, write synchronizer.Forwarded) (synchronizer.ForwardedReply, error) {
	return callSibling(ctx, s, leader, writeRoute, write)
}

func (s siblings) Wait(ctx context.Context, leader synchronizer.Card, wait causal.Wait) (causal.Verdict, error) {
	return callSibling(ctx, s, leader, waitRoute, wait)
}

func (s siblings) Ready(ctx context.Context, leader synchronizer.Card) (synchronizer.Readiness, error) {
	return callSibling(ctx, s, leader, readyRoute, struct{}{})
}

func callSibling[In, Out any](ctx context.Context, s siblings, leader synchronizer.Card, route api.Route[In, Out], in In) (Out, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	client := *s.client
	client.Token = leader.Token
	out, err := api.Call(ctx, &client, leader.API, route, in)
	if err == nil {
		return out, nil
	}
	err = fmt.Errorf("cannot reach the leader: %w", err)
	network, _ := errors.AsType[*net.OpError](err)
	// With no connection, as after a failed handshake, nothing was sent.
	if errors.As(err, new(api.TurnedAway)) || !connected.Load() || network != nil && network.Op == "dial" {
		return out, synchronizer.Undelivered{Err: err}
	}
	return out, err
}
