package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/internal/ops/change"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
)

const (
	writeTimeout = 15 * time.Second
	// writeAttempts allows for a document that changes between its read and its write.
	writeAttempts = 3
	doubtPause    = 100 * time.Millisecond
)

// doubtRecorder notes whether a write was left in doubt.
type doubtRecorder struct {
	write   func(context.Context, []store.Op) store.Result
	inDoubt bool
}

func (w *doubtRecorder) Write(ctx context.Context, ops []store.Op) store.Result {
	result := w.write(ctx, ops)
	w.inDoubt = w.inDoubt || result.Outcome == store.InDoubt
	return result
}

// rewrite replaces a znode by what edit makes of it. Nil is no znode. After a
// write in doubt it goes on until writeTimeout, since only the next term can
// settle that; a refusal meanwhile says nothing of it.
func rewrite(ctx context.Context, maker change.Maker, key policy.Key, edit func(before []byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	writes := &doubtRecorder{write: maker.Writer.Write}
	maker.Writer = writes
	var doubt error
	for attempt := 1; ; attempt++ {
		nodes, err := maker.Store.Read(ctx, []string{key.Path})
		if err != nil {
			return errors.Join(doubt, fmt.Errorf("cannot read the store: %w", err))
		}
		after, err := edit(nodes[0].Data)
		if err != nil {
			return errors.Join(doubt, err)
		}
		if slices.Equal(after, nodes[0].Data) {
			return nil
		}
		_, err = maker.Make(ctx, key, nodes[0].Data, after)
		if err == nil {
			return nil
		}
		if doubt == nil && writes.inDoubt {
			doubt = fmt.Errorf("%w; it may yet take effect", err)
		}
		switch {
		case doubt != nil && !wait.Sleep(ctx, doubtPause):
			return doubt
		case doubt == nil && (attempt == writeAttempts || ctx.Err() != nil):
			return err
		}
	}
}
