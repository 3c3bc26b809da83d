package admin

import (
	"context"
	"fmt"

	"geosync/wal"
)

// Ledger is one of BookKeeper's ledgers.
type Ledger struct {
	ID        int64 `json:"ledgerId"`
	Entries   int64 `json:"entries"`
	Bytes     int64 `json:"size"`
	Offloaded bool  `json:"offloaded"`
}

// Layout is where the log's broker believes its messages to be.
type Layout struct {
	Raw       []Ledger // oldest first; the last is the open one
	Compacted Ledger   // its ID is -1 if there is none, and its Entries if the broker cannot open it
	// Horizon is the last message that compaction has dealt with. Its Entry is
	// -1 at the start of a ledger.
	Horizon wal.Position
	// Overlapped says that Horizon is another compaction's than Compacted. One that outlives an unload
	// can end after a later one, and the broker then serves its ledger until it loads the topic again.
	Overlapped bool
	// Pinned says that compaction's subscription exists. Without it the broker
	// trims messages that were never compacted.
	Pinned     bool
	Terminated bool
}

// LogLayout asks the log's broker, which answers from memory.
func (c *Client) LogLayout(ctx context.Context) (Layout, error) {
	stats := struct {
		Ledgers                                 []Ledger
		CompactedLedger                         Ledger
		CurrentLedgerEntries, CurrentLedgerSize int64
		State                                   string
		Cursors                                 map[string]struct {
			MarkDeletePosition string
			Properties         struct{ CompactedTopicLedger *int64 }
		}
	}{CompactedLedger: Ledger{ID: -1}}
	if err := c.get(ctx, c.logPath()+"/internalStats", &stats); err != nil {
		return Layout{}, err
	}
	layout := Layout{Raw: stats.Ledgers, Compacted: stats.CompactedLedger, Terminated: stats.State == "Terminated"}
	if last := len(layout.Raw) - 1; last >= 0 && layout.Raw[last].Entries == 0 {
		// The list counts a ledger's entries only once it is closed.
		layout.Raw[last].Entries = stats.CurrentLedgerEntries
		layout.Raw[last].Bytes = stats.CurrentLedgerSize
	}
	if cursor, ok := stats.Cursors["__compaction"]; ok {
		layout.Pinned = true
		layout.Horizon.Slot = 1
		id := cursor.Properties.CompactedTopicLedger
		if id != nil && layout.Compacted.ID < 0 {
			layout.Compacted = Ledger{ID: *id, Entries: -1}
		}
		layout.Overlapped = id != nil && *id != layout.Compacted.ID
		if _, err := fmt.Sscanf(cursor.MarkDeletePosition, "%d:%d", &layout.Horizon.Ledger, &layout.Horizon.Entry); err != nil {
			return Layout{}, fmt.Errorf("the broker gives %.40q as the position of compaction", cursor.MarkDeletePosition)
		}
	}
	return layout, nil
}

// LogPartitions returns 0, unless the log's name is that of a partitioned topic.
func (c *Client) LogPartitions(ctx context.Context) (int, error) {
	var metadata struct{ Partitions int }
	err := c.get(ctx, c.logPath()+"/partitions", &metadata)
	return metadata.Partitions, err
}
