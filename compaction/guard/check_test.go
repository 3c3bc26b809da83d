package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/wal"
)

// script is a log that gives each new reader the next of its lists of messages.
// Once those have run out, Read fails.
type script struct {
	reads    [][]wal.Message
	messages []wal.Message
}

func (s *script) Read(context.Context, wal.Position) (wal.Reader, error) {
	if len(s.reads) == 0 {
		return nil, errors.New("no answer")
	}
	s.messages, s.reads = s.reads[0], s.reads[1:]
	return s, nil
}

func (s *script) Next(context.Context) (m wal.Message, _ error) {
	m, s.messages = s.messages[0], s.messages[1:]
	return m, nil
}

func (s *script) Head(context.Context) (wal.Position, error) {
	return s.messages[len(s.messages)-1].Position, nil
}

func (s *script) Close() {}

// logOf has a record for each tenant, in ledger 1.
func logOf(tenants ...string) (messages []wal.Message) {
	fold := compaction.NewSnapshot()
	for i, tenant := range tenants {
		r := wal.Record{Header: wal.Header{Log: "log", Term: "east/1", Seq: uint64(i + 1), Time: 1}, Path: "/admin/policies/" + tenant}
		r.Checksum = fold.Checksum(fold.Head().Checksum, r.Path, r.Seq)
		fold.Add(r, nil)
		messages = append(messages, r.Encode())
		messages[i].Position = wal.Position{Ledger: 1, Entry: int64(i), Slot: 1}
	}
	return messages
}

func TestOnlyProofCondemnsALog(t *testing.T) {
	whole := logOf("a", "b", "a", "c")
	holed := slices.Delete(slices.Clone(whole), 1, 2)
	stranger := append(slices.Clone(holed), wal.Message{Key: "k", Payload: []byte("v"), Position: wal.Position{Ledger: 2, Slot: 1}})
	for name, c := range map[string]struct {
		reads      [][]wal.Message
		horizon    string
		compacting bool
		unopened   bool
		marked     int // the ledger that the horizon goes with
		lost       string
		fails      bool
	}{
		"whole":                                {reads: [][]wal.Message{whole}},
		"a superseded record is gone":          {reads: [][]wal.Message{whole[1:]}},
		"a latest record is gone":              {reads: [][]wal.Message{holed, holed}, lost: "checksum is wrong at record 4", fails: true},
		"the end is gone":                      {reads: [][]wal.Message{whole[:3], whole[:3]}, lost: "ends at record 3", fails: true},
		"skipped, and still readable":          {reads: [][]wal.Message{whole, whole}, horizon: "1:2", lost: "skipped at least 2 messages", fails: true},
		"an older compaction ended last":       {reads: [][]wal.Message{whole, whole}, horizon: "1:2", marked: 7},
		"and a latest record is gone":          {reads: [][]wal.Message{holed, holed}, horizon: "1:2", marked: 7, lost: "checksum is wrong", fails: true},
		"the compacted ledger is out of reach": {reads: [][]wal.Message{holed, holed}, unopened: true, fails: true},
		"one flawed read":                      {reads: [][]wal.Message{holed, whole}},
		"flawed, and then no answer":           {reads: [][]wal.Message{holed}, fails: true},
		"compacted during each read":           {reads: slices.Repeat([][]wal.Message{holed}, 9), compacting: true, fails: true},
		"a message cannot be read":             {reads: [][]wal.Message{stranger, stranger}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			var compacted atomic.Int64
			broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if c.compacting {
					compacted.Add(1)
				}
				id := compacted.Load()
				if c.unopened {
					id = -1
				}
				fmt.Fprintf(w, `{"compactedLedger":{"ledgerId":%d,"entries":1},"cursors":{"__compaction":
					{"markDeletePosition":%q,"properties":{"CompactedTopicLedger":%d}}}}`, id, cmp.Or(c.horizon, "1:-1"), c.marked)
			}))
			defer broker.Close()
			lost := ""
			g := New(Options{
				Broker: admin.New(broker.URL, "east", nil), Log: &script{reads: c.reads}, Logger: slog.New(slog.DiscardHandler),
				Status: func() status.Sidecar {
					return status.Sidecar{Role: status.Leader, Log: status.Log{ID: "log", Sequence: 4}}
				},
				Snapshot: compaction.NewSnapshot, // which has nothing to mend the log with
				Condemn:  func(_, reason string) { lost = reason },
			})
			_, err := g.check(t.Context(), "log")
			if (err != nil) != c.fails || (lost == "") != (c.lost == "") || !strings.Contains(lost, c.lost) {
				t.Errorf("got the error %v, and the verdict %q", err, lost)
			}
		})
	}
}
