package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"geosync/internal/api"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/wal"
	"geosync/wal/follow"
)

const (
	maxPageMessages = 5000
	maxPageBytes    = 8 << 20
)

// DumpRoute gives one page of the log. Any sidecar serves it.
var DumpRoute = api.Route[Range, Page]{
	Path: "/v1/log/dump", Reads: true, Does: "Gives a page of the log, with secrets redacted.",
	Conceal: func(page *Page) {
		for i, m := range page.Messages {
			page.Messages[i].Document = document.Conceal(m.Document)
		}
	},
}

// Range picks a page.
type Range struct {
	From  wal.Position `json:"from"`
	Limit int          `json:"limit"` // 0 for as many as a page holds
}

// Page is some messages of a log, in order.
type Page struct {
	Messages []Message     `json:"messages"`
	Next     *wal.Position `json:"next,omitempty"` // nil at the head
	Head     wal.Position  `json:"head"`
}

// Message is one message of a log, with secrets redacted.
type Message struct {
	Position string          `json:"position"`
	Kind     string          `json:"kind"` // document, tombstone, hidden, barrier or unreadable
	Bytes    int             `json:"bytes"`
	Log      string          `json:"log,omitempty"`
	Term     string          `json:"term,omitempty"`
	Sequence uint64          `json:"sequence,omitempty"`
	Time     time.Time       `json:"time,omitzero"`
	Key      string          `json:"key,omitempty"`
	Path     string          `json:"path,omitempty"`
	Hold     string          `json:"hold,omitempty"`
	Document json.RawMessage `json:"document,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// Dump serves DumpRoute.
func (r Reader) Dump(ctx context.Context, span Range) (page Page, err error) {
	page.Messages = []Message{}
	limit := min(cmp.Or(max(span.Limit, 0), maxPageMessages), maxPageMessages)
	bytes := 0
	var last wal.Position
	page.Head, err = follow.Scan(ctx, r.Log, span.From, func(m wal.Message) bool {
		shown := show(m)
		page.Messages = append(page.Messages, shown)
		last = m.Position
		bytes += max(len(m.Payload), len(shown.Document))
		return len(page.Messages) < limit && bytes < maxPageBytes
	})
	if err != nil {
		return page, fmt.Errorf("cannot read the log of %s: %w", r.Cluster, err)
	}
	if len(page.Messages) > 0 && last.Before(page.Head) {
		page.Next = &wal.Position{Ledger: last.Ledger, Entry: last.Entry, Slot: last.Slot + 1}
	}
	return page, nil
}

func show(m wal.Message) Message {
	shown := Message{Position: m.Position.String(), Bytes: len(m.Payload)}
	record, err := wal.Decode(m)
	if err != nil {
		shown.Kind = "unreadable"
		shown.Error = err.Error()
		return shown
	}
	shown.Log = record.Log
	shown.Term = record.Term
	shown.Sequence = record.Seq
	shown.Time = time.UnixMilli(record.Time).UTC()
	if record.IsBarrier() {
		shown.Kind = "barrier"
		return shown
	}
	shown.Key = keyname.Of(record.Path)
	shown.Path = record.Path
	shown.Hold = record.Entry.Hold
	switch {
	case record.Entry.Doc != nil:
		shown.Kind = "document"
		shown.Document = document.Redact(record.Entry.Doc)
	case len(record.Entry.State.Living()) == 0:
		shown.Kind = "tombstone"
	default:
		shown.Kind = "hidden"
	}
	return shown
}
