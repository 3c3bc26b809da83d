package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"geosync/internal/secret"
	"geosync/internal/wait"
)

// TokenHeader carries a client's token.
const TokenHeader = "authorization"

const (
	// RetryPause is the wait before a call that has failed is made again.
	RetryPause = 100 * time.Millisecond
	// firstLayoutTime is how long a server may take to name the shards.
	firstLayoutTime = 5 * time.Second
)

var errClosed = errors.New("the connection to Oxia was closed")

// Options say which namespace to use.
type Options struct {
	Address   string // host:port
	Namespace string
	TLS       *secret.TLS
	Token     secret.Source
}

// Client is a Transport. It connects when it is first used, and reconnects by itself.
type Client struct {
	options Options
	ctx     context.Context
	end     context.CancelCauseFunc
	start   sync.Once

	mu      sync.Mutex
	conns   map[string]*grpc.ClientConn
	layout  Layout
	err     error // why there has been no layout yet
	changed wait.Broadcast
}

// NewClient returns a client, which the caller closes.
func NewClient(options Options) *Client {
	c := &Client{options: options, conns: map[string]*grpc.ClientConn{}}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	return c
}

// Close ends all calls.
func (c *Client) Close() {
	c.end(errClosed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
}

// Layout implements Transport. It gives the last that was heard.
func (c *Client) Layout(ctx context.Context) (Layout, error) {
	layout, _, err := c.NextLayout(ctx)
	return layout, err
}

// NextLayout also returns a channel that closes once a shard or a leader has changed.
func (c *Client) NextLayout(ctx context.Context) (Layout, <-chan struct{}, error) {
	c.start.Do(func() { go c.follow() })
	for {
		c.mu.Lock()
		layout, err, changed := c.layout, c.err, c.changed.Next()
		c.mu.Unlock()
		if layout != nil {
			return layout, changed, nil
		}
		if err != nil {
			return nil, nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("no answer from Oxia at %s: %w", c.options.Address, context.Cause(ctx))
		}
	}
}

// follow asks the shards' leaders too, since the server that it was given may be the one that is down.
func (c *Client) follow() {
	for turn, ok := 0, true; ok; turn++ {
		c.mu.Lock()
		addresses := []string{c.options.Address}
		for _, shard := range c.layout {
			addresses = append(addresses, shard.Leader)
		}
		c.mu.Unlock()
		err := c.followAt(addresses[turn%len(addresses)])
		c.mu.Lock()
		c.err = fmt.Errorf("the namespace %q of Oxia at %s: %w%s", c.options.Namespace, c.options.Address, err, advice(err))
		if c.layout == nil {
			c.changed.Announce()
		}
		c.mu.Unlock()
		ok = wait.Sleep(c.ctx, RetryPause)
	}
}

func (c *Client) followAt(address string) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	silence := time.AfterFunc(firstLayoutTime, cancel)
	defer silence.Stop()
	stream, err := c.open(ctx, address, Follow, &LayoutRequest{Namespace: c.options.Namespace})
	if err != nil {
		return err
	}
	for {
		reply, err := stream.Next()
		if err != nil {
			return err
		}
		silence.Stop()
		layout, err := NewLayout(reply.(*LayoutReply).Namespaces[c.options.Namespace])
		if err != nil {
			return err
		}
		c.mu.Lock()
		if !proto.Equal(layout.Namespace(), c.layout.Namespace()) {
			c.layout = layout
			c.changed.Announce()
		}
		c.mu.Unlock()
	}
}

// Do implements Transport.
func (c *Client) Do(ctx context.Context, calls ...*Call) {
	var running sync.WaitGroup
	for _, call := range calls {
		running.Go(func() {
			call.Err = c.Each(ctx, call.Method, call.Request, func(reply proto.Message) error {
				call.Replies = append(call.Replies, reply)
				return nil
			})
		})
	}
	running.Wait()
}

// Each makes one call, and visits its replies.
func (c *Client) Each(ctx context.Context, method Method, request ShardRequest, visit func(proto.Message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Open(ctx, method, request)
	for err == nil {
		var reply proto.Message
		reply, err = stream.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(reply)
		}
	}
	return err
}

// Stream is the replies to one call.
type Stream struct {
	stream grpc.ClientStream
	method Method
}

// Next returns io.EOF after the last.
func (s Stream) Next() (proto.Message, error) {
	reply := s.method.Reply.ProtoReflect().New().Interface()
	return reply, s.stream.RecvMsg(reply)
}

// Open starts a call, which lasts until ctx ends or a reply fails.
func (c *Client) Open(ctx context.Context, method Method, request ShardRequest) (Stream, error) {
	layout, err := c.Layout(ctx)
	if err != nil {
		return Stream{}, err
	}
	return c.open(ctx, layout.Find(request.GetShard()).GetLeader(), method, request)
}

func (c *Client) open(ctx context.Context, address string, method Method, request proto.Message) (Stream, error) {
	conn, err := c.conn(address)
	if err == nil {
		ctx, err = c.withToken(ctx)
	}
	if err != nil {
		return Stream{}, err
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+Services[0]+"/"+method.Name)
	if err != nil {
		return Stream{}, err
	}
	return Stream{stream, method}, stream.SendMsg(request)
}

// OnBehalf has calls carry the token of the client that a server's context stands for, or none, and never the Client's own.
func OnBehalf(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.MD{TokenHeader: metadata.ValueFromIncomingContext(ctx, TokenHeader)})
}

func (c *Client) withToken(ctx context.Context) (context.Context, error) {
	if _, onBehalf := metadata.FromOutgoingContext(ctx); onBehalf || !c.options.Token.IsSet() {
		return ctx, nil
	}
	token, err := c.options.Token.Read()
	return metadata.AppendToOutgoingContext(ctx, TokenHeader, "Bearer "+token), err
}

func (c *Client) conn(address string) (_ *grpc.ClientConn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return nil, errClosed
	case address == "":
		return nil, status.Error(codes.Unavailable, "a shard of Oxia has no leader")
	case c.conns[address] != nil:
		return c.conns[address], nil
	}
	conn, err := dial(address, c.options.TLS)
	if err == nil {
		c.conns[address] = conn
	}
	return conn, err
}
