package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/wal"
)

// LogFixture is one log, which does not exist yet.
type LogFixture struct {
	// Open returns the log as one more sidecar of its cluster sees it.
	Open func() wal.Log
	// Compact returns once all that the log holds is compacted.
	Compact func()
	// Delete removes the log, whoever is using it.
	Delete func()
}

// Log checks the promises of wal.Log, with a new fixture for each case in turn.
func Log(t *testing.T, factory func(*testing.T) LogFixture) {
	for _, c := range []struct {
		name string
		run  func(logCase)
	}{
		{"only create makes a missing log", logCase.missing},
		{"a deleted log stays deleted", logCase.deleted},
		{"messages keep their order", logCase.order},
		{"a reader starts at any position", logCase.resume},
		{"a reader follows the writer", logCase.follow},
		{"compaction keeps the last of each key in place", logCase.compaction},
		{"a later writer fences an earlier one", logCase.fencing},
		{"a failed or closed writer stays so", logCase.failure},
		{"the largest payload fits", logCase.largest},
	} {
		t.Run(c.name, func(t *testing.T) {
			fixture := factory(t)
			c.run(logCase{t, within(t, patience), fixture})
		})
	}
}

type logCase struct {
	t   *testing.T
	ctx context.Context
	LogFixture
}

func (c logCase) acquire(create bool) wal.Writer {
	c.t.Helper()
	w, err := c.Open().Acquire(c.ctx, create)
	must(c.t, err)
	c.t.Cleanup(w.Close)
	return w
}

func (c logCase) reader(from wal.Position) wal.Reader {
	c.t.Helper()
	r, err := c.Open().Read(c.ctx, from)
	must(c.t, err)
	c.t.Cleanup(r.Close)
	return r
}

func (c logCase) head(r wal.Reader) wal.Position {
	c.t.Helper()
	head, err := r.Head(c.ctx)
	must(c.t, err)
	return head
}

// toHead reads from a position that is not beyond the head of a log that is not empty.
func (c logCase) toHead(from wal.Position) (all []wal.Message) {
	c.t.Helper()
	r := c.reader(from)
	defer r.Close()
	head := c.head(r)
	for last := (wal.Position{}); last != head; {
		m, err := r.Next(c.ctx)
		must(c.t, err)
		if !last.Before(m.Position) || head.Before(m.Position) {
			c.t.Fatalf("read %v after %v, with the head at %v", m.Position, last, head)
		}
		all = append(all, m)
		last = m.Position
	}
	return all
}

// messages turns "key=value" into a message with all of that as its payload.
func messages(texts ...string) (all []wal.Message) {
	for _, text := range texts {
		key, _, _ := strings.Cut(text, "=")
		all = append(all, wal.Message{Key: key, Payload: []byte(text)})
	}
	return all
}

// holds compares the whole log, leaving out the repeats that it may hold.
func (c logCase) holds(want ...string) {
	c.t.Helper()
	var got []string
	for _, m := range c.toHead(wal.Position{}) {
		if text := string(m.Payload); !slices.Contains(got, text) {
			equal(c.t, "key", m.Key, messages(text)[0].Key)
			got = append(got, text)
		}
	}
	equal(c.t, "the log", got, want)
}

func (c logCase) noLog() {
	c.t.Helper()
	for range 2 { // the first round must not have made it
		_, err := c.Open().Read(c.ctx, wal.Position{})
		wantError(c.t, "Read", err, wal.ErrNoLog)
		_, err = c.Open().Acquire(c.ctx, false)
		wantError(c.t, "Acquire", err, wal.ErrNoLog)
	}
}

func (c logCase) missing() {
	c.noLog()
	w := c.acquire(true)
	equal(c.t, "the head of an empty log", c.head(c.reader(wal.Position{})), wal.Position{})
	must(c.t, w.Append(c.ctx, messages("a=1")))
	w.Close()
	must(c.t, c.acquire(true).Append(c.ctx, messages("b=1")))
	c.holds("a=1", "b=1")
}

func (c logCase) deleted() {
	w, r := c.acquire(true), c.reader(wal.Position{})
	c.Delete()
	if _, err := r.Next(c.ctx); err == nil || c.ctx.Err() != nil {
		c.t.Fatalf("an idle reader of a deleted log got %v", err)
	}
	if w.Append(c.ctx, messages("a=1")) == nil {
		c.t.Fatal("appended to a deleted log")
	}
	c.noLog()
}

func (c logCase) order() {
	var want []string
	var positions []wal.Position
	w := c.acquire(true)
	for round, size := range []int{1, 0, 1500, 3} {
		start := len(want)
		for i := range size {
			want = append(want, fmt.Sprintf("/k/%d=%d", i, round))
		}
		sent := messages(want[start:]...)
		must(c.t, w.Append(c.ctx, sent))
		for _, m := range sent {
			positions = append(positions, m.Position)
		}
	}
	c.holds(want...)
	for i, m := range c.toHead(wal.Position{}) {
		equal(c.t, "the position that Append gave", positions[i], m.Position)
		equal(c.t, m.Position.String()+" follows the last", i == 0 || m.Position.Follows(positions[i-1]), true)
	}
}

func (c logCase) resume() {
	w := c.acquire(true)
	must(c.t, w.Append(c.ctx, messages("a=1", "b=1", "c=1")))
	must(c.t, w.Append(c.ctx, messages("d=1")))
	all := c.toHead(wal.Position{})
	for i, m := range all {
		equal(c.t, "from "+m.Position.String(), c.toHead(m.Position), all[i:])
		m.Position.Slot++
		if i+1 < len(all) {
			equal(c.t, "from "+m.Position.String(), c.toHead(m.Position), all[i+1:])
		}
	}
	head := all[len(all)-1].Position
	for _, beyond := range []wal.Position{{Ledger: head.Ledger, Entry: head.Entry + 1000, Slot: 1}, {Ledger: head.Ledger + 1000, Slot: 1}} {
		r := c.reader(beyond)
		equal(c.t, "the head, seen from beyond it", c.head(r), head)
		_, err := r.Next(within(c.t, moment))
		wantError(c.t, "Next beyond the head", err, context.DeadlineExceeded)
	}
}

func (c logCase) follow() {
	w, r := c.acquire(true), c.reader(wal.Position{})
	for _, text := range []string{"a=1", "a=2", "b=1"} {
		var m wal.Message
		done := make(chan error, 1)
		go func() {
			var err error
			m, err = r.Next(c.ctx)
			done <- err
		}()
		before := c.head(r)
		must(c.t, w.Append(c.ctx, messages(text)))
		must(c.t, <-done)
		equal(c.t, "payload", string(m.Payload), text)
		equal(c.t, "it lies after the old head", before.Before(m.Position), true)
		equal(c.t, "head", c.head(r), m.Position)
	}
	_, err := r.Next(within(c.t, moment))
	wantError(c.t, "Next at the head", err, context.DeadlineExceeded)
	must(c.t, w.Append(c.ctx, messages("c=1")))
	if _, err := r.Next(c.ctx); err == nil {
		c.t.Fatal("the reader went on after an error")
	}
}

func (c logCase) compaction() {
	w := c.acquire(true)
	must(c.t, w.Append(c.ctx, messages("a=1", "b=1", "c=1")))
	must(c.t, w.Append(c.ctx, messages("c=2", "a=2")))
	all := c.toHead(wal.Position{})
	c.Compact()
	equal(c.t, "from the start", c.toHead(wal.Position{}), []wal.Message{all[1], all[3], all[4]})
	equal(c.t, "from a removed message", c.toHead(all[2].Position), all[3:])
	equal(c.t, "from the last message", c.toHead(all[4].Position), all[4:])
	must(c.t, w.Append(c.ctx, messages("b=2")))
	c.holds("b=1", "c=2", "a=2", "b=2")
}

func (c logCase) fencing() {
	first := c.acquire(true)
	must(c.t, first.Append(c.ctx, messages("a=first")))
	second := c.acquire(false)
	must(c.t, second.Append(c.ctx, messages("a=second")))
	third := c.acquire(false)
	if first.Append(c.ctx, messages("b=first")) == nil {
		c.t.Fatal("an evicted writer appended beside its successor")
	}
	third.Close()
	if second.Append(c.ctx, messages("b=second")) == nil {
		c.t.Fatal("an evicted writer appended after its successor left")
	}
	c.holds("a=first", "a=second")
}

func (c logCase) failure() {
	w := c.acquire(true)
	wantError(c.t, "Append past its deadline", w.Append(within(c.t, 0), messages("a=1")), context.DeadlineExceeded)
	if w.Append(c.ctx, messages("b=1")) == nil {
		c.t.Fatal("a writer went on after an error")
	}
	w = c.acquire(false)
	must(c.t, w.Append(c.ctx, messages("a=1")))
	w.Close()
	if w.Append(c.ctx, messages("c=1")) == nil {
		c.t.Fatal("a closed writer appended")
	}
	c.holds("a=1")
}

func (c logCase) largest() {
	must(c.t, c.acquire(true).Append(c.ctx, []wal.Message{{Key: "a", Payload: make([]byte, wal.MaxMessageBytes)}}))
	equal(c.t, "payload bytes", len(c.toHead(wal.Position{})[0].Payload), wal.MaxMessageBytes)
}
