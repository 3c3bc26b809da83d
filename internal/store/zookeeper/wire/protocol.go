package wire

import (
	"strings"
	"time"
)

// Opcode is the type of a request.
type Opcode int32

// The requests that a client may send.
const (
	OpCreate          Opcode = 1
	OpDelete          Opcode = 2
	OpExists          Opcode = 3
	OpGetData         Opcode = 4
	OpSetData         Opcode = 5
	OpGetACL          Opcode = 6
	OpSetACL          Opcode = 7
	OpGetChildren     Opcode = 8
	OpSync            Opcode = 9
	OpPing            Opcode = 11
	OpGetChildren2    Opcode = 12
	OpCheck           Opcode = 13 // only inside a multi
	OpMulti           Opcode = 14
	OpCreate2         Opcode = 15
	OpReconfig        Opcode = 16
	OpCheckWatches    Opcode = 17
	OpRemoveWatches   Opcode = 18
	OpCreateContainer Opcode = 19
	OpCreateTTL       Opcode = 21
	OpMultiRead       Opcode = 22
	OpAuth            Opcode = 100
	OpSetWatches      Opcode = 101
	OpSASL            Opcode = 102
	OpGetEphemerals   Opcode = 103
	OpCountChildren   Opcode = 104
	OpSetWatches2     Opcode = 105
	OpAddWatch        Opcode = 106
	OpWhoAmI          Opcode = 107
	OpCloseSession    Opcode = -11
)

// Code is ZooKeeper's error code.
type Code int32

// The codes that geosync gives or looks for.
const (
	OK                   Code = 0
	SystemError          Code = -1
	RuntimeInconsistency Code = -2
	ConnectionLoss       Code = -4
	Unimplemented        Code = -6
	OperationTimeout     Code = -7
	NoNode               Code = -101
	NoAuth               Code = -102
	BadVersion           Code = -103
	NodeExists           Code = -110
	NotEmpty             Code = -111
	InvalidACL           Code = -114
)

// Xids with a fixed meaning.
const (
	XidEvent int32 = -1
	XidPing  int32 = -2
)

// WatchRecursive is addWatch's mode for a persistent recursive watch.
const WatchRecursive = 1

// EventType says what happened to a watched znode.
type EventType int32

// The events of a recursive watch.
const (
	Created     EventType = 1
	Deleted     EventType = 2
	DataChanged EventType = 3
)

// Connect is either half of the handshake.
type Connect struct {
	LastZxid int64         // in a request only
	Timeout  time.Duration // in a response, zero says that the session has expired
	Session  int64
	Password []byte
	// Tail is the read-only flag. Java always sends it; some clients leave it out.
	Tail []byte
}

// ParseConnectRequest decodes a client's first frame.
func ParseConnectRequest(frame []byte) (Connect, error) {
	d := Decode(frame)
	d.Int() // the protocol's version, which ZooKeeper ignores too
	return d.connect(d.Long())
}

// ParseConnectResponse decodes a server's first frame.
func ParseConnectResponse(frame []byte) (Connect, error) {
	d := Decode(frame)
	d.Int()
	return d.connect(0)
}

func (d *Decoder) connect(zxid int64) (Connect, error) {
	c := Connect{LastZxid: zxid, Timeout: time.Duration(d.Int()) * time.Millisecond, Session: d.Long(), Password: d.Bytes()}
	c.Tail = d.rest
	return c, d.Err()
}

// Request encodes c as a client's first frame.
func (c Connect) Request() []byte { return c.after(Encoder(nil).Int(0).Long(c.LastZxid)) }

// Response encodes c as a server's first frame.
func (c Connect) Response() []byte { return c.after(Encoder(nil).Int(0)) }

func (c Connect) after(e Encoder) []byte {
	return append(e.Int(int32(c.Timeout.Milliseconds())).Long(c.Session).Bytes(c.Password), c.Tail...)
}

// Request is a client's frame after the handshake.
type Request struct {
	Xid  int32
	Op   Opcode
	Body []byte
}

// ParseRequest decodes a request's header.
func ParseRequest(frame []byte) (Request, error) {
	d := Decode(frame)
	r := Request{Xid: d.Int(), Op: Opcode(d.Int())}
	r.Body = d.rest
	return r, d.Err()
}

// Frame encodes the request.
func (r Request) Frame() []byte { return r.AppendTo(nil)[prefixBytes:] }

// AppendTo appends the frame as it goes on the wire, with its length.
func (r Request) AppendTo(e Encoder) Encoder {
	return append(e.prefix(8+len(r.Body)).Int(r.Xid).Int(int32(r.Op)), r.Body...)
}

// Reply is a server's frame after the handshake.
type Reply struct {
	Xid  int32
	Zxid int64
	Code Code
	Body []byte
}

// ParseReply decodes a reply's header.
func ParseReply(frame []byte) (Reply, error) {
	d := Decode(frame)
	r := Reply{Xid: d.Int(), Zxid: d.Long(), Code: Code(d.Int())}
	r.Body = d.rest
	return r, d.Err()
}

// Frame encodes the reply.
func (r Reply) Frame() []byte { return r.AppendTo(nil)[prefixBytes:] }

// AppendTo appends the frame as it goes on the wire, with its length.
func (r Reply) AppendTo(e Encoder) Encoder {
	return append(e.prefix(16+len(r.Body)).Int(r.Xid).Long(r.Zxid).Int(int32(r.Code)), r.Body...)
}

// Event returns the reply that fires a watch.
func Event(what EventType, path string) Reply {
	const syncConnected = 3
	return Reply{Xid: XidEvent, Zxid: -1, Body: Encoder(nil).Int(int32(what)).Int(syncConnected).Text(path)}
}

// ParseEvent decodes the body of a reply whose xid is XidEvent.
func ParseEvent(body []byte) (what EventType, path string, err error) {
	d := Decode(body)
	what = EventType(d.Int())
	d.Int() // the session's state
	path = d.Text()
	return what, path, d.Err()
}

// ParseSetWatches2 returns the last zxid that a reconnecting client saw, and
// the roots of its persistent recursive watches.
func ParseSetWatches2(body []byte) (zxid int64, recursive []string, err error) {
	d := Decode(body)
	zxid = d.Long()
	for range 4 { // data, exist, child and plain persistent watches
		d.Texts()
	}
	recursive = d.Texts()
	return zxid, recursive, d.Err()
}

// Chroot is the subtree that holds a store, such as "/pulsar". For the whole
// tree it is "" or "/".
type Chroot string

// Add turns a path in the store into a path on the wire.
func (c Chroot) Add(path string) string { return strings.TrimSuffix(string(c), "/") + path }

// Strip undoes Add, or returns false if path is not below the chroot.
func (c Chroot) Strip(path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, c.Add(""))
	return rest, ok && strings.HasPrefix(rest, "/")
}
