package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/wal"
)

// leader has a fold, and a log from which a test may drop messages.
type leader struct {
	fold      *compaction.Snapshot
	term      string
	lost      string
	afterMend func() error

	mu          sync.Mutex
	messages    []wal.Message
	entries     int64
	compactions int
}

func (l *leader) write(path string, doc []byte) {
	head := l.fold.Head()
	r := wal.Record{Header: wal.Header{Log: "log", Seq: head.Seq + 1, Time: 1}, Path: path, Entry: policy.Entry{Doc: doc}}
	r.Checksum = l.fold.Checksum(head.Checksum, path, r.Seq)
	l.fold.Add(r, r.Encode().Payload)
	l.append(r)
}

func (l *leader) append(r wal.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Term = l.term
	for _, m := range r.Messages(r.Encode()) {
		m.Position = wal.Position{Ledger: 1, Entry: l.entries, Slot: 1}
		l.entries++
		l.messages = append(l.messages, m)
	}
}

func (l *leader) compact() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.compactions++
	last := map[string]wal.Position{}
	for _, m := range l.messages {
		last[m.Key] = m.Position
	}
	l.messages = slices.DeleteFunc(l.messages, func(m wal.Message) bool { return last[m.Key] != m.Position })
}

func (l *leader) Read(context.Context, wal.Position) (wal.Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &script{messages: slices.Clone(l.messages)}, nil
}

func (l *leader) guard(t *testing.T) *Guard {
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut:
			l.compact()
		case strings.HasSuffix(r.URL.Path, "/compaction"):
			fmt.Fprint(w, `{"status":"SUCCESS"}`)
		default:
			fmt.Fprint(w, `{"compactedLedger":{"ledgerId":0,"entries":1},"cursors":{"__compaction":
				{"markDeletePosition":"1:-1","properties":{"CompactedTopicLedger":0}}}}`)
		}
	}))
	t.Cleanup(broker.Close)
	return New(Options{
		Broker: admin.New(broker.URL, "east", nil), Log: l, Logger: slog.New(slog.DiscardHandler), Snapshot: l.fold.Clone,
		Status: func() status.Sidecar {
			return status.Sidecar{Role: status.Leader, Log: status.Log{ID: "log", Sequence: l.fold.Head().Seq}}
		},
		Mend: func(_ context.Context, _ string, _ uint64, paths []string) error {
			for _, path := range paths {
				l.append(l.fold.Get(path))
			}
			return l.afterMend()
		},
		Condemn: func(_, reason string) { l.lost = reason },
	})
}

func leaderOf(tenants int) *leader {
	l := &leader{fold: compaction.NewSnapshot(), term: "east/1", afterMend: func() error { return nil }}
	for i := range tenants {
		l.write(fmt.Sprint("/admin/policies/tenant-", i), []byte("{}"))
	}
	return l
}

func TestALogWithHolesIsMendedAndNotCondemned(t *testing.T) {
	const keys, dropped = 2*mendAtOnce + 10, 2*mendAtOnce + 1
	l := leaderOf(keys)
	l.messages = l.messages[dropped:]
	g := l.guard(t)
	_, err := g.check(t.Context(), "log")
	if mended := testutil.ToFloat64(g.metrics.mended); err != nil || l.lost != "" || len(l.messages) != keys || mended != dropped || l.compactions > 0 {
		t.Errorf("got the error %v, the verdict %q, %d messages, %v mended keys and %d compactions", err, l.lost, len(l.messages), mended, l.compactions)
	}
}

func TestWhatIsLeftOfALargeRecordIsCompactedAwayEvenByALaterTerm(t *testing.T) {
	l := leaderOf(0)
	large := make([]byte, 2*wal.MaxMessageBytes)
	_, _ = rand.Read(large)
	l.write("/admin/policies/large", large)
	l.write("/admin/policies/small", []byte("{}"))
	l.messages = l.messages[1:]
	l.term = "east/2"
	l.afterMend = func() error { return errors.New("deposed") }
	if _, err := l.guard(t).check(t.Context(), "log"); err == nil || l.lost != "" {
		t.Fatalf("a mend that was cut short gave the error %v, and the verdict %q", err, l.lost)
	}
	if _, err := l.guard(t).check(t.Context(), "log"); err != nil {
		t.Fatal(err)
	}
	trail := wal.NewTrail(wal.Cursor{})
	trail.Resume()
	for _, m := range l.messages {
		if _, _, err := trail.Add(m); err != nil {
			t.Fatalf("a new reader stops: %v", err)
		}
	}
}

func TestALogThatKeepsLosingRecordsIsCondemned(t *testing.T) {
	l := leaderOf(2)
	l.messages = l.messages[1:]
	l.afterMend = func() error {
		l.messages = l.messages[:1]
		return nil
	}
	_, err := l.guard(t).check(t.Context(), "log")
	if err == nil || !strings.Contains(l.lost, "checksum is wrong at record 2") {
		t.Errorf("got the error %v, and the verdict %q", err, l.lost)
	}
}
