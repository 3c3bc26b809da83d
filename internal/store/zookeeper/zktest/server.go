package zktest

import (
	"net"
	"sync"
	"testing"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

// Listen returns a listener on a free loopback port, which closes with the test.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Take returns the next value of a channel, or ends the test.
func Take[T any](t testing.TB, values <-chan T) T {
	t.Helper()
	select {
	case v := <-values:
		return v
	case <-time.After(Patience):
		t.Fatalf("no %T came", *new(T))
		panic("unreachable")
	}
}

// Server stands in for ZooKeeper. It holds no znodes: a script gives its replies.
type Server struct {
	Address string

	mu    sync.Mutex
	conns map[net.Conn]bool
}

// Serve starts a server. Its script gives a reply to each request, whose xid the server fills in.
func Serve(t testing.TB, greet func(wire.Connect) wire.Connect, script func(wire.Request) wire.Reply) *Server {
	listener := Listen(t)
	s := &Server{Address: listener.Addr().String(), conns: map[net.Conn]bool{}}
	t.Cleanup(s.Drop)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn, greet, script)
		}
	}()
	return s
}

func (s *Server) serve(conn net.Conn, greet func(wire.Connect) wire.Connect, script func(wire.Request) wire.Reply) {
	defer func() { _ = conn.Close() }()
	frame, _ := wire.ReadFrame(conn, wire.MaxConnectBytes)
	hello, err := wire.ParseConnectRequest(frame)
	if err != nil {
		return
	}
	for answer := greet(hello).Response(); ; {
		s.mu.Lock()
		s.conns[conn] = true
		s.mu.Unlock()
		_ = wire.WriteFrame(conn, answer) // one system call, so Push cannot cut in
		frame, _ := wire.ReadFrame(conn, wire.MaxRequestBytes)
		request, err := wire.ParseRequest(frame)
		if err != nil {
			return
		}
		reply := script(request)
		reply.Xid = request.Xid
		answer = reply.Frame()
	}
}

// Push sends frames on every connection, in one write.
func (s *Server) Push(replies ...wire.Reply) {
	var frames wire.Encoder
	for _, reply := range replies {
		frames = reply.AppendTo(frames)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_, _ = conn.Write(frames)
	}
}

// Drop closes every connection.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_ = conn.Close()
	}
	clear(s.conns)
}
