package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// large returns a record of three pieces.
func large(term string, seq uint64) Record {
	r := goldenV1()["held"]
	r.Header = Header{Log: "L", Term: term, Seq: seq, Time: int64(seq)}
	r.OtherSide = seq%2 == 0
	r.Entry.Doc = make([]byte, 5*MaxMessageBytes/2)
	_, _ = rand.NewChaCha8([32]byte{byte(seq)}).Read(r.Entry.Doc) // it cannot fail
	return r
}

func piecesOf(r Record) []Message { return r.Messages(r.Encode()) }

func positioned(messages ...[]Message) []Message {
	all := slices.Concat(messages...)
	for i := range all {
		all[i].Position = at(int64(i))
	}
	return all
}

func compacted(log []Message) (kept []Message) {
	for i, m := range log {
		if !slices.ContainsFunc(log[i+1:], func(later Message) bool { return later.Key == m.Key }) {
			kept = append(kept, m)
		}
	}
	return kept
}

// read returns the sequences of the large records that a trail gives, each of which must be whole.
func read(t *testing.T, trail *Trail, log []Message) (sequences []uint64, err error) {
	t.Helper()
	from := trail.Resume()
	for _, m := range log {
		if m.Position.Before(from) {
			continue
		}
		r, payload, err := trail.Add(m)
		if err != nil {
			return sequences, err
		}
		if payload != nil && !r.IsBarrier() {
			if !reflect.DeepEqual(r, large(r.Term, r.Seq)) {
				t.Errorf("record %d has changed", r.Seq)
			}
			sequences = append(sequences, r.Seq)
		}
	}
	return sequences, nil
}

func TestALargeRecordIsWholeOrAbsent(t *testing.T) {
	first, second, third := piecesOf(large("a", 1)), piecesOf(large("a", 2)), piecesOf(large("a", 3))
	barrier, again := []Message{Barrier("b", 1).Encode()}, piecesOf(large("b", 2))
	if len(first) != 3 || slices.ContainsFunc(first, func(m Message) bool { return len(m.Payload) > MaxMessageBytes }) {
		t.Fatalf("%d pieces, or one is too large", len(first))
	}
	for name, c := range map[string]struct {
		log             []Message
		want, compacted string
	}{
		"in turn":               {positioned(first, second, third), "[1 2 3]", "[3]"},
		"cut short":             {positioned(first, second[:2], barrier), "[1]", "[1]"},
		"and written again":     {positioned(first, second[:2], barrier, again), "[1 2]", "[2]"},
		"sent again in part":    {positioned(first, second[:2], second), "[1 2]", "[2]"},
		"a repeat is cut short": {positioned(first, second, second[:1], barrier), "[1 2]", "[2]"},
		"its end is sent again": {positioned(first, first[1:], second), "[1 2]", "[2]"},
	} {
		check := func(log []Message, want string) {
			if got, err := read(t, NewTrail(Cursor{}), log); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s, in %d messages: got %v, %v; want %s", name, len(log), got, err, want)
			}
		}
		check(c.log, c.want)
		check(compacted(c.log), c.compacted)
	}
}

func TestAReaderResumesAtALargeRecord(t *testing.T) {
	log, trail := positioned(piecesOf(large("a", 1)), piecesOf(large("a", 2))), NewTrail(Cursor{})
	if _, err := read(t, trail, log[:5]); err != nil {
		t.Fatal(err)
	}
	if got, err := read(t, trail, log); err != nil || !slices.Equal(got, []uint64{2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAMissingPieceIsNeverPassed(t *testing.T) {
	log := positioned(piecesOf(large("a", 1)), piecesOf(large("a", 2))[1:], []Message{Barrier("b", 1).Encode()})
	trail := NewTrail(Cursor{})
	_, _ = read(t, trail, log[:5])
	if reached, err := trail.Reached(at(4)); reached || err == nil {
		t.Error("it has reached the head")
	}
	if _, err := read(t, NewTrail(Cursor{}), log); err == nil || !strings.Contains(err.Error(), "lacks some of its pieces") {
		t.Errorf("from the start: %v", err)
	}
	if _, err := read(t, NewTrail(Cursor{Log: "L", Term: "a", Seq: 1, Position: at(2)}), log); !errors.Is(err, ErrReplaced) {
		t.Errorf("from within: %v", err)
	}
}

// packed returns a record that is large enough to be packed. The test cuts it in two itself, to keep the files small.
func packed() Record {
	r := goldenV2()["kinds"]
	r.Secret, r.OtherSide = "secret", true
	r.Entry.Doc = bytes.Repeat([]byte(`{"a":1}`), packFrom)
	return r
}

// A later packer may choose other bytes, so only the reading is pinned.
func TestTheGoldenPiecesOpenWhole(t *testing.T) {
	want := packed()
	whole := want.Encode().Payload
	var joiner Joiner
	var m Message
	for i, part := range [][]byte{whole[:100], whole[100:]} {
		file := fmt.Sprintf("testdata/v2/piece-%d.record", i)
		payload, err := os.ReadFile(file)
		if err != nil && *writeGolden {
			payload = want.piece(i, 2, part).Payload
			err = os.WriteFile(file, payload, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		m, _ = joiner.Add(Message{Key: want.piece(i, 2, nil).Key, Payload: payload})
	}
	if got, err := Decode(m); err != nil || !reflect.DeepEqual(got, want) || len(m.Payload) > packFrom {
		t.Errorf("of %d bytes came %+v, %v", len(m.Payload), got.Header, err)
	}
	if key := want.piece(0, 2, nil).Key; key != "piece/1/0/admin/policies/acme/orders" {
		t.Errorf("the first piece has the key %s", key)
	}
}

func TestAReaderThatBreaksWhileItAwaitsAPieceGoesBack(t *testing.T) {
	early, later := piecesOf(large("a", 1)), large("a", 2)
	later.Path += "-other"
	log, trail := positioned(early[1:], piecesOf(later), early[:1]), NewTrail(Cursor{})
	trail.Resume()
	for _, m := range log[:5] {
		_, _, _ = trail.Add(m)
	}
	if from := trail.Resume(); from != (Position{}) {
		t.Errorf("it resumes at %v", from)
	}
}
