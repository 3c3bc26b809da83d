package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"geosync/policy"
	"geosync/policy/merge"
)

var (
	errDamaged = errors.New("it is damaged")
	unpacker   = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxRecordBytes)) // valid options
		return d
	})
)

// decoder stops at its first fault, and yields zeros from then on.
type decoder struct {
	format, form uint64
	in           []byte
	seen         []merge.Stamp
	bad          bool
}

func (d *decoder) require(ok bool) {
	if !ok {
		d.bad, d.in = true, nil
	}
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.in)
	d.require(size > 0)
	if d.bad {
		return 0
	}
	d.in = d.in[size:]
	return n
}

func (d *decoder) take(n uint64) []byte {
	d.require(n <= uint64(len(d.in)))
	if d.bad {
		return nil
	}
	taken := d.in[:n:n]
	d.in = d.in[n:]
	return taken
}

func (d *decoder) text() string { return string(d.take(d.number())) }

func (d *decoder) fixed() uint64 {
	if b := d.take(8); !d.bad {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

func (d *decoder) time() int64 {
	t := d.number()
	d.require(t <= merge.MaxTime)
	return int64(t)
}

// list reads a count and then that many items. A false count claims little
// memory.
func list[T any](d *decoder, item func() T) []T {
	n := d.number()
	if n == 0 {
		return nil
	}
	const minCellBytes, mostAhead = 6, 1 << 16
	items := make([]T, 0, min(n, uint64(len(d.in)/minCellBytes), mostAhead))
	for ; n > 0 && !d.bad; n-- {
		items = append(items, item())
	}
	return items
}

func (d *decoder) stamp() merge.Stamp {
	i, age := d.number(), d.time()
	d.require(i < uint64(len(d.seen)) && age < d.seen[i].Time)
	if d.bad {
		return merge.Stamp{}
	}
	return merge.Stamp{Actor: d.seen[i].Actor, Time: d.seen[i].Time - age}
}

func (d *decoder) units() merge.Units {
	units := merge.Units{}
	for _, edit := range list(d, func() [2]string { return [2]string{d.text(), d.text()} }) {
		units[edit[0]] = edit[1]
	}
	return units
}

func (d *decoder) change(basis *Basis) *Change {
	verb := d.number()
	c := &Change{Verb: Verb(verb % asInBasis), By: d.text()}
	d.require(verb < 2*hasEnded && (verb&asInBasis == 0 || basis != nil))
	if verb&hasEnded != 0 {
		c.Ended = d.stamp()
	}
	if verb&asInBasis != 0 && !d.bad {
		c.Undo = basis.Undo
	} else {
		c.Undo = d.units()
	}
	return c
}

// cells reads the cells into parts of one string, which starts with the doc and
// runs to the payload's end.
func (d *decoder) cells(text string, docBytes int) []merge.Cell {
	part := func(n uint64) string {
		rest := text[len(text)-len(d.in):]
		return rest[:len(d.take(n))]
	}
	var last merge.Lives
	var lastBytes []byte
	return list(d, func() merge.Cell {
		cell := merge.Cell{Unit: part(d.number()), Value: text[:docBytes]}
		if size := d.number(); size > 0 {
			cell.Value = part(size - 1)
		}
		cell.Stamp = d.stamp()
		// Mostly all cells have the same lives, and can share them.
		if before := d.in; lastBytes != nil && bytes.HasPrefix(before, lastBytes) {
			d.in = before[len(lastBytes):]
		} else {
			last = slices.Clip(list(d, d.stamp))
			lastBytes = before[:len(before)-len(d.in)]
		}
		cell.Lives = last
		if d.format > 1 {
			d.kind(&cell)
		}
		return cell
	})
}

func (d *decoder) kind(cell *merge.Cell) {
	kind := d.number()
	d.require(kind < 2*amending)
	cell.Kind = merge.Kind(kind &^ amending)
	if kind&amending != 0 {
		cell.Amends = list(d, d.stamp)
	}
}

func (d *decoder) entry(flags uint64) policy.Entry {
	size := d.number()
	text := string(d.in)
	doc := d.take(size)
	d.require(flags&^knownFlags == 0 && (flags&flagDoc != 0 || len(doc) == 0))
	entry := policy.Entry{Hold: d.text(), Frozen: flags&flagFrozen != 0, WasShown: flags&flagWasShown != 0, Apart: flags&flagApart != 0}
	if flags&flagDoc != 0 {
		entry.Doc = doc
	}
	d.seen = list(d, func() merge.Stamp { return merge.Stamp{Actor: d.text(), Time: d.time()} })
	entry.State = merge.State{Seen: d.seen, Cells: d.cells(text, len(doc))}
	entry.Accepted = list(d, d.stamp)
	d.require(entry.State.Valid())
	return entry
}

func (d *decoder) docBeside(doc []byte) []byte {
	switch form := d.number(); form {
	case noDoc:
		return nil
	case sameDoc:
		return doc
	default:
		d.require(form == otherDoc)
		return d.take(d.number())
	}
}

func (d *decoder) attrs() []byte {
	if d.format > 1 {
		return append([]byte(nil), d.take(d.number())...)
	}
	// Format 1 has a list of ZooKeeper's ACLs here, which is how its adapter spells attrs.
	start := d.in
	entries := list(d, func() [3]any { return [3]any{d.number(), d.text(), d.text()} })
	if len(entries) == 0 || d.bad {
		return nil
	}
	return bytes.Clone(start[:len(start)-len(d.in)])
}

// unseal checks a message, and returns a decoder that stands at its header.
func unseal(m Message) (*decoder, error) {
	body, ours := bytes.CutPrefix(m.Payload, []byte(magic))
	if !ours {
		return nil, errors.New("it was not written by geosync")
	}
	d := &decoder{in: body}
	d.format = d.number()
	if d.format > formatVersion {
		return nil, fmt.Errorf("it has format %d, and this geosync reads up to %d: upgrade it", d.format, formatVersion)
	}
	if d.format > 1 {
		d.form = d.number()
	}
	sealed := len(m.Payload) - crc32.Size
	if d.format == 0 || d.form > formPiece || len(d.in) < crc32.Size ||
		binary.BigEndian.Uint32(m.Payload[sealed:]) != crc32.Checksum(m.Payload[:sealed], castagnoli) {
		return nil, errDamaged
	}
	d.in = d.in[:len(d.in)-crc32.Size]
	return d, nil
}

func (d *decoder) header() (h Header, path string) {
	h.Log, h.Term = d.text(), d.text()
	if d.format > 1 {
		h.Secret = d.text()
	}
	h.Seq, h.Checksum, h.Time = d.number(), d.fixed(), d.time()
	return h, d.text()
}

// DecodeHeader reads only the header and the path of a message, which may be a piece.
func DecodeHeader(m Message) (r Record, err error) {
	d, err := unseal(m)
	if err != nil {
		return Record{}, err
	}
	r.Header, r.Path = d.header()
	if d.bad {
		return Record{}, errDamaged
	}
	return r, nil
}

// Decode reads a message's record, whose Doc may share the payload's memory. Its
// key may be of a kind that only a later release knows.
func Decode(m Message) (r Record, err error) {
	d, err := unseal(m)
	if err != nil {
		return Record{}, err
	}
	r.Header, r.Path = d.header()
	switch d.form {
	case formPiece:
		return Record{}, errors.New("it is only a piece of a record")
	case formPacked:
		d.in, err = unpacker().DecodeAll(d.in, nil)
		d.require(err == nil)
	}
	flags := d.number()
	r.OtherSide = flags&flagOtherSide != 0
	r.Entry = d.entry(flags)
	r.Attrs = d.attrs()
	r.Requests = list(d, d.fixed)
	if flags&flagBasis != 0 {
		r.Basis = &Basis{Applied: d.number(), Revision: d.number(), Undo: d.units()}
		if r.Entry.Doc == nil && d.format > 1 {
			r.Basis.Made = d.time()
		}
	}
	if flags&flagMirrored != 0 {
		r.Entry.Has = d.docBeside(r.Entry.Doc)
		r.Entry.Trying = d.docBeside(r.Entry.Doc)
		r.Entry.Made = d.time()
	}
	if flags&flagChange != 0 {
		r.Change = d.change(r.Basis)
	}
	if d.bad || len(d.in) > 0 {
		return Record{}, errDamaged
	}
	if r.Path != m.Key || r.IsBarrier() != (r.Path == barrierKey) {
		return Record{}, fmt.Errorf("its key %q is not the one that it was written under", m.Key)
	}
	if key, known := policy.ParseKey(r.Path, policy.Optional()...); known && d.format == 1 {
		r.Entry.State = key.FromFormat1(r.Entry.State)
	}
	return r, nil
}
