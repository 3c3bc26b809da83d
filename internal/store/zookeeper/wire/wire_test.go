package wire_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// widest notes the largest buffer that it is asked to fill.
type widest struct {
	io.Reader
	bytes int
}

func (w *widest) Read(p []byte) (int, error) {
	w.bytes = max(w.bytes, cap(p))
	return w.Reader.Read(p)
}

func TestLengthAloneClaimsLittleMemory(t *testing.T) {
	in := &widest{Reader: bytes.NewReader(wire.Encoder(nil).Int(wire.MaxRequestBytes).Text("little"))}
	if _, err := wire.ReadFrame(in, wire.MaxRequestBytes); !errors.Is(err, io.ErrUnexpectedEOF) || in.bytes > 64<<10 {
		t.Fatalf("got %v and a buffer of %d bytes", err, in.bytes)
	}
}

func TestLargeFrameArrivesInPieces(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789"), 20_000)
	got, err := wire.ReadFrame(iotest.HalfReader(bytes.NewReader(wire.Encoder(nil).Bytes(sent))), len(sent))
	if err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("got %d bytes and %v", len(got), err)
	}
}

func TestMultiFailureFormat(t *testing.T) {
	want := strings.ReplaceAll("ffffffff 00 00000000 00000000"+"ffffffff 00 ffffff9b ffffff9b"+"ffffffff 00 fffffffe fffffffe"+"ffffffff 01 ffffffff", " ", "")
	body := wire.MultiFailure(3, 1, wire.NoNode)
	if got := hex.EncodeToString(body); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if index, verdict, err := wire.ParseMultiFailure(body); index != 1 || verdict != wire.NoNode || err != nil {
		t.Fatalf("parsed as %d, %d, %v", index, verdict, err)
	}
}

func TestChroot(t *testing.T) {
	for _, test := range []struct{ chroot, full, path string }{
		{"", "/admin", "/admin"}, {"/", "/admin", "/admin"}, {"/p", "/p/admin", "/admin"},
		{"/p", "/p", ""}, {"/p", "/pp/admin", ""}, {"/p", "/admin", ""}, {"", "admin", ""},
	} {
		chroot := wire.Chroot(test.chroot)
		if path, ok := chroot.Strip(test.full); ok != (test.path != "") || ok && (path != test.path || chroot.Add(path) != test.full) {
			t.Errorf("%+v: got %q, %v", test, path, ok)
		}
	}
}

func TestDialTriesEveryHost(t *testing.T) {
	server := zktest.Serve(t, func(hello wire.Connect) wire.Connect { hello.Session = 7; return hello }, nil)
	// A server without a quorum accepts, and then hangs up.
	quorumless := zktest.Listen(t)
	go func() {
		for conn, err := quorumless.Accept(); err == nil; conn, err = quorumless.Accept() {
			_ = conn.Close()
		}
	}()
	for range 20 {
		link, err := wire.Dialer{}.Dial(t.Context(), []string{"no port", quorumless.Addr().String(), server.Address}, zktest.Hello())
		if err != nil || link.Granted.Session != 7 {
			t.Fatalf("got %+v, %v", link, err)
		}
		link.Close()
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte(wire.Encoder(nil).Text("frame")))
	f.Add([]byte("ruok"))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, input []byte) {
		frame, err := wire.ReadFrame(bytes.NewReader(input), 64)
		var out bytes.Buffer
		if err == nil && (len(frame) > 64 || wire.WriteFrame(&out, frame) != nil || !bytes.HasPrefix(input, out.Bytes())) {
			t.Fatalf("read %x", frame)
		}
	})
}

// FuzzWrites checks that a dry run, which is encoded anew, means what the client sent.
func FuzzWrites(f *testing.F) {
	ttl := wire.Write{Op: wire.OpCreateTTL, Path: "/t", ACL: wire.OpenACL, Flags: 5, TTL: 9}
	f.Add(int32(wire.OpMulti), wire.Multi(zktest.Create("/a", "x"), zktest.Set("/b", ""), zktest.Delete("/c"), ttl))
	f.Add(int32(ttl.Op), ttl.Body())
	f.Add(int32(wire.OpCreate), []byte(wire.Encoder(nil).Text("/a").Bytes(nil).Int(1<<31-1)))
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		writes, err := wire.ParseWrites(wire.Request{Op: wire.Opcode(op), Body: body})
		if err != nil {
			return
		}
		again, err := wire.ParseWrites(wire.Request{Op: wire.OpMulti, Body: wire.Multi(writes...)})
		if err != nil || !reflect.DeepEqual(writes, again) {
			t.Fatalf("%+v became %+v, %v", writes, again, err)
		}
	})
}

// FuzzHeaders checks that what is forwarded is what came, and that no parser panics.
func FuzzHeaders(f *testing.F) {
	f.Add(zktest.Hello().Request())
	f.Add(wire.Event(wire.Created, "/a").Frame())
	f.Add(zktest.Rewatch(1, "/"))
	f.Add(wire.MultiFailure(2, 1, wire.NoAuth))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if r, err := wire.ParseRequest(frame); err == nil && !bytes.Equal(r.Frame(), frame) {
			t.Fatalf("request %+v", r)
		}
		if r, err := wire.ParseReply(frame); err == nil && !bytes.Equal(r.Frame(), frame) {
			t.Fatalf("reply %+v", r)
		}
		if c, err := wire.ParseConnectRequest(frame); err == nil && !bytes.Equal(c.Request()[4:], frame[4:]) {
			t.Fatalf("connect request %+v", c)
		}
		if c, err := wire.ParseConnectResponse(frame); err == nil && !bytes.Equal(c.Response()[4:], frame[4:]) {
			t.Fatalf("connect response %+v", c)
		}
		_, _, _ = wire.ParseEvent(frame)
		_, _, _ = wire.ParseSetWatches2(frame)
		_, _, _ = wire.ParseMultiFailure(frame)
	})
}
