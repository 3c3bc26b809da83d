package wal

import (
	"bytes"
	"fmt"
	"slices"
)

// A record that is too large for a message is logged in pieces, the last under its own key.
// The others have keys of one of two sides, which its key's records use in turn. So
// compaction keeps the latest record whole, even if the next was cut short.

// Messages returns what to append for the record, whose whole is what Encode gave.
func (r Record) Messages(whole Message) []Message {
	if len(whole.Payload) <= MaxMessageBytes {
		return []Message{whole}
	}
	const headroom = 256 // for the rest of a piece's header
	parts := slices.Collect(slices.Chunk(whole.Payload, max(MaxMessageBytes-headroom-len(r.Path), MaxMessageBytes/2)))
	messages := make([]Message, len(parts))
	for i, part := range parts {
		messages[i] = r.piece(i, len(parts), part)
	}
	return messages
}

func (r Record) piece(index, count int, part []byte) Message {
	e := encoder{}
	e.header(r, formPiece)
	e.count(index)
	e.count(count)
	m := Message{Key: r.Path, Time: r.Time, Payload: seal(append(e.out, part...))}
	if index < count-1 {
		m.Key = fmt.Sprintf("piece/%d/%d%s", bit(r.OtherSide, 1), index, r.Path)
	}
	return m
}

// piece is one message of a large record.
type piece struct {
	Header
	path         string
	index, count uint64
	data         []byte
}

// readPiece returns false for any other message, and for a damaged piece.
func readPiece(m Message) (p piece, ok bool) {
	if !bytes.HasPrefix(m.Payload, piecePrefix) {
		return p, false
	}
	d, err := unseal(m)
	if err != nil {
		return p, false
	}
	p.Header, p.path = d.header()
	p.index, p.count = d.number(), d.number()
	p.data = d.in
	return p, !d.bad && p.index < p.count && p.count <= 2*MaxRecordBytes/MaxMessageBytes+1
}

var piecePrefix = append([]byte(magic), formatVersion, formPiece)

// Joiner puts large records together for one reader. The zero Joiner is ready.
type Joiner struct{ records map[string]*joining }

// joining is the latest large record of one key.
type joining struct {
	Header
	parts [][]byte // nil once it has been given out
}

// Joined says what a message came to.
type Joined uint8

// The outcomes of Joiner.Add.
const (
	Whole   Joined = iota // the message is no piece, or completes its record
	Pending               // it is an earlier piece, or a repeat
	Cut                   // it is the last piece, and the reader has yet to meet some of the others
)

// Add takes the reader's next message. For the piece that completes a record it returns the whole
// record's message in its place. That is the last, unless compaction has kept a later repeat of another.
func (j *Joiner) Add(m Message) (Message, Joined) {
	p, ok := readPiece(m)
	if !ok {
		delete(j.records, m.Key) // it replaces whatever was left of larger ones
		return m, Whole
	}
	r := j.records[p.path]
	if r == nil || r.Header != p.Header {
		if j.records == nil {
			j.records = map[string]*joining{}
		}
		r = &joining{p.Header, make([][]byte, p.count)}
		j.records[p.path] = r
	}
	if p.count != uint64(len(r.parts)) {
		return m, Pending
	}
	r.parts[p.index] = p.data
	if slices.ContainsFunc(r.parts, func(part []byte) bool { return part == nil }) {
		if p.index == p.count-1 {
			return m, Cut
		}
		return m, Pending
	}
	m.Key, m.Payload = p.path, slices.Concat(r.parts...)
	r.parts = nil
	return m, Whole
}
