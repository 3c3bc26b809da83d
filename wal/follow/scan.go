package follow

import (
	"context"
	"fmt"
	"time"

	"geosync/wal"
)

// scanPatience is how long Scan waits for any one answer.
const scanPatience = 20 * time.Second

// Scan visits the messages from a position up to the present head, for as long
// as visit returns true. A large record comes as one. It returns that head.
func Scan(ctx context.Context, source wal.Source, from wal.Position, visit func(wal.Message) bool) (head wal.Position, err error) {
	var joiner wal.Joiner
	return Messages(ctx, source, from, func(m wal.Message) bool {
		m, joined := joiner.Add(m)
		return joined != wal.Whole || visit(m)
	})
}

// Messages is Scan with a large record's pieces as they come.
func Messages(ctx context.Context, source wal.Source, from wal.Position, visit func(wal.Message) bool) (head wal.Position, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(scanPatience, func() { cancel(fmt.Errorf("the broker sent nothing of the log for %s", scanPatience)) })
	defer silence.Stop()
	reader, err := source.Read(ctx, from)
	if err != nil {
		return head, err
	}
	defer reader.Close()
	head, err = reader.Head(ctx)
	if err != nil || head == (wal.Position{}) || head.Before(from) {
		return head, err
	}
	for {
		silence.Reset(scanPatience)
		message, err := reader.Next(ctx)
		if err != nil {
			return head, err
		}
		if !visit(message) || !message.Position.Before(head) {
			return head, nil
		}
	}
}

// Last returns the header of a log's last message, which is zero if there is none.
func Last(ctx context.Context, source wal.Source) (wal.Header, error) {
	first, err := source.Read(ctx, wal.Position{})
	if err != nil {
		return wal.Header{}, err
	}
	head, err := first.Head(ctx)
	first.Close()
	if err != nil || head == (wal.Position{}) {
		return wal.Header{}, err
	}
	reader, err := source.Read(ctx, head)
	if err != nil {
		return wal.Header{}, err
	}
	defer reader.Close()
	message, err := reader.Next(ctx)
	if err != nil {
		return wal.Header{}, err
	}
	record, err := wal.DecodeHeader(message)
	return record.Header, err
}
