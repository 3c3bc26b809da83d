package wal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"geosync/policy/merge"
)

// The layout is described in docs/formats.md.
const (
	magic         = "GSYN"
	formatVersion = 2
)

const (
	flagDoc = 1 << iota
	flagFrozen
	flagWasShown
	flagBasis
	flagApart
	flagOtherSide
	flagMirrored
	flagChange
	knownFlags = flagDoc | flagFrozen | flagWasShown | flagBasis | flagApart | flagOtherSide | flagMirrored | flagChange
)

// The forms of what follows a header.
const (
	formPlain = iota
	formPacked
	formPiece
)

// packFrom is the size from which packing saves more than it costs. A large record
// says most things three times: in its doc, in its template and in its cells.
const packFrom = 16 << 10

var packer = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false)) // valid options
	return e
})

// amending is added to a cell's kind if the stamps that it amends follow.
const amending = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type encoder struct {
	out  []byte
	seen []merge.Stamp
}

func (e *encoder) number(n uint64) { e.out = binary.AppendUvarint(e.out, n) }
func (e *encoder) count(n int)     { e.number(uint64(n)) }
func (e *encoder) fixed(n uint64)  { e.out = binary.BigEndian.AppendUint64(e.out, n) }

func (e *encoder) text(s string) {
	e.count(len(s))
	e.out = append(e.out, s...)
}

// stamp refers to its actor's place in seen, which covers every stamp of a state.
func (e *encoder) stamp(s merge.Stamp) {
	i := slices.IndexFunc(e.seen, func(latest merge.Stamp) bool { return latest.Actor == s.Actor })
	e.count(i)
	e.number(uint64(e.seen[i].Time - s.Time))
}

func (e *encoder) stamps(stamps []merge.Stamp) {
	e.count(len(stamps))
	for _, stamp := range stamps {
		e.stamp(stamp)
	}
}

func bit(set bool, flag int) int {
	if set {
		return flag
	}
	return 0
}

func (e *encoder) header(r Record, form int) {
	e.out = append(e.out, magic...)
	e.number(formatVersion)
	e.count(form)
	e.text(r.Log)
	e.text(r.Term)
	e.text(r.Secret)
	e.number(r.Seq)
	e.fixed(r.Checksum)
	e.number(uint64(r.Time))
	e.text(r.Path)
}

// Encode returns the record as one message. Its payload is over MaxRecordBytes if the record is too large.
func (r Record) Encode() Message {
	e := encoder{out: make([]byte, 0, r.likelyBytes()), seen: r.Entry.State.Seen}
	e.header(r, formPlain)
	start := len(e.out)
	e.body(r)
	if body := e.out[start:]; len(body) >= packFrom && len(e.out) <= MaxRecordBytes {
		e = encoder{}
		e.header(r, formPacked)
		e.out = packer().EncodeAll(body, e.out)
	}
	return Message{Key: r.Path, Time: r.Time, Payload: seal(e.out)}
}

func (e *encoder) body(r Record) {
	entry := r.Entry
	mirrored := entry.Has != nil || entry.Trying != nil
	e.count(bit(entry.Doc != nil, flagDoc) | bit(entry.Frozen, flagFrozen) | bit(entry.WasShown, flagWasShown) |
		bit(r.Basis != nil, flagBasis) | bit(entry.Apart, flagApart) | bit(r.OtherSide, flagOtherSide) | bit(mirrored, flagMirrored) |
		bit(r.Change != nil, flagChange))
	e.count(len(entry.Doc))
	e.out = append(e.out, entry.Doc...)
	e.text(entry.Hold)
	e.count(len(e.seen))
	for _, stamp := range e.seen {
		e.text(stamp.Actor)
		e.number(uint64(stamp.Time))
	}
	e.count(len(entry.State.Cells))
	for _, cell := range entry.State.Cells {
		e.text(cell.Unit)
		// One cell usually holds the whole doc, which need not be stored twice.
		if cell.Value == string(entry.Doc) {
			e.count(0)
		} else {
			e.count(len(cell.Value) + 1)
			e.out = append(e.out, cell.Value...)
		}
		e.stamp(cell.Stamp)
		e.stamps(cell.Lives)
		amends := len(cell.Amends) > 0
		e.count(int(cell.Kind) | bit(amends, amending))
		if amends {
			e.stamps(cell.Amends)
		}
	}
	e.stamps(entry.Accepted)

	e.text(string(r.Attrs))
	e.count(len(r.Requests))
	for _, id := range r.Requests {
		e.fixed(id)
	}
	if basis := r.Basis; basis != nil {
		e.number(basis.Applied)
		e.number(basis.Revision)
		e.units(basis.Undo)
		if entry.Doc == nil {
			e.number(uint64(basis.Made))
		}
	}
	if mirrored {
		e.docBeside(entry.Has, entry.Doc)
		e.docBeside(entry.Trying, entry.Doc)
		e.number(uint64(entry.Made))
	}
	if r.Change != nil {
		e.change(*r.Change, r.Basis)
	}
}

func (e *encoder) units(units merge.Units) {
	e.count(len(units))
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		e.text(unit)
		e.text(units[unit])
	}
}

// What is added to a change's verb.
const (
	asInBasis = 4 // its undo is the basis's, and is left out
	hasEnded  = 8
)

func (e *encoder) change(c Change, basis *Basis) {
	isShared := basis != nil && maps.Equal(basis.Undo, c.Undo)
	isEnded := c.Ended != merge.Stamp{}
	e.count(int(c.Verb) | bit(isShared, asInBasis) | bit(isEnded, hasEnded))
	e.text(c.By)
	if isEnded {
		e.stamp(c.Ended)
	}
	if !isShared {
		e.units(c.Undo)
	}
}

// The forms of a document that is mostly the record's doc.
const (
	noDoc = iota
	sameDoc
	otherDoc
)

func (e *encoder) docBeside(other, doc []byte) {
	switch {
	case other == nil:
		e.count(noDoc)
	case doc != nil && bytes.Equal(other, doc):
		e.count(sameDoc)
	default:
		e.count(otherDoc)
		e.text(string(other))
	}
}

func (r Record) likelyBytes() int {
	size := 256 + len(r.Path) + len(r.Entry.Doc)
	for _, cell := range r.Entry.State.Cells {
		size += 16 + len(cell.Unit)
		if len(cell.Value) != len(r.Entry.Doc) {
			size += len(cell.Value)
		}
	}
	return size
}

func seal(body []byte) []byte {
	return binary.BigEndian.AppendUint32(body, crc32.Checksum(body, castagnoli))
}
