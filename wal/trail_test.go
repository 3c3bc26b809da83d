package wal

import (
	"errors"
	"strings"
	"testing"
)

func at(entry int64) Position { return Position{Ledger: 1, Entry: entry, Slot: 1} }

// logged returns a message at this entry. Sequence 0 makes it a barrier.
func logged(entry int64, log, term string, seq uint64) Message {
	r := Barrier(term, 1)
	if seq > 0 {
		r = Record{Header: Header{Log: log, Term: term, Seq: seq}, Path: "/admin/policies/acme"}
	}
	m := r.Encode()
	m.Position = at(entry)
	return m
}

func TestAResumedTrailProvesThatItsLogContinues(t *testing.T) {
	cursor := Cursor{Log: "L", Term: "a", Seq: 5, Position: at(10)}
	for name, c := range map[string]struct {
		messages []Message
		head     int64
		want     uint64 // the cursor's sequence at the head, or 0 for ErrReplaced
	}{
		"unchanged":                     {[]Message{logged(10, "L", "a", 5)}, 10, 5},
		"continued by a later term":     {[]Message{logged(10, "L", "a", 5), logged(11, "", "b", 0), logged(12, "L", "b", 6)}, 12, 6},
		"compacted within the term":     {[]Message{logged(14, "L", "a", 9)}, 14, 9},
		"compacted past the term":       {[]Message{logged(14, "L", "b", 9)}, 14, 0},
		"rewound":                       {nil, 8, 0},
		"rewound and written again":     {[]Message{logged(10, "L", "b", 5)}, 10, 0},
		"rewound to end in a repeat":    {[]Message{logged(10, "L", "a", 4)}, 10, 0},
		"replaced":                      {[]Message{logged(10, "M", "a", 5)}, 10, 0},
		"repeats never move it back":    {[]Message{logged(10, "L", "a", 5), logged(11, "L", "a", 6), logged(12, "L", "a", 4)}, 12, 6},
		"a barrier takes no sequence":   {[]Message{logged(10, "L", "a", 5), logged(11, "", "b", 0)}, 11, 5},
		"a barrier alone is not enough": {[]Message{logged(11, "", "b", 0)}, 11, 0},
	} {
		t.Run(name, func(t *testing.T) {
			trail := NewTrail(cursor)
			if from := trail.Resume(); from != cursor.Position {
				t.Fatalf("it resumes at %v", from)
			}
			reached, err := trail.Reached(at(c.head))
			for _, m := range c.messages {
				if reached || err != nil {
					t.Fatalf("before %v: reached %t, %v", m.Position, reached, err)
				}
				if _, _, err = trail.Add(m); err == nil {
					reached, err = trail.Reached(at(c.head))
				}
			}
			if c.want == 0 && !errors.Is(err, ErrReplaced) || c.want > 0 && (err != nil || !reached || trail.Cursor().Seq != c.want) {
				t.Errorf("reached %t at %+v, %v; want sequence %d", reached, trail.Cursor(), err, c.want)
			}
		})
	}
}

func TestEveryReaderNeedsItsOwnProof(t *testing.T) {
	trail := NewTrail(Cursor{})
	trail.Resume()
	if _, _, err := trail.Add(logged(3, "L", "a", 1)); err != nil {
		t.Fatal(err)
	}
	trail.Resume()
	if _, _, err := trail.Add(logged(3, "L", "b", 1)); !errors.Is(err, ErrReplaced) {
		t.Errorf("got %v", err)
	}
}

func TestATrailNeverPassesAStrangersMessage(t *testing.T) {
	for cause, m := range map[string]Message{
		`1:4:1 belongs to log "M"`: logged(4, "M", "a", 2),
		"1:4:1 cannot be read":     {Key: "k", Payload: []byte("hello"), Position: at(4)},
	} {
		trail := NewTrail(Cursor{})
		trail.Resume()
		if _, _, err := trail.Add(logged(3, "L", "a", 1)); err != nil {
			t.Fatal(err)
		}
		if _, _, err := trail.Add(m); err == nil || !strings.Contains(err.Error(), cause) || trail.Resume() != at(3) {
			t.Errorf("got %v at %+v, want %s", err, trail.Cursor(), cause)
		}
	}
}
