package compaction

import (
	"bytes"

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
	isApart   // on any cluster
	isUnknown // of a kind that this release lacks
	isRemains // a tombstone with the settings that it deleted
)

// slot keeps a record encoded, beside the few facts that are asked in bulk.
type slot struct {
	data  string   // a byte of flags, and then the payload
	model *s2.Dict // what the payload is packed against, or nil if it is plain
	seq   uint64
}

func (s slot) is(flag byte) bool { return s.data != "" && s.data[0]&flag != 0 }

func (s slot) payload() []byte {
	if len(s.data) <= 1 {
		return nil
	}
	payload := []byte(s.data[1:])
	if s.model != nil {
		payload, _ = s.model.Decode(nil, payload) // pack has tried it
	}
	return payload
}

// packer stores the records of one kind as their difference from a recent one.
// Most of a record is the same in the next: names, defaults and the start of its path.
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
