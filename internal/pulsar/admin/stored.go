package admin

import (
	"cmp"
	"context"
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
