// Package zktest has a ZooKeeper client and a scripted server for tests that
// look at single frames.
package zktest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

// Patience bounds every wait. Only a failing test lasts this long.
const Patience = 30 * time.Second

// Create makes a persistent znode that is open to all.
func Create(path, data string) wire.Write {
	return wire.Write{Op: wire.OpCreate, Path: path, Data: []byte(data), ACL: wire.OpenACL}
}

// Set overwrites any version.
func Set(path, data string) wire.Write {
	return wire.Write{Op: wire.OpSetData, Path: path, Data: []byte(data), Version: -1}
}

// Delete removes any version.
func Delete(path string) wire.Write {
	return wire.Write{Op: wire.OpDelete, Path: path, Version: -1}
}

// Read is the body of an exists, getData or getChildren that sets no watch.
func Read(path string) []byte { return wire.Encoder(nil).Text(path).Bool(false) }

// Watch is the body of an addWatch on the whole of root.
func Watch(root string) []byte { return wire.Encoder(nil).Text(root).Int(wire.WatchRecursive) }

// Rewatch is the body of the setWatches2 that restores Watch(root).
func Rewatch(zxid int64, root string) []byte {
	return wire.Encoder(nil).Long(zxid).Texts(nil).Texts(nil).Texts(nil).Texts(nil).Texts([]string{root})
}

// Hello asks for a new session, as Java's client does.
func Hello() wire.Connect {
	return wire.Connect{Timeout: 2 * Patience, Password: make([]byte, 16), Tail: []byte{0}}
}

// Client is one connection. It never pings or reconnects, and any surprise ends the test.
type Client struct {
	net.Conn
	Granted wire.Connect
	Zxid    int64 // the highest that a reply has carried

	t      testing.TB
	xid    int32
	events []string
}

// Raw connects and sends nothing.
func Raw(t testing.TB, address string) *Client {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, Patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &Client{Conn: conn, t: t}
}

// Dial connects and shakes hands.
func Dial(t testing.TB, address string, hello wire.Connect) *Client {
	t.Helper()
	c := Raw(t, address)
	c.Frame(hello.Request())
	var err error
	c.Granted, err = wire.ParseConnectResponse(c.read())
	c.must(err)
	return c
}

// Resume is the hello with which the client would reconnect.
func (c *Client) Resume() wire.Connect {
	hello := c.Granted
	hello.LastZxid = c.Zxid
	return hello
}

func (c *Client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Client) read() []byte {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(Patience))
	frame, err := wire.ReadFrame(c, wire.MaxReplyBytes)
	c.must(err)
	return frame
}

// Frame sends any frame.
func (c *Client) Frame(frame []byte) {
	c.t.Helper()
	c.must(wire.WriteFrame(c.Conn, frame))
}

// Send sends a request and returns its xid.
func (c *Client) Send(op wire.Opcode, body []byte) int32 {
	c.t.Helper()
	c.xid++
	c.Frame(wire.Request{Xid: c.xid, Op: op, Body: body}.Frame())
	return c.xid
}

// next reads one frame, and notes it if it is an event.
func (c *Client) next() wire.Reply {
	c.t.Helper()
	reply, err := wire.ParseReply(c.read())
	c.must(err)
	if reply.Xid != wire.XidEvent {
		c.Zxid = max(c.Zxid, reply.Zxid)
		return reply
	}
	what, path, err := wire.ParseEvent(reply.Body)
	c.must(err)
	name := map[wire.EventType]string{wire.Created: "created", wire.Deleted: "deleted", wire.DataChanged: "changed", 4: "children"}[what]
	c.events = append(c.events, fmt.Sprint(name, " ", path))
	return reply
}

// Reply reads the next reply, which must have this xid. It passes over events,
// and over the answers to pings unless it is waiting for one.
func (c *Client) Reply(xid int32) wire.Reply {
	c.t.Helper()
	for {
		switch reply := c.next(); reply.Xid {
		case xid:
			return reply
		case wire.XidEvent, wire.XidPing:
		default:
			c.t.Fatalf("got the reply to xid %d, want %d", reply.Xid, xid)
		}
	}
}

// Do sends a request and returns its reply.
func (c *Client) Do(op wire.Opcode, body []byte) wire.Reply {
	c.t.Helper()
	return c.Reply(c.Send(op, body))
}

// Plain sends a write outside a multi.
func (c *Client) Plain(w wire.Write) wire.Reply {
	c.t.Helper()
	return c.Do(w.Op, w.Body())
}

// Multi sends a multi, once.
func (c *Client) Multi(writes ...wire.Write) wire.Reply {
	c.t.Helper()
	return c.Do(wire.OpMulti, wire.Multi(writes...))
}

// Insist sends a multi of one op for as long as it is bounced.
func (c *Client) Insist(w wire.Write) wire.Reply {
	c.t.Helper()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		if reply := c.Multi(w); reply.Code != wire.ConnectionLoss {
			return reply
		}
	}
	c.t.Fatalf("the write of %s is bounced for ever", w.Path)
	panic("unreachable")
}

// Events returns the events so far, such as "created /a", and forgets them.
func (c *Client) Events() []string {
	events := c.events
	c.events = nil
	return events
}

// Dropped ends the test unless the server closes the connection, having sent
// nothing but answers to pings.
func (c *Client) Dropped() {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(Patience))
	for {
		frame, err := wire.ReadFrame(c, wire.MaxReplyBytes)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.t.Fatal("the connection is still open")
		} else if err != nil {
			return
		}
		if reply, _ := wire.ParseReply(frame); reply.Xid != wire.XidPing {
			c.t.Fatalf("got the frame %x, want a closed connection", frame)
		}
	}
}
