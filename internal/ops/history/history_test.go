package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

const path = "/admin/policies/acme/orders"

// record is of a living key that has seen east's and west's writes up to these times.
func record(seq uint64, doc string, east, west int64) wal.Record {
	r := wal.Record{Header: wal.Header{Seq: seq}, Path: path}
	r.Entry.State.Seen = []merge.Stamp{{Actor: "east/x", Time: east}}
	if west > 0 {
		r.Entry.State.Seen = append(r.Entry.State.Seen, merge.Stamp{Actor: "west/y", Time: west})
	}
	if doc != "" {
		r.Entry.Doc, r.Entry.State.Cells = []byte(doc), []merge.Cell{{Stamp: r.Entry.State.Seen[0]}}
	}
	return r
}

func other(seq uint64) wal.Record {
	return wal.Record{Header: wal.Header{Seq: seq}, Path: "/admin/policies/acme"}
}

// trace puts each record at the entry of its sequence number.
func trace(horizon int64, records ...wal.Record) (lines []string, compacted bool) {
	key, _ := policy.ParseKey(path)
	t := tracer{key: key}
	for _, r := range records {
		t.add(r, wal.Position{Entry: int64(r.Seq)})
	}
	history := t.history(wal.Position{Entry: horizon})
	for _, e := range history.Events {
		line := fmt.Sprint(e.Sequence, " ", e.Action)
		for _, write := range e.Writes {
			line += " " + write.Cluster
		}
		lines = append(lines, line+fmt.Sprint(" ", e.Changes))
	}
	return lines, history.Compacted
}

func TestEventsSayWhoChangedWhat(t *testing.T) {
	held := record(4, `{"message_ttl_in_seconds":2}`, 1, 3)
	held.Entry.Hold = "delete"
	got, compacted := trace(0,
		record(1, `{"message_ttl_in_seconds":1}`, 1, 0), wal.Barrier("east/x", 1), other(2),
		record(3, `{"message_ttl_in_seconds":2}`, 1, 2), record(1, `{"message_ttl_in_seconds":1}`, 1, 0), held, record(5, "", 1, 3))
	want := []string{
		"1 created east [{message_ttl_in_seconds  1}]", "3 updated west [{message_ttl_in_seconds 1 2}]",
		"4 held west []", "5 deleted [{message_ttl_in_seconds 2 }]",
	}
	if !slices.Equal(got, want) || compacted {
		t.Errorf("got %q, compacted %t", got, compacted)
	}
}

func TestCompactionShowsOnlyWhereItCouldHaveCut(t *testing.T) {
	updated := record(3, "{}", 2, 0)
	updated.Change = &wal.Change{Verb: wal.Updated}
	for name, c := range map[string]struct {
		horizon int64
		records []wal.Record
		want    string
	}{
		"after a gap":          {3, []wal.Record{other(1), record(3, "{}", 2, 1)}, "3 compacted east []"},
		"before the first gap": {9, []wal.Record{other(1), record(2, "{}", 1, 0), other(9)}, "2 created east []"},
		"dropped, and mended":  {0, []wal.Record{other(4), record(3, "{}", 2, 1), record(3, "{}", 2, 1)}, "3 compacted east []"},
		"dropped, and updated": {2, []wal.Record{other(2), updated}, "3 compacted east []"},
		"beyond the horizon":   {2, []wal.Record{other(2), record(3, "{}", 1, 0)}, "3 created east []"},
	} {
		got, compacted := trace(c.horizon, c.records...)
		if !slices.Equal(got, []string{c.want}) || compacted != strings.Contains(c.want, "compacted") {
			t.Errorf("%s: got %q, compacted %t", name, got, compacted)
		}
	}
}

func TestADumpShowsNoSecretAndNoStrangersBytes(t *testing.T) {
	for _, m := range []wal.Message{
		record(1, `{"offload_policies":{"s3ManagedLedgerOffloadCredentialSecret":"hunter2"}}`, 1, 0).Encode(),
		record(1, "password=hunter2", 1, 0).Encode(),
		{Key: "hunter2", Payload: []byte("hunter2")},
	} {
		shown := show(m)
		if text := fmt.Sprintf("%s %s %s", shown.Document, shown.Key, shown.Error); strings.Contains(text, "hunter2") || (shown.Kind == "document") != (m.Key == path) {
			t.Errorf("%s: %s", shown.Kind, text)
		}
	}
}
