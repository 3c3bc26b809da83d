package api

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// maxSilence is longer than a sidecar that works takes to answer, even while its log hangs.
const maxSilence = 6 * time.Second

// NotSent is the error of a call that the other sidecar is known not to have looked at.
type NotSent struct{ error }

func (n NotSent) Unwrap() error { return n.error }

// LineClient calls one sidecar at a time over a line. It is safe for concurrent use, and repeats no call.
type LineClient[In, Out any] struct {
	client  *Client
	line    Line[In, Out]
	dialing chan struct{} // a lock that a context can stop waiting for; it guards conn
	conn    *lineConn[In, Out]
}

// NewLineClient returns a client that connects when it is first used.
func NewLineClient[In, Out any](client *Client, line Line[In, Out]) *LineClient[In, Out] {
	return &LineClient[In, Out]{client: client, line: line, dialing: make(chan struct{}, 1)}
}

type lineConn[In, Out any] struct {
	api, token string
	ctx        context.Context // ends with the connection
	end        context.CancelFunc
	calls      chan frame[In]
	lastID     atomic.Uint64
	// silentSince is when the first call after the last answer began, or nil.
	silentSince atomic.Pointer[time.Time]
	waiting     sync.Map // of chan frame[Out], by id
}

// Call sends one call to the sidecar at an API URL, and waits for its answer.
func (c *LineClient[In, Out]) Call(ctx context.Context, api, token string, in In) (out Out, err error) {
	conn, err := c.connect(ctx, api, token)
	if err != nil {
		return out, NotSent{fmt.Errorf("%s: %w", api, plain(err))}
	}
	out, err = conn.call(ctx, in)
	if err != nil {
		return out, fmt.Errorf("%s: %w", api, err)
	}
	return out, nil
}

// Close drops the connection.
func (c *LineClient[In, Out]) Close() {
	c.dialing <- struct{}{}
	defer func() { <-c.dialing }()
	if c.conn != nil {
		c.conn.end()
	}
}

func (c *LineClient[In, Out]) connect(ctx context.Context, api, token string) (*lineConn[In, Out], error) {
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if old := c.conn; old != nil {
		if old.api == api && old.token == token && old.ctx.Err() == nil {
			return old, nil
		}
		old.end()
	}
	socket, err := c.upgrade(ctx, api, token)
	if err != nil {
		return nil, err
	}
	c.conn = &lineConn[In, Out]{api: api, token: token, calls: make(chan frame[In])}
	c.conn.start(socket)
	return c.conn, nil
}

func (c *LineClient[In, Out]) upgrade(ctx context.Context, api, token string) (io.ReadWriteCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, api+c.line.Path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", lineProtocol)
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if socket, ok := response.Body.(io.ReadWriteCloser); ok {
		return socket, nil
	}
	defer response.Body.Close()
	return nil, refusalOf(response, api, c.line.Path)
}

func (c *lineConn[In, Out]) start(socket io.ReadWriteCloser) {
	c.ctx, c.end = context.WithCancel(context.Background())
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	go func() {
		defer c.end()
		receive(socket, func(answer frame[Out]) {
			c.silentSince.Store(nil)
			if caller, found := c.waiting.LoadAndDelete(answer.ID); found {
				caller.(chan frame[Out]) <- answer
			}
		})
	}()
	go func() {
		defer c.end()
		for frames := gob.NewEncoder(socket); ; {
			select {
			case call := <-c.calls:
				if frames.Encode(call) != nil {
					return
				}
			case <-c.ctx.Done():
				return
			}
		}
	}()
}

var errLineEnded = errors.New("the connection has ended")

func (c *lineConn[In, Out]) call(ctx context.Context, in In) (out Out, err error) {
	id, answers := c.lastID.Add(1), make(chan frame[Out], 1)
	c.waiting.Store(id, answers)
	defer c.waiting.Delete(id)
	c.silentSince.CompareAndSwap(nil, new(time.Now()))
	defer func() {
		if since := c.silentSince.Load(); ctx.Err() != nil && since != nil && time.Since(*since) >= maxSilence {
			c.end() // it may be dead, which TCP takes minutes to say
		}
	}()
	select {
	case c.calls <- frame[In]{ID: id, Body: in}:
	case <-c.ctx.Done():
		return out, NotSent{errLineEnded}
	case <-ctx.Done():
		return out, NotSent{plain(ctx.Err())}
	}
	var answer frame[Out]
	select {
	case answer = <-answers:
	case <-ctx.Done():
		return out, plain(ctx.Err())
	case <-c.ctx.Done():
		if len(answers) == 0 {
			return out, errLineEnded
		}
		answer = <-answers
	}
	if answer.TurnedAway {
		return out, NotSent{errNotLeading}
	}
	return answer.Body, nil
}
