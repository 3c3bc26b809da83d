package sidecar

import (
	"context"
	"errors"
	"fmt"

	"geosync/internal/api"
	"geosync/internal/secret"
	"geosync/synchronizer"
	"geosync/synchronizer/causal"
)

// The routes on which a standby calls its cluster's leader. The version in their paths
// changes with their bodies, so that no release misreads another's.
var (
	writeLine  = api.Line[synchronizer.Forwarded, synchronizer.ForwardedReply]{Path: "/internal/v2/write"}
	waitRoute  = api.Route[causal.Wait, causal.Verdict]{Path: "/internal/v2/wait"}
	readyRoute = api.Route[struct{}, synchronizer.Readiness]{Path: "/internal/v2/ready"}
)

func (s *sidecar) wireSiblings() {
	api.HandleLine(s.routes, writeLine, s.syncer.Admits, s.syncer.ServeWrite)
	api.HandleSibling(s.routes, waitRoute, s.syncer.Admits, s.syncer.ServeWait)
	api.HandleSibling(s.routes, readyRoute, s.syncer.IsCard, s.syncer.ServeReady)
}

// siblings implements synchronizer.Siblings.
type siblings struct {
	client *api.Client
	writes *api.LineClient[synchronizer.Forwarded, synchronizer.ForwardedReply]
}

func newSiblings(server *secret.TLS) siblings {
	client := api.NewSiblingClient(server)
	return siblings{client, api.NewLineClient(client, writeLine)}
}

func (s siblings) close() {
	s.writes.Close()
	s.client.Close()
}

func (s siblings) Write(ctx context.Context, leader synchronizer.Card, write synchronizer.Forwarded) (synchronizer.ForwardedReply, error) {
	reply, err := s.writes.Call(ctx, leader.API, leader.Token, write)
	if err == nil {
		return reply, nil
	}
	err = fmt.Errorf("cannot reach the leader: %w", err)
	if errors.As(err, new(api.NotSent)) {
		return reply, synchronizer.Undelivered{Err: err}
	}
	return reply, err
}

func (s siblings) Wait(ctx context.Context, leader synchronizer.Card, wait causal.Wait) (causal.Verdict, error) {
	return callSibling(ctx, s, leader, waitRoute, wait)
}

func (s siblings) Ready(ctx context.Context, leader synchronizer.Card) (synchronizer.Readiness, error) {
	return callSibling(ctx, s, leader, readyRoute, struct{}{})
}

func callSibling[In, Out any](ctx context.Context, s siblings, leader synchronizer.Card, route api.Route[In, Out], in In) (Out, error) {
	client := *s.client
	client.Token = leader.Token
	out, err := api.Call(ctx, &client, leader.API, route, in)
	if err != nil {
		return out, fmt.Errorf("cannot reach the leader: %w", err)
	}
	return out, nil
}
