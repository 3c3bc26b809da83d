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
// as visit returns true. It returns that head.
func Scan(ctx context.Context, source wal.Source, from wal.Position, visit func(wal.Message) bool) (head wal.Position, err error) {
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
		if err != nil || !visit(message) || !message.Position.Before(head) {
			return head, err
		}
	}
}
