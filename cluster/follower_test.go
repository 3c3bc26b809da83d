package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

const policies = "/admin/policies/"

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// sourceLog is one term's messages.
type sourceLog struct {
	term     string
	messages []wal.Message
	fold     *compaction.Snapshot
}

// write logs a record of each name, or a tombstone for "-name".
func (s *sourceLog) write(at time.Time, names ...string) *sourceLog {
	if s.fold == nil {
		s.fold = compaction.NewSnapshot()
	}
	for _, name := range names {
		seq, stamp := len(s.messages)+1, merge.Stamp{Time: at.UnixMilli(), Actor: s.term}
		state := merge.State{}.Create(nil, merge.Edits{"/seq": {Value: fmt.Sprint(seq)}}, 0, stamp)
		name, deleted := strings.CutPrefix(name, "-")
		if deleted {
			state = state.Delete(state.Living(), stamp)
		}
		r := wal.Record{Header: wal.Header{Log: "L", Term: s.term, Seq: uint64(seq)}, Path: policies + name, Entry: policy.Entry{State: state}}
		r.Checksum = s.fold.Checksum(s.fold.Head().Checksum, r.Path, r.Seq)
		s.fold.Add(r, nil)
		m := r.Encode()
		m.Position = wal.Position{Entry: int64(seq), Slot: 1}
		s.messages = append(s.messages, m)
	}
	return s
}

func newSource(names ...string) *sourceLog { return (&sourceLog{term: "a"}).write(noon, names...) }

func (s *sourceLog) head() wal.Position { return s.messages[len(s.messages)-1].Position }

// feed plays one reader of the log.
func (s *sourceLog) feed(f *Follower, now time.Time) error {
	from := f.Resume()
	err := f.HeadAt(s.head(), time.Time{})
	for _, m := range s.messages {
		if err == nil && !m.Position.Before(from) {
			err = f.Add(m, now)
		}
	}
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// takes expects a delivery of "name@sequence" and "-name", or none for "".
func takes(t *testing.T, f *Follower, want string) Cursor {
	t.Helper()
	delivery, ok := f.Take()
	var got []string
	for _, change := range delivery.Changes {
		name := strings.TrimPrefix(change.Key.Path, policies)
		if cells := change.State.Cells; len(cells) > 0 {
			got = append(got, name+"@"+cells[len(cells)-1].Value)
		} else {
			got = append(got, "-"+name)
		}
	}
	if ok != (want != "") || !slices.Equal(got, strings.Fields(want)) {
		t.Fatalf("got %q, %t; want %q", got, ok, want)
	}
	return delivery.Cursor
}

func TestABacklogIsFoldedBeforeAnyOfItIsDelivered(t *testing.T) {
	source, f := newSource("acme", "-acme", "acme"), NewFollower(Link{}, Cursor{})
	f.Resume()
	must(t, f.HeadAt(source.head(), noon))
	for _, m := range source.messages {
		takes(t, f, "")
		must(t, f.HeadAt(wal.Position{Entry: 99}, noon)) // a busy source must not put off the delivery for ever
		must(t, f.Add(m, noon))
	}
	takes(t, f, "acme@3")
}

func TestARepeatNeverReplacesALaterRecord(t *testing.T) {
	source, f := newSource("acme", "acme"), NewFollower(Link{}, Cursor{})
	repeat := source.messages[0]
	repeat.Position.Entry = 3
	source.messages = append(source.messages, repeat)
	must(t, source.feed(f, noon))
	if cursor := takes(t, f, "acme@2"); cursor.Seq != 2 || !f.CaughtUp() {
		t.Errorf("at %+v, caught up: %t", cursor, f.CaughtUp())
	}
}

func TestDeletesGoChildrenFirstAndCreatesParentsFirst(t *testing.T) {
	f := NewFollower(Link{}, Cursor{})
	must(t, newSource("new/orders", "-old", "new", "-old/orders").feed(f, noon))
	takes(t, f, "-old/orders -old new@3 new/orders@1")
}

func TestTheCursorMovesOnlyWithTheLastPartOfAFold(t *testing.T) {
	source, f := newSource(), NewFollower(Link{}, Cursor{})
	for i := range maxChanges + 1 {
		source.write(noon, fmt.Sprintf("t%05d", i))
	}
	must(t, source.feed(f, noon))
	if first, _ := f.Take(); len(first.Changes) != maxChanges || first.Cursor.Seq != 0 || f.CaughtUp() {
		t.Fatalf("%d changes, up to %+v", len(first.Changes), first.Cursor)
	}
	if cursor := takes(t, f, fmt.Sprintf("t%05d@%d", maxChanges, maxChanges+1)); cursor.Seq != maxChanges+1 {
		t.Errorf("at %+v", cursor)
	}
}

func TestTheCursorNeverCoversARefusedRecord(t *testing.T) {
	source, f := newSource("acme"), NewFollower(Link{}, Cursor{})
	must(t, source.feed(f, noon))
	damaged := source.write(noon, "next").messages[1]
	damaged.Payload = damaged.Payload[:len(damaged.Payload)-1]
	if f.Add(damaged, noon) == nil {
		t.Fatal("the record passed")
	}
	if cursor := takes(t, f, "acme@1"); cursor.Seq != 1 {
		t.Errorf("at %+v", cursor)
	}
}

func TestOnlyAChangedFilterReadsTheSourceAgain(t *testing.T) {
	source, narrow := newSource("shop", "acme"), Link{Filter: Filter{Include: []string{"acme"}}}
	f := NewFollower(narrow, Cursor{})
	must(t, source.feed(f, noon))
	cursor := takes(t, f, "acme@2")
	if from := NewFollower(narrow, cursor).Resume(); from != source.head() {
		t.Errorf("under the same filter it resumes at %v", from)
	}
	f = NewFollower(Link{}, cursor)
	must(t, source.feed(f, noon))
	takes(t, f, "acme@2 shop@1")
}

func TestAReplacedSourceIsReadFromItsStart(t *testing.T) {
	f := NewFollower(Link{}, Cursor{})
	must(t, newSource("acme", "lost").feed(f, noon))
	restored := (&sourceLog{term: "b"}).write(noon, "one", "two")
	if err := restored.feed(f, noon); !errors.Is(err, wal.ErrReplaced) {
		t.Fatalf("got %v", err)
	}
	must(t, restored.feed(f, noon))
	takes(t, f, "one@1 two@2")
}

func TestARecordOfAnUnknownKindIsPassedAndReadAgainAfterAnUpgrade(t *testing.T) {
	source, f := newSource("acme", "a/b/c/d/later", "other"), NewFollower(Link{}, Cursor{})
	must(t, source.feed(f, noon))
	at := takes(t, f, "acme@1 other@3")

	f = NewFollower(Link{}, at)
	must(t, source.write(noon, "third").feed(f, noon))
	at = takes(t, f, "other@3 third@4") // a reader starts at its cursor

	at.Kinds-- // as the release before this one would have left it
	f = NewFollower(Link{}, at)
	must(t, source.feed(f, noon))
	takes(t, f, "acme@1 other@3 third@4")
}

// mend appends a message again.
func (s *sourceLog) mend(m wal.Message) {
	m.Position = wal.Position{Entry: s.head().Entry + 1, Slot: 1}
	s.messages = append(s.messages, m)
}

func TestAReadFromTheStartWaitsUntilTheLogIsWhole(t *testing.T) {
	source, f := newSource("acme", "acme/orders"), NewFollower(Link{}, Cursor{})
	dropped := source.messages[0]
	source.messages = source.messages[1:]
	must(t, source.feed(f, noon)) // by this head, the record may only have been superseded
	takes(t, f, "")
	if err := f.HeadAt(source.head(), noon.Add(1)); !errors.Is(err, ErrHoled) || f.CaughtUp() {
		t.Errorf("a later head gives %v", err)
	}
	takes(t, f, "")
	source.mend(dropped)
	must(t, source.feed(f, noon))
	takes(t, f, "acme@1 acme/orders@2")
}

func TestALogThatStaysHoledIsReadAnew(t *testing.T) {
	source, f := newSource("missed", "last"), NewFollower(Link{}, Cursor{})
	f.Resume()
	must(t, f.Add(source.messages[1], noon))
	for i, want := range []error{ErrHoled, ErrHoled, wal.ErrReplaced} {
		if err := f.HeadAt(source.head(), noon.Add(1+time.Duration(i)*holePatience)); !errors.Is(err, want) || !errors.Is(err, ErrHoled) {
			t.Fatalf("poll %d gives %v, want %v", i, err, want)
		}
	}
	must(t, source.feed(f, noon))
	takes(t, f, "last@2 missed@1")
}

func TestALinkThatCompactionHasOvertakenStartsOver(t *testing.T) {
	source, f := newSource("first"), NewFollower(Link{}, Cursor{})
	must(t, source.feed(f, noon))
	f = NewFollower(Link{}, takes(t, f, "first@1"))
	dropped := source.write(noon, "acme", "acme/orders").messages[1]
	source.messages = slices.Delete(source.messages, 1, 2)
	if err := source.feed(f, noon); !errors.Is(err, wal.ErrReplaced) {
		t.Fatalf("a gap gives %v", err)
	}
	must(t, source.feed(f, noon))
	takes(t, f, "")
	source.mend(dropped)
	must(t, source.feed(f, noon))
	takes(t, f, "acme@2 first@1 acme/orders@3")
}
