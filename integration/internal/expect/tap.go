package expect

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"geosync/integration/internal/lab"
	"geosync/internal/store/zookeeper/watch"
	"geosync/internal/store/zookeeper/wire"
)

// Tap relays to a ZooKeeper server, and can lose chosen frames.
type Tap struct {
	Addr    string
	loses   atomic.Pointer[func(frame []byte) bool]
	Lost    atomic.Int32 // under the present rule
	watches sync.Map     // the connections that carry a sidecar's own watch
}

// NewTap returns a tap that loses nothing yet, and ends with the test.
func NewTap(t *testing.T, server string) *Tap {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	lab.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &Tap{Addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			go p.relay(client, upstream)
			go p.relay(upstream, client)
		}
	}()
	return p
}

func word(frame []byte, i int) int32 { return int32(binary.BigEndian.Uint32(frame[4*i:])) }

func (p *Tap) relay(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	defer p.watches.Delete(from)
	for {
		frame := make([]byte, 4)
		if _, err := io.ReadFull(from, frame); err != nil {
			return
		}
		frame = append(frame, make([]byte, word(frame, 0))...)
		if _, err := io.ReadFull(from, frame[4:]); err != nil {
			return
		}
		if word(frame, 2) == int32(wire.OpAddWatch) && bytes.HasSuffix(frame[:len(frame)-4], []byte(watch.Root)) {
			p.watches.Store(from, true)
		}
		if loses := p.loses.Load(); loses != nil && (*loses)(frame) {
			p.Lost.Add(1)
		} else if _, err := to.Write(frame); err != nil {
			return
		}
	}
}

func (p *Tap) lose(t *testing.T, rule func(frame []byte) bool) {
	p.Lost.Store(0)
	p.loses.Store(&rule)
	t.Cleanup(p.Heal)
}

// Heal lets every frame through again.
func (p *Tap) Heal() { p.loses.Store(nil) }

// LoseEvents hides the changes under a path from every watch.
func (p *Tap) LoseEvents(t *testing.T, path string) {
	p.lose(t, func(frame []byte) bool {
		return word(frame, 1) == wire.XidEvent && bytes.Contains(frame, []byte(path))
	})
}

// LoseApplies keeps a leader from applying a record of this path.
func (p *Tap) LoseApplies(t *testing.T, path string) {
	p.lose(t, func(frame []byte) bool {
		// A read before the append names the same two znodes.
		return word(frame, 2) == int32(wire.OpMulti) && bytes.Contains(frame, []byte(path)) && bytes.Contains(frame, []byte("/checkpoint"))
	})
}

// BreakWatches ends the sidecars' watches, and none of their other sessions.
func (p *Tap) BreakWatches() {
	for conn := range p.watches.Range {
		conn.(net.Conn).Close()
	}
}

// TapStore puts a tap into a cluster's configuration file, for the sidecars
// that start before the file is written again.
func TapStore(t *testing.T, f *lab.Federation, c *lab.Cluster) *Tap {
	p := NewTap(t, c.ZooKeeper.Hosts())
	Edit(t, f.ConfigFile(c.Name), strings.NewReplacer(c.ZooKeeper.Hosts(), p.Addr).Replace)
	return p
}

// AwaitLoss waits until the present rule has lost a frame.
func (p *Tap) AwaitLoss(t *testing.T) {
	t.Helper()
	Soon(t, "the tap loses a frame", func() error {
		if p.Lost.Load() == 0 {
			return errors.New("none has come")
		}
		return nil
	})
}
