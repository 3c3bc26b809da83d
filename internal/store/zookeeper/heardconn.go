package zookeeper

import (
	"bufio"
	"net"
	"slices"

	"geosync/internal/store/zookeeper/wire"
)

// The library passes over the reply to a negative xid.
const (
	xidAuth  = -4
	xidWatch = -16 // has no meaning in the protocol
)

// heardConn is the library's socket. It notes what the library keeps to itself.
type heardConn struct {
	net.Conn
	in      *bufio.Reader // the library reads each frame in two parts
	session *session

	greeted   bool
	presented []string

	handshaken bool // the first frame has come, which is no reply
	unread     int  // bytes of the present frame
}

// Write puts any digest that this server has not seen, and any new watch, ahead of a
// request. The library's AddAuth would let requests pass it, and keep old passwords for ever.
func (c *heardConn) Write(frame []byte) (int, error) {
	if !c.greeted {
		c.greeted = true
		return c.Conn.Write(frame)
	}
	var ahead wire.Encoder
	for _, digest := range c.session.keyring.held() {
		if !slices.Contains(c.presented, digest) {
			c.presented = append(c.presented, digest)
			ahead = wire.Request{Xid: xidAuth, Op: wire.OpAuth, Body: wire.DigestAuth(digest)}.AppendTo(ahead)
		}
	}
	if path := c.session.toWatch.Swap(nil); path != nil {
		ahead = wire.Request{Xid: xidWatch, Op: wire.OpGetData, Body: wire.WatchedRead(*path)}.AppendTo(ahead)
	}
	if len(ahead) > 0 {
		if _, err := c.Conn.Write(ahead); err != nil {
			return 0, err
		}
	}
	return c.Conn.Write(frame)
}

func (c *heardConn) Read(p []byte) (n int, err error) {
	if c.unread == 0 {
		err = c.beginFrame()
	}
	if err == nil {
		n, err = c.in.Read(p[:min(len(p), c.unread)])
		c.unread -= n
	}
	if n > 0 {
		c.session.hear()
	} else if err != nil {
		c.session.noteFailure(err)
	}
	return n, err
}

// beginFrame notes a reply's zxid, or a refused watch, before the library's caller can act on it.
func (c *heardConn) beginFrame() error {
	size, reply, err := wire.PeekReply(c.in)
	if err != nil {
		return err
	}
	if c.handshaken && reply.Xid != wire.XidEvent {
		c.session.reads.see(reply.Zxid)
	}
	if c.handshaken && reply.Xid == xidWatch && reply.Code != wire.OK {
		c.session.wake()
	}
	c.handshaken = true
	c.unread = size
	return nil
}
