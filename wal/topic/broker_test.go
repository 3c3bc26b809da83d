package topic

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of Pulsar's commands. Each is also the number of the field that holds the command.
const (
	cmdConnect, cmdConnected      = 2, 3
	cmdSubscribe                  = 4
	cmdProducer, cmdProducerReady = 5, 17
	cmdSend, cmdReceipt           = 6, 7
	cmdSuccess, cmdError          = 13, 14
	cmdCloseProducer              = 15
	cmdCloseConsumer              = 16
	cmdPing, cmdPong              = 18, 19
	cmdPartitions, cmdPartitioned = 21, 22
	cmdLookup, cmdFound           = 23, 24
	cmdLastID, cmdLastIDIs        = 29, 30
)

// The codes of Pulsar's errors.
const authenticationError, producerFenced = 3, 25

// broker speaks enough of Pulsar's protocol for the real client library to open
// the log. It stores and delivers nothing, and its head is always 7:8.
type broker struct {
	url             string
	fences, refuses atomic.Bool // producers; connections
	entries         chan int    // the number of messages in each

	mu    sync.Mutex
	conns []net.Conn
}

func startBroker(t *testing.T) (*broker, *Log) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	b := &broker{url: "pulsar://" + listener.Addr().String(), entries: make(chan int, 10)}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			b.mu.Lock()
			b.conns = append(b.conns, conn)
			b.mu.Unlock()
			go b.serve(conn)
		}
	}()
	log, err := Open(Options{Cluster: "east", URL: b.url})
	must(t, err)
	t.Cleanup(func() {
		log.Close()
		listener.Close()
		b.hangUp()
	})
	return b, log
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *broker) hangUp() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conn := range b.conns {
		conn.Close()
	}
}

func (b *broker) serve(conn net.Conn) {
	for {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		numbers, parts := parse(frame[4 : 4+binary.BigEndian.Uint32(frame)])
		asked, _ := parse(parts[numbers[1]])
		if kind, answer := b.answer(numbers[1], asked); kind != 0 {
			command := fields{1: kind, kind: answer}.encode()
			frame = binary.BigEndian.AppendUint32(nil, uint32(4+len(command)))
			frame = binary.BigEndian.AppendUint32(frame, uint32(len(command)))
			_, _ = conn.Write(append(frame, command...)) // the next read fails too
		}
	}
}

// answer gets a command's numbers by field, among them the id of its request.
func (b *broker) answer(kind int, asked map[int]int) (int, fields) {
	switch kind {
	case cmdConnect:
		if b.refuses.Load() {
			return cmdError, fields{1: 0, 2: authenticationError, 3: "Failed to authenticate"}
		}
		return cmdConnected, fields{1: "fake", 2: 20, 3: 5 << 20}
	case cmdPing:
		return cmdPong, fields{}
	case cmdPartitions:
		return cmdPartitioned, fields{1: 0, 2: asked[2], 3: 0}
	case cmdLookup:
		return cmdFound, fields{1: b.url, 3: 1, 4: asked[2]}
	case cmdProducer:
		if b.fences.Load() {
			return cmdError, fields{1: asked[3], 2: producerFenced, 3: "it has a successor"}
		}
		return cmdProducerReady, fields{1: asked[3], 2: "writer"}
	case cmdSend:
		b.entries <- max(asked[3], 1)
		return cmdReceipt, fields{1: asked[1], 2: asked[2], 3: fields{1: 7, 2: 8}}
	case cmdSubscribe:
		return cmdSuccess, fields{1: asked[5]}
	case cmdLastID:
		return cmdLastIDIs, fields{1: fields{1: 7, 2: 8}, 2: asked[2]}
	case cmdCloseProducer, cmdCloseConsumer:
		return cmdSuccess, fields{1: asked[2]}
	}
	return 0, nil
}

// fields is a protobuf message. A value is an int, a string or fields.
type fields map[int]any

func (f fields) encode() (data []byte) {
	for number, value := range f {
		switch tag := protowire.Number(number); value := value.(type) {
		case int:
			data = protowire.AppendVarint(protowire.AppendTag(data, tag, protowire.VarintType), uint64(value))
		case string:
			data = protowire.AppendString(protowire.AppendTag(data, tag, protowire.BytesType), value)
		case fields:
			data = protowire.AppendBytes(protowire.AppendTag(data, tag, protowire.BytesType), value.encode())
		}
	}
	return data
}

func parse(data []byte) (numbers map[int]int, parts map[int][]byte) {
	numbers, parts = map[int]int{}, map[int][]byte{}
	for len(data) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(data)
		data = data[tagSize:]
		switch kind {
		case protowire.VarintType:
			number, _ := protowire.ConsumeVarint(data)
			numbers[int(field)] = int(number)
		case protowire.BytesType:
			parts[int(field)], _ = protowire.ConsumeBytes(data)
		}
		data = data[protowire.ConsumeFieldValue(field, kind, data):]
	}
	return numbers, parts
}
