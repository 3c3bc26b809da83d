package history

import (
	"context"
	"slices"
	"testing"

	"geosync/wal"
)

// batch is a log of one entry.
type batch []wal.Message

func (b batch) Read(_ context.Context, from wal.Position) (wal.Reader, error) {
	return new(slices.DeleteFunc(slices.Clone(b), func(m wal.Message) bool { return m.Position.Before(from) })), nil
}

func (b *batch) Next(context.Context) (m wal.Message, _ error) {
	m, *b = (*b)[0], (*b)[1:]
	return m, nil
}

func (b *batch) Head(context.Context) (wal.Position, error) {
	return wal.Position{Entry: 1, Slot: 5}, nil
}

func (b *batch) Close() {}

func TestPagesOfADumpCoverABatch(t *testing.T) {
	var log batch
	for slot := range int32(5) {
		log = append(log, wal.Message{Position: wal.Position{Entry: 1, Slot: slot + 1}})
	}
	var got []string
	for from := (&wal.Position{}); from != nil; {
		page, err := Reader{Log: log}.Dump(t.Context(), Range{From: *from, Limit: 2})
		from = page.Next
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range page.Messages {
			got = append(got, m.Position)
		}
	}
	if !slices.Equal(got, []string{"0:1:1", "0:1:2", "0:1:3", "0:1:4", "0:1:5"}) {
		t.Errorf("got %v", got)
	}
}
