package synchronizer

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"geosync/internal/secret"
	"geosync/internal/store"
	"geosync/synchronizer/causal"
	"geosync/synchronizer/core"
)

const (
	// Sidecars of different releases meet here during an upgrade, so these
	// routes and their fields only ever grow.
	writeRoute = "/internal/write"
	readyRoute = "/internal/ready"
	waitRoute  = "/internal/wait"
	// maxForwardBytes holds the gateway's largest frame, in base64.
	maxForwardBytes = 16 << 20
)

type forwardedWrite struct {
	ID        uint64        `json:"id"`
	Ops       []store.Op    `json:"ops"`
	Remaining time.Duration `json:"remainingNanos"` // not a deadline: clocks differ
}

type forwardedReply struct {
	Result store.Result `json:"result"`
	Retry  bool         `json:"retry"`
}

type readiness struct {
	Ready  bool   `json:"ready"`
	Reason string `json:"reason"`
}

// errWrongTerm means that the sidecar did not look at the request.
var errWrongTerm = errors.New("it does not lead in that term")

// ServeHTTP answers the other sidecars of this cluster, under /internal/.
func (s *Synchronizer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	t := s.term
	s.mu.Unlock()
	if t == nil || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+t.card.Token)) != 1 {
		http.Error(w, errWrongTerm.Error(), http.StatusForbidden)
		return
	}
	var answer any
	switch r.URL.Path {
	case readyRoute:
		status := s.Status()
		answer = readiness{status.Ready, status.Reason}
	case waitRoute:
		var asked causal.Wait
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxForwardBytes)).Decode(&asked); err != nil {
			http.Error(w, "cannot read the wait", http.StatusBadRequest)
			return
		}
		ctx, cancel := causal.Limit(r.Context(), asked.Seconds)
		defer cancel()
		control, deadline := http.NewResponseController(w), time.Now().Add(2*causal.MaxLimit)
		_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // these fail only where there is none
		answer = t.wait(ctx, asked)
	case writeRoute:
		var write forwardedWrite
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxForwardBytes)).Decode(&write); err != nil {
			http.Error(w, "cannot read the write", http.StatusBadRequest)
			return
		}
		reply := s.submit(r.Context(), core.Submitted{Term: t.card.Term, ID: write.ID, Ops: write.Ops, Deadline: time.Now().Add(write.Remaining)})
		answer = forwardedReply{reply.Result, reply.Retry}
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // a caller that has gone treats its write as in doubt
}

// forward offers a write to the sidecar that leads, and stops waiting for it
// once another does.
func (s *Synchronizer) forward(ctx context.Context, leader leaderView, write core.Submitted) core.Reply {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(leader.untilReplaced, cancel)()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	var reply forwardedReply
	err := s.leaders.call(ctx, leader.card, writeRoute, forwardedWrite{write.ID, write.Ops, time.Until(write.Deadline)}, &reply)
	var network *net.OpError
	switch {
	// With no connection, as after a failed handshake, nothing was sent.
	case errors.Is(err, errWrongTerm) || err != nil && !connected.Load() || errors.As(err, &network) && network.Op == "dial":
		return core.Reply{Result: store.Result{Outcome: store.Refused, Reason: err.Error()}, Retry: true}
	case err != nil:
		return inDoubt(err.Error())
	case reply.Result.Outcome == store.Committed && len(reply.Result.Stats) != len(write.Ops):
		return inDoubt("the leader's answer does not fit the write")
	default:
		return core.Reply{Result: reply.Result, Retry: reply.Retry}
	}
}

// forwardWait has the sidecar that leads wait, until another does.
func (s *Synchronizer) forwardWait(ctx context.Context, leader leaderView, w causal.Wait) (verdict causal.Verdict) {
	ctx, w, stop := causal.Relay(ctx, w)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(leader.untilReplaced, cancel)()
	if err := s.leaders.call(ctx, leader.card, waitRoute, w, &verdict); err != nil {
		return causal.Verdict{Reason: err.Error()}
	}
	return verdict
}

// leaderClient calls the sidecar that leads. It never repeats a request, and
// uses no proxy, since both are in one cluster.
type leaderClient struct{ http *http.Client }

func newLeaderClient(files *secret.TLS) leaderClient {
	plain := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 20 * time.Second, TLSHandshakeTimeout: answerDeadline}
	return leaderClient{&http.Client{
		Transport:     secret.NewTransport(plain, func(string) secret.TLS { return secret.Trust(files) }),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c leaderClient) close() { c.http.CloseIdleConnections() }

func (c leaderClient) call(ctx context.Context, leader card, route string, request, answer any) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the leader at %s: %w", leader.API, err)
		}
	}()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, leader.API+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer "+leader.Token)
	response, err := c.http.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return json.NewDecoder(io.LimitReader(response.Body, maxForwardBytes)).Decode(answer)
	case http.StatusForbidden:
		return errWrongTerm
	default:
		return errors.New(response.Status)
	}
}
