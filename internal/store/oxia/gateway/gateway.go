// Package gateway is the Oxia endpoint that brokers use as their configuration store. It names itself the leader of
// every shard, passes calls on with the client's own token, and sends writes of replicated keys through the log.
// See docs/oxia.md.
package gateway

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"geosync/internal/store/front"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

// maxStreams bounds the calls of one connection. A broker keeps two open for each shard.
const maxStreams = 4096

var (
	errLeaving = status.Error(codes.Unavailable, "this sidecar is handing over")
	errSplit   = status.Error(codes.Unavailable, "the namespace has no such shard")
)

// Options configure a Gateway.
type Options struct {
	front.Options
	// Address is the one at which brokers reach this very gateway.
	Address   string
	Namespace string
	Cluster   string
	Client    *wire.Client
	// DeletedAt returns when the log last saw a key deleted, which is the zero time if it shows the key or never did.
	DeletedAt func(path string) time.Time
}

// Gateway serves Oxia's client protocol.
type Gateway struct {
	options    Options
	front      *front.Front
	keys       keys.Keys
	server     *grpc.Server
	clients    atomic.Int64
	collisions front.Collisions[string] // by host

	ctx   context.Context // ends every write
	abort context.CancelFunc
	open  context.Context // ends when Shutdown begins
	shut  context.CancelFunc

	mu    sync.Mutex
	feeds map[*feed]struct{}
	// localKeys has those under /admin that clients have read, and that do not replicate.
	localKeys map[string]bool
}

// New returns a gateway, which holds resources until Shutdown.
func New(options Options) *Gateway {
	g := &Gateway{options: options, front: front.New(options.Options), keys: keys.Keys{Transport: options.Client, Cluster: options.Cluster}}
	g.feeds, g.localKeys = map[*feed]struct{}{}, map[string]bool{}
	g.ctx, g.abort = context.WithCancel(context.Background())
	g.open, g.shut = context.WithCancel(g.ctx)
	handlers := wire.Handlers{wire.WriteStream: g.writeStream}
	wire.Handle(handlers, wire.Follow, g.follow)
	wire.Handle(handlers, wire.Notify, g.notify)
	wire.Handle(handlers, wire.Read, g.read)
	wire.Handle(handlers, wire.Write, g.writeOnce)
	for _, method := range []wire.Method{wire.List, wire.Scan, wire.OpenSession, wire.KeepSession, wire.CloseSession} {
		wire.Handle(handlers, method, func(request wire.ShardRequest, stream grpc.ServerStream) error {
			return g.options.Client.Each(wire.OnBehalf(stream.Context()), method, request, func(reply proto.Message) error { return stream.SendMsg(reply) })
		})
	}
	g.server = wire.NewServer(handlers, grpc.StreamInterceptor(g.intercept), grpc.MaxConcurrentStreams(maxStreams))
	return g
}

// intercept leaves out an error's details, whose hints would lead a broker past the gateway.
func (g *Gateway) intercept(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	err := handle(service, stream)
	if err == nil {
		return nil
	}
	s, isStatus := status.FromError(err)
	if isStatus && !wire.IsPassing(err) {
		return status.Error(s.Code(), s.Message())
	}
	wait.Sleep(stream.Context(), wire.RetryPause) // a client tries again at once
	return status.Error(codes.Unavailable, s.Message())
}

// Serve accepts clients until Shutdown, and then returns nil.
func (g *Gateway) Serve(listener net.Listener) error {
	if err := g.server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Stats counts the clients that follow the shards through it.
func (g *Gateway) Stats() front.Stats { return front.Stats{Sessions: int(g.clients.Load())} }

// Shutdown answers the writes that have begun, and sends the clients to another sidecar. The
// Writer must work until it returns. If ctx ends first, it cuts them, and returns ctx's error.
func (g *Gateway) Shutdown(ctx context.Context) error {
	defer g.abort()
	g.shut()
	stop := context.AfterFunc(ctx, g.abort)
	defer context.AfterFunc(ctx, g.server.Stop)()
	g.server.GracefulStop()
	if !stop() {
		return ctx.Err()
	}
	return nil
}

// whileOpen returns a client's context for calls to Oxia, which also ends with Shutdown.
func (g *Gateway) whileOpen(stream grpc.ServerStream) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(wire.OnBehalf(stream.Context()))
	stop := context.AfterFunc(g.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// admit has Oxia judge a client's token, for what the gateway then does under its own.
func (g *Gateway) admit(ctx context.Context, shard int64) error {
	return g.options.Client.Each(ctx, wire.Read, &wire.ReadRequest{Shard: &shard}, func(proto.Message) error { return nil })
}

func (g *Gateway) follow(request *wire.LayoutRequest, stream grpc.ServerStream) error {
	ctx, cancel := g.whileOpen(stream)
	defer cancel()
	layout, changed, err := g.options.Client.NextLayout(ctx)
	if err == nil {
		err = g.admit(ctx, layout[0].Id)
	}
	if err == nil {
		err = g.checkFit(request.Namespace)
	}
	if err != nil {
		return err
	}
	g.clients.Add(1)
	defer g.clients.Add(-1)
	for sent := []int64(nil); err == nil; layout, changed, err = g.options.Client.NextLayout(ctx) {
		if !slices.Equal(sent, layout.IDs()) {
			sent = layout.IDs()
			if err := stream.SendMsg(layout.LedBy(g.options.Namespace, g.options.Address)); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (g *Gateway) checkFit(namespace string) error {
	if namespace != g.options.Namespace {
		g.front.Warn("the gateway refused a client of another namespace", "namespace", namespace, "own", g.options.Namespace)
		return status.Error(codes.NotFound, "oxia: namespace not found") // clients know it by these words
	}
	if g.options.Unfit == nil {
		return nil
	}
	err := g.options.Unfit()
	if err != nil {
		g.front.Warn("the gateway refused a client", "reason", err)
	}
	return err
}

// read has the cluster catch up before it says that a replicated key is missing, if it is to.
func (g *Gateway) read(request *wire.ReadRequest, stream grpc.ServerStream) error {
	ctx := wire.OnBehalf(stream.Context())
	call := &wire.Call{Method: wire.Read, Request: request}
	g.options.Client.Do(ctx, call)
	if missed := g.misses(call); missed > 0 && g.options.MissWait > 0 {
		g.front.Miss(ctx, func(ctx context.Context) bool {
			again := &wire.Call{Method: wire.Read, Request: request}
			g.options.Client.Do(ctx, again)
			if again.Err == nil {
				call = again
			}
			return g.misses(call) < missed
		})
	}
	g.noteRead(call)
	if call.Err != nil {
		return call.Err
	}
	for _, reply := range call.Replies {
		if err := stream.SendMsg(reply); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) misses(call *wire.Call) (count int) {
	gets := call.Request.(*wire.ReadRequest).Gets
	for i, record := range wire.Gather(call, (*wire.Records).GetRecords) {
		if record.Status == wire.Status_NOT_FOUND && i < len(gets) && g.options.Logged(gets[i].Key) {
			count++
		}
	}
	return count
}
