package oxiatest

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"geosync/internal/store/oxia/wire"
	"geosync/internal/wait"
)

// Name is that of a Server's namespace.
const Name = "broker"

// Server serves a Namespace on loopback.
type Server struct {
	Address string

	mu         sync.Mutex
	namespace  *Namespace
	tokens     []string
	changed    wait.Broadcast
	oversleeps bool
}

// Serve returns a server of three shards, which ends with the test. If there are tokens, it admits only those.
func Serve(t testing.TB, tokens ...string) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var last int64
	now := func() int64 { // a real server takes longer over a write than this clock's tick
		last = max(last+1, time.Now().UnixMilli())
		return last
	}
	s := &Server{Address: listener.Addr().String(), tokens: tokens, namespace: New(3, now)}
	handlers := wire.Handlers{}
	for _, method := range []wire.Method{wire.Read, wire.List, wire.Scan, wire.Write, wire.OpenSession, wire.KeepSession, wire.CloseSession} {
		wire.Handle(handlers, method, func(request wire.ShardRequest, stream grpc.ServerStream) (err error) {
			var reply proto.Message
			s.Do(func(n *Namespace) { reply, err = n.answer(method, request) })
			if err != nil {
				return err
			}
			return stream.SendMsg(reply)
		})
	}
	wire.Handle(handlers, wire.Follow, s.follow)
	wire.Handle(handlers, wire.Notify, s.notify)
	server := wire.NewServer(handlers, grpc.StreamInterceptor(s.admit))
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	t.Cleanup(server.Stop)
	return s
}

// Do reads or changes the namespace while nobody else uses it.
func (s *Server) Do(change func(*Namespace)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.namespace)
	s.changed.Announce()
}

// Oversleep has each stream of notifications that named no offset miss every wake-up, as Oxia's can miss one.
func (s *Server) Oversleep() {
	s.Do(func(*Namespace) { s.oversleeps = true })
}

// Expire admits a token no more.
func (s *Server) Expire(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens = slices.DeleteFunc(slices.Clone(s.tokens), func(other string) bool { return other == token })
}

func (s *Server) admit(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	given := metadata.ValueFromIncomingContext(stream.Context(), wire.TokenHeader)
	s.mu.Lock()
	tokens := s.tokens
	s.mu.Unlock()
	if len(tokens) > 0 && !slices.ContainsFunc(tokens, func(token string) bool { return slices.Contains(given, "Bearer "+token) }) {
		return status.Error(codes.Unauthenticated, "no token that is admitted")
	}
	return handle(service, stream)
}

// feed sends what next gives, whenever the namespace may have changed.
func (s *Server) feed(stream grpc.ServerStream, next func(*Namespace) ([]proto.Message, error)) error {
	for {
		s.mu.Lock()
		replies, err := next(s.namespace)
		changed := s.changed.Next()
		s.mu.Unlock()
		for _, reply := range replies {
			if err == nil {
				err = stream.SendMsg(reply)
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return context.Cause(stream.Context())
		}
	}
}

func (s *Server) follow(request *wire.LayoutRequest, stream grpc.ServerStream) error {
	if request.Namespace != Name {
		return status.Error(codes.NotFound, "oxia: namespace not found")
	}
	var sent []int64
	return s.feed(stream, func(n *Namespace) ([]proto.Message, error) {
		if slices.Equal(sent, n.layout.IDs()) {
			return nil, nil
		}
		sent = n.layout.IDs()
		return []proto.Message{n.layout.LedBy(Name, s.Address)}, nil
	})
}

func (s *Server) notify(request *wire.ChangesRequest, stream grpc.ServerStream) error {
	var from *shard
	isNew := request.After == nil
	return s.feed(stream, func(n *Namespace) (replies []proto.Message, _ error) {
		now := n.shards[request.Shard]
		if now == nil || from != nil && from != now {
			return nil, status.Error(codes.Unavailable, "oxia: resource unavailable")
		}
		from = now
		if request.After == nil {
			request.After = new(from.offset)
			replies = append(replies, &wire.Changes{Shard: request.Shard, Offset: from.offset})
		}
		if isNew && s.oversleeps {
			return replies, nil
		}
		for _, changes := range from.history {
			if changes.Offset > *request.After {
				replies = append(replies, changes)
				request.After = new(changes.Offset)
			}
		}
		return replies, nil
	})
}
