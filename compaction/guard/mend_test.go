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
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/wal"
)

// leader has a fold, and a log from which a test may drop messages.
type leader struct {
	fold        *compaction.Snapshot
	messages    []wal.Message
	entries     int64
	role        status.Role
	lost        string
	compactions atomic.Int64
	afterMend   func()
}

func (l *leader) write(path string, doc []byte) {
	head := l.fold.Head()
	r := wal.Record{Header: wal.Header{Log: "log", Term: "east/1", Seq: head.Seq + 1, Time: 1}, Path: path, Entry: policy.Entry{Doc: doc}}
	r.Checksum = l.fold.Checksum(head.Checksum, path, r.Seq)
	whole := r.Encode()
	l.fold.Add(r, whole.Payload)
	for _, m := range r.Messages(whole) {
		m.Position = wal.Position{Ledger: 1, Entry: l.entries, Slot: 1}
		l.entries++
		l.messages = append(l.messages, m)
	}
}

func (l *leader) Read(context.Context, wal.Position) (wal.Reader, error) {
	return &script{messages: slices.Clone(l.messages)}, nil
}

func (l *leader) options() Options {
	return Options{
		Log: l, Logger: slog.New(slog.DiscardHandler), Snapshot: l.fold.Clone,
		Status: func() status.Sidecar {
			return status.Sidecar{Role: l.role, Log: status.Log{ID: "log", Sequence: l.fold.Head().Seq}}
		},
		LogAgain: func(_ string, _ uint64, paths []string) {
			for _, path := range paths {
				l.write(path, l.fold.Doc(path))
			}
			l.afterMend()
		},
		Condemn: func(_, reason string) { l.lost = reason },
	}
}

func (l *leader) guard(t *testing.T) *Guard {
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut:
			l.compactions.Add(1)
		case strings.HasSuffix(r.URL.Path, "/compaction"):
			fmt.Fprint(w, `{"status":"SUCCESS"}`)
		default:
			fmt.Fprint(w, `{"compactedLedger":{"ledgerId":0,"entries":1},"cursors":{"__compaction":
				{"markDeletePosition":"1:-1","properties":{"CompactedTopicLedger":0}}}}`)
		}
	}))
	t.Cleanup(broker.Close)
	options := l.options()
	options.Broker = admin.New(broker.URL, "east", nil)
	return New(options)
}

func leaderOf(tenants int) *leader {
	l := &leader{fold: compaction.NewSnapshot(), role: status.Leader, afterMend: func() {}}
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
	if mended := testutil.ToFloat64(g.metrics.mended); err != nil || l.lost != "" || len(l.messages) != keys || mended != dropped || l.compactions.Load() > 0 {
		t.Errorf("got the error %v, the verdict %q, %d messages, %v mended keys and %d compactions", err, l.lost, len(l.messages), mended, l.compactions.Load())
	}
}

func TestWhatIsLeftOfALargeRecordIsCompactedAway(t *testing.T) {
	l := leaderOf(0)
	large := make([]byte, 2*wal.MaxMessageBytes)
	_, _ = rand.Read(large)
	l.write("/admin/policies/large", large)
	l.write("/admin/policies/small", []byte("{}"))
	l.messages = l.messages[1:]
	_, err := l.guard(t).check(t.Context(), "log")
	if err != nil || l.compactions.Load() != 1 {
		t.Errorf("got the error %v after %d compactions", err, l.compactions.Load())
	}
}

func TestALogThatKeepsLosingRecordsIsCondemned(t *testing.T) {
	l := leaderOf(2)
	l.afterMend = func() { l.messages = l.messages[1:] }
	l.afterMend()
	_, err := l.guard(t).check(t.Context(), "log")
	if err == nil || !strings.Contains(l.lost, "checksum is wrong at record 5") {
		t.Errorf("got the error %v, and the verdict %q", err, l.lost)
	}
}

func TestAMendEndsIfItCannotGoOn(t *testing.T) {
	for role, want := range map[status.Role]error{status.Leader: errUnmended, status.Standby: errDeposed} {
		synctest.Test(t, func(t *testing.T) {
			l := leaderOf(1)
			options := l.options()
			options.LogAgain = func(string, uint64, []string) { l.role = role }
			if err := New(options).mend(t.Context(), "log", l.fold.Clone(), []string{"/admin/policies/tenant-0"}); !errors.Is(err, want) {
				t.Errorf("as %s it got %v, want %v", role, err, want)
			}
		})
	}
}
