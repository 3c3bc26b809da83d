package wire

import (
	"bufio"
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"geosync/internal/secret"
	"geosync/internal/wait"
)

// MinClientXid is the lowest xid left to clients; a Link's own calls use those below.
const MinClientXid = -1024

// Link is a connection to one ZooKeeper server. It carries a client's requests
// and calls of its own side by side.
type Link struct {
	// Granted is the server's half of the handshake.
	Granted Connect

	dialer     Dialer
	presenting sync.Mutex
	presented  []string // digests

	conn    net.Conn
	in      *bufio.Reader // Receive's
	sending sync.Mutex
	ended   chan struct{} // closed when Receive returns

	mu    sync.Mutex
	count uint32
	zxid  int64
	calls map[int32]func(Reply)
}

func (d Dialer) open(ctx context.Context, host, address string, hello Connect, digests []string) (*Link, error) {
	conn, err := d.Connect(ctx, host, address, dialTimeout)
	if err != nil {
		return nil, err
	}
	// An ensemble matches commits to requests by xid, so those of an earlier
	// connection of this session must not come up again.
	l := &Link{dialer: d, conn: conn, ended: make(chan struct{}), count: rand.Uint32(), calls: map[int32]func(Reply){}}
	defer context.AfterFunc(ctx, l.Close)()
	err = l.handshake(hello)
	if err == nil {
		err = l.Present(digests)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Link) handshake(hello Connect) error {
	_ = l.conn.SetDeadline(time.Now().Add(dialTimeout))
	unsent := WriteFrame(l.conn, hello.Request())
	// TLS 1.3 refuses a certificate after the dial, so the write can fail first. Only a read gets the reason.
	frame, err := ReadFrame(l.conn, MaxConnectBytes)
	if unsent != nil && !secret.IsMistrust(err) {
		return unsent
	}
	if err == nil {
		l.Granted, err = ParseConnectResponse(frame)
	}
	return err
}

// Close drops the connection and leaves the session alive.
func (l *Link) Close() { _ = l.conn.Close() }

// Zxid returns the highest zxid in the replies so far.
func (l *Link) Zxid() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.zxid
}

// Send writes requests at once. Their replies go to Receive's handler.
func (l *Link) Send(requests ...Request) error {
	var frames Encoder
	for _, r := range requests {
		frames = r.AppendTo(frames)
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.Granted.Timeout))
	_, err := l.conn.Write(frames)
	if err != nil {
		l.Close() // half a frame may have gone out
	}
	return err
}

// Call sends a request of the link's own and waits for the reply.
func (l *Link) Call(ctx context.Context, op Opcode, body []byte) (Reply, error) {
	var reply Reply
	if err := l.Pipeline(ctx, op, [][]byte{body}, func(_ int, r Reply) { reply = r }); err != nil {
		return Reply{}, err
	}
	return reply, nil
}

// expect returns an xid whose reply goes to handle.
func (l *Link) expect(handle func(Reply)) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	xid := MinClientXid - 1 - int32(l.count%(1<<30))
	l.calls[xid] = handle
	return xid
}

// Own returns a request of the link's own, for Send. Receive runs handle with its reply.
func (l *Link) Own(op Opcode, body []byte, handle func(Reply)) Request {
	return Request{Xid: l.expect(handle), Op: op, Body: body}
}

// Pipeline is an Exchange of requests of one type.
func (l *Link) Pipeline(ctx context.Context, op Opcode, bodies [][]byte, each func(int, Reply)) error {
	requests := make([]Request, len(bodies))
	for i, body := range bodies {
		requests[i] = Request{Op: op, Body: body}
	}
	return l.Exchange(ctx, requests, each)
}

// Exchange gives the requests their xids, sends them and waits for all the replies.
// Receive runs each, in order with the events around it, even after Exchange has failed.
func (l *Link) Exchange(ctx context.Context, requests []Request, each func(int, Reply)) error {
	done := make(chan struct{}, len(requests))
	for i := range requests {
		requests[i].Xid = l.expect(func(r Reply) {
			each(i, r)
			done <- struct{}{}
		})
	}
	if err := l.Send(requests...); err != nil {
		return err
	}
	for range requests {
		select {
		case <-done:
		case <-l.ended:
			return net.ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Receive hands handle every frame but the replies to the link's own calls,
// until the connection or handle fails or the server is silent for too long.
// Call it once.
func (l *Link) Receive(silence time.Duration, handle func(Reply) error) error {
	defer close(l.ended)
	defer l.Close()
	l.in = bufio.NewReader(l.conn)
	for {
		_ = l.conn.SetReadDeadline(time.Now().Add(silence))
		frame, err := ReadFrame(l.in, MaxReplyBytes)
		if err != nil {
			return err
		}
		reply, err := ParseReply(frame)
		if err != nil {
			return err
		}
		l.mu.Lock()
		call := l.calls[reply.Xid]
		delete(l.calls, reply.Xid)
		if reply.Xid != XidEvent {
			l.zxid = max(l.zxid, reply.Zxid)
		}
		l.mu.Unlock()
		if call != nil {
			call(reply)
		} else if err := handle(reply); err != nil {
			return err
		}
	}
}

// EventFollows reports whether the whole of an event is next in line. Only Receive's handler may call it.
func (l *Link) EventFollows() bool {
	next, _ := l.in.Peek(l.in.Buffered())
	d := Decode(next)
	size := d.Int()
	xid := d.Int()
	return d.Err() == nil && xid == XidEvent && int(size) <= len(next)-prefixBytes
}

// KeepAlive pings until the link ends, and presents a digest that has rotated.
// The replies to the pings go to Receive's handler.
func (l *Link) KeepAlive(every time.Duration) error {
	for {
		wait.Beat(context.Background(), every, l.ended)
		digests, _ := l.dialer.Digests() // the last ones stay in force
		if err := l.Present(digests); err != nil {
			return err
		}
		if err := l.Send(Request{Xid: XidPing, Op: OpPing}); err != nil { // as it does once the link has ended
			return err
		}
	}
}
