package admin

import (
	"cmp"
	"context"
	"errors"
	"strings"
)

// replicatorMark starts the name of geo-replication's cursor, once stored has read it.
const replicatorMark = "pulsar.repl."

// stored is what a persistent topic's metadata says. Asking for it loads nothing.
type stored struct {
	CreationDate, ModificationDate string
	Version                        int64
	Properties                     map[string]string
	TerminatedPosition             *struct{}
	Ledgers                        []struct {
		Size, Entries, Timestamp int64
		IsOffloaded              bool
	}
	Cursors map[string]storedCursor
	// Partitions is all that a partitioned topic has.
	Partitions *struct{}
}

type storedCursor struct {
	CreationDate string
	Properties   map[string]any
}

// isCompaction reports whether it keeps a ledger of compacted messages.
func (c storedCursor) isCompaction() bool { return c.Properties["CompactedTopicLedger"] != nil }

func (c *Client) stored(ctx context.Context, t Topic) (s stored, err error) {
	err = c.get(ctx, t.path()+"/internal-info", &s)
	if err != nil || len(s.Cursors) == 0 {
		return s, err
	}
	prefix, err := c.replicatorPrefix(ctx)
	if err != nil {
		return stored{}, err
	}
	cursors := make(map[string]storedCursor, len(s.Cursors))
	for name, cursor := range s.Cursors {
		if cluster, replicates := strings.CutPrefix(name, prefix+"."); replicates {
			name = replicatorMark + cluster
		}
		cursors[name] = cursor
	}
	s.Cursors = cursors
	return s, nil
}

// replicatorPrefix is asked for once, since a change of it would orphan every such cursor.
func (c *Client) replicatorPrefix(ctx context.Context) (string, error) {
	if known := c.prefix.Load(); known != nil {
		return *known, nil
	}
	settings, err := c.runtimeSettings(ctx)
	if err != nil {
		return "", err
	}
	prefix := cmp.Or(settings["replicatorPrefix"], strings.TrimSuffix(replicatorMark, "."))
	c.prefix.Store(&prefix)
	return prefix, nil
}

// closedBytes leaves out the last ledger, whose size the metadata lacks.
func (s stored) closedBytes() (bytes int64) {
	for _, ledger := range s.Ledgers {
		bytes += ledger.Size
	}
	return bytes
}

// IsSubscription tells a user's cursor from those that brokers keep for themselves.
func IsSubscription(cursor string) bool {
	return cursor != "__compaction" && cursor != "pulsar.dedup" && !strings.HasPrefix(cursor, replicatorMark)
}

type offlineStats struct{ TotalMessages, StorageSize int64 }

var errCursors = errors.New("the topic has cursors")

// askBookies counts a topic's last ledger too, which its metadata does not,
// and loads nothing. It must not be asked of a topic with any cursor: the
// broker then deadlocks for 60 s on a thread that other topics share.
func (c *Client) askBookies(ctx context.Context, t Topic, s stored) (found offlineStats, err error) {
	if len(s.Cursors) > 0 {
		return found, errCursors
	}
	unlock, err := c.LockCursors(ctx, t)
	if err != nil {
		return found, err
	}
	defer unlock()
	s, err = c.stored(ctx, t)
	if err != nil {
		return found, err
	}
	if len(s.Cursors) > 0 {
		return found, errCursors
	}
	err = c.get(ctx, t.path()+"/backlog", &found)
	return found, err
}

// LockCursors keeps askBookies from a topic and its partitions, around a call that may give them a cursor.
func (c *Client) LockCursors(ctx context.Context, t Topic) (unlock func(), err error) {
	for own := make(chan struct{}); ; {
		held, isHeld := c.cursorLocks.LoadOrStore(t.Whole(), own)
		if !isHeld {
			return func() {
				c.cursorLocks.Delete(t.Whole())
				close(own)
			}, nil
		}
		select {
		case <-held.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
