package compaction

import (
	"bytes"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
)

const (
	// packFrom is how many keys a fold must have before memory matters more than time.
	packFrom = 1024
	// modelUses keeps a model close to the records that are packed against it.
	modelUses = 256
	// maxModelBytes bounds what one old record can keep alive.
	maxModelBytes = 8 << 10
)

const (
	isShown = 1 << iota
	isConflicted
	isApart   // on any cluster, or with a life that is passed over for that reason
	isUnknown // of a kind that this release lacks
	isRemains // a tombstone with the settings that it deleted
)

// slot keeps a record encoded, beside the few facts that are asked in bulk.
type slot struct {
	// data is a byte of flags, a byte that says where the path was cut out of the payload, and the rest of that.
	data  string
	model *s2.Dict // what the rest is packed against, or nil if it is plain
	seq   uint64
}

func (s slot) is(flag byte) bool { return s.data != "" && s.data[0]&flag != 0 }

// cutPath appends a payload without its path. It leaves it whole, and returns 0, unless the path starts where a byte can point.
func cutPath(to, payload []byte, path string) (rest []byte, at byte) {
	i := bytes.Index(payload[:min(len(payload), math.MaxUint8+len(path))], []byte(path))
	if i <= 0 {
		return append(to, payload...), 0
	}
	to = append(to, payload[:i]...)
	return append(to, payload[i+len(path):]...), byte(i)
}

func (s slot) payload(path string) []byte {
	if len(s.data) <= 2 {
		return nil
	}
	at, rest := s.data[1], []byte(s.data[2:])
	if s.model != nil {
		rest, _ = s.model.Decode(nil, rest) // pack has tried it
	}
	if at == 0 {
		return rest
	}
	return slices.Concat(rest[:at], []byte(path), rest[at:])
}

// packer stores the records of one kind as their difference from a recent one.
// Most of a record is the same in the next: its log, its term, names and defaults.
type packer struct {
	// Two dictionaries of the same bytes, since one that has packed keeps a table of 32 KiB.
	packing, model   *s2.Dict
	uses             int
	packed, unpacked []byte
}

// pack returns bytes that are good until the next call.
func (p *packer) pack(payload []byte) ([]byte, *s2.Dict) {
	p.uses++
	if (p.model == nil || p.uses > modelUses) && len(payload) >= s2.MinDictSize {
		model := bytes.Clone(payload[:min(len(payload), maxModelBytes)])
		*p = packer{packing: s2.MakeDict(model, nil), model: s2.MakeDict(model, nil)}
	}
	if p.model == nil || len(payload) == 0 {
		return payload, nil
	}
	p.packed = p.packing.Encode(p.packed, payload)
	// A record that could not be unpacked would read as none.
	p.unpacked, _ = p.model.Decode(p.unpacked, p.packed)
	if !bytes.Equal(p.unpacked, payload) {
		return payload, nil
	}
	return p.packed, p.model
}
