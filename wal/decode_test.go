package wal

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"geosync/policy/merge"
)

// A CRC says only that the bytes are the writer's, not that the writer was right.
func TestASealedRecordThatBreaksTheRulesIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Record){
		"unsorted cells":     func(r *Record) { slices.Reverse(r.Entry.State.Cells) },
		"unsorted actors":    func(r *Record) { slices.Reverse(r.Entry.State.Seen) },
		"a time too late":    func(r *Record) { r.Entry.State.Seen[0].Time = merge.MaxTime + 1 },
		"a stamp at zero":    func(r *Record) { r.Entry.State.Cells[0].Stamp.Time = 0 },
		"a key with no seq":  func(r *Record) { r.Seq = 0 },
		"a numbered barrier": func(r *Record) { r.Path = barrierKey },
	} {
		r := goldenV1()["held"]
		spoil(&r)
		if _, err := Decode(r.Encode()); err == nil {
			t.Errorf("a record with %s was read", name)
		}
	}
	m := goldenV1()["held"].Encode()
	for _, flags := range []uint64{knownFlags + 1 + flagDoc, flagWasShown} {
		body := bytes.Clone(m.Payload[:len(m.Payload)-crc32.Size])
		at := bytes.Index(body, []byte(m.Key)) + len(m.Key)
		body = slices.Replace(body, at, at+1, binary.AppendUvarint(nil, flags)...)
		if _, err := Decode(Message{Key: m.Key, Payload: seal(body)}); err == nil {
			t.Errorf("a record with a doc and flags %b was read", flags)
		}
	}
}
