// Package wire speaks as much of ZooKeeper's client protocol as geosync
// needs. A frame is handled without its length prefix. Decoders accept any
// input, and what they return may share memory with it.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
)

// Limits on the size of a frame.
const (
	// MaxConnectBytes bounds both halves of the handshake.
	MaxConnectBytes = 1 << 10
	// MaxRequestBytes is a little over the jute.maxbuffer that Pulsar sets.
	MaxRequestBytes = 10<<20 + 64<<10
	// MaxReplyBytes is larger, as ZooKeeper does not bound a list of children.
	MaxReplyBytes = 64 << 20
)

// ErrMalformed marks input that breaks the protocol.
var ErrMalformed = errors.New("malformed ZooKeeper frame")

const prefixBytes = 4

// prefix starts a frame of this size, and makes room for it.
func (e Encoder) prefix(size int) Encoder { return slices.Grow(e, prefixBytes+size).Int(int32(size)) }

// ReadFrame reads one frame of at most limit bytes. Its buffer grows with the
// bytes that arrive, so a length alone claims little memory.
func ReadFrame(r io.Reader, limit int) ([]byte, error) {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(prefix[:])))
	if size < 0 || size > limit {
		return nil, fmt.Errorf("%w: %d bytes long, and the limit is %d", ErrMalformed, size, limit)
	}
	var frame []byte
	for have := 0; have < size; have = len(frame) {
		step := min(size-have, max(have, 32<<10))
		frame = slices.Grow(frame, step)[:have+step]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

// OpOversized stands for the type of a request that is over MaxRequestBytes. It is not ZooKeeper's.
const OpOversized Opcode = math.MinInt32

// NextRequest keeps only the xid of an oversized request, so that it can be refused.
func NextRequest(r *bufio.Reader) (Request, error) {
	prefix, err := r.Peek(prefixBytes)
	if err != nil {
		return Request{}, err
	}
	size := int(Decode(prefix).Int())
	if size <= MaxRequestBytes {
		frame, err := ReadFrame(r, MaxRequestBytes)
		if err != nil {
			return Request{}, err
		}
		return ParseRequest(frame)
	}
	start, err := r.Peek(prefixBytes + 4)
	if err != nil {
		return Request{}, err
	}
	request := Request{Xid: Decode(start[prefixBytes:]).Int(), Op: OpOversized}
	_, err = r.Discard(prefixBytes + size)
	return request, err
}

// PeekReply returns the next frame's size, with its prefix, and the header that
// it has if it is a reply. No frame from a server is shorter than that.
func PeekReply(r *bufio.Reader) (size int, header Reply, err error) {
	const headerBytes = 16
	start, err := r.Peek(prefixBytes + headerBytes)
	if err != nil {
		return 0, Reply{}, err
	}
	length := int(Decode(start).Int())
	if length < headerBytes {
		return 0, Reply{}, fmt.Errorf("%w: %d bytes long", ErrMalformed, length)
	}
	header, err = ParseReply(start[prefixBytes:])
	return prefixBytes + length, header, err
}

// WriteFrame writes one frame.
func WriteFrame(w io.Writer, frame []byte) error {
	parts := net.Buffers{Encoder(nil).Int(int32(len(frame))), frame}
	_, err := parts.WriteTo(w)
	return err
}
