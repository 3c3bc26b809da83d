package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/compaction"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/wal"
	"geosync/wal/follow"
)

var errDeposed = errors.New("this sidecar does not lead on that log any more")

// reading is what one pass over the whole log showed.
type reading struct {
	flaw     string    // why the log is not whole, if it is not
	rawSince time.Time // zero if every message is compacted
	count
	isMendable bool
	lacking    []string // the keys whose latest record, as of folded, is gone
	folded     uint64   // the leader's sequence when the pass began
}

// read tallies a log that should reach at least this far.
func (g *Guard) read(ctx context.Context, layout admin.Layout, expected status.Log) (r reading, err error) {
	if layout.Compacted.ID >= 0 && layout.Compacted.Entries < 0 {
		return r, fmt.Errorf("the broker cannot open the compacted ledger %d", layout.Compacted.ID)
	}
	fold := g.options.Snapshot()
	r.folded = fold.Head().Seq
	tally := compaction.NewTally(fold)
	var joiner wal.Joiner
	cut := map[wal.Header]bool{} // the large records that a reader would stop at
	var unreadable error
	var covered int64 // entries up to the horizon
	var last wal.Position
	_, err = follow.Messages(ctx, g.options.Log, wal.Position{}, func(m wal.Message) bool {
		m, joined := joiner.Add(m)
		if joined == wal.Cut {
			piece, _ := wal.DecodeHeader(m) // the joiner has read it
			cut[piece.Header] = true
		}
		if joined != wal.Whole {
			return true
		}
		record, err := wal.Decode(m)
		if err != nil {
			unreadable = fmt.Errorf("the message at %v cannot be read: %w", m.Position, err)
			return false
		}
		entry := wal.Position{Ledger: m.Position.Ledger, Entry: m.Position.Entry, Slot: 1}
		if !layout.Horizon.Before(entry) {
			r.compacted++
			if entry != last {
				covered++
				last = entry
			}
		} else {
			r.raw++
			isRepeat := !record.IsBarrier() && record.Seq <= tally.Head().Seq
			if r.rawSince.IsZero() && !isRepeat { // a repeat has its old time
				r.rawSince = time.UnixMilli(record.Time)
			}
		}
		delete(cut, record.Header)
		tally.Add(record)
		return true
	})
	r.sequence = tally.Head().Seq
	r.taken = true
	skipped := covered - max(layout.Compacted.Entries, 0)
	switch head := tally.Head(); {
	case err != nil || unreadable != nil:
		return r, errors.Join(err, unreadable)
	case head.Seq < expected.Sequence:
		r.flaw = fmt.Sprintf("it ends at record %d, though %d were written, so it was truncated", head.Seq, expected.Sequence)
	case skipped > 0 && !layout.Overlapped:
		// They can be read only until the broker next loads, trims or compacts the topic.
		r.flaw = fmt.Sprintf("it was truncated: the broker has skipped at least %d messages that were never compacted", skipped)
	case !tally.Whole():
		r.flaw = fmt.Sprintf("its checksum is wrong at record %d, so it was truncated or wrongly compacted", head.Seq)
		r.lacking = tally.Lacking()
		r.isMendable = len(r.lacking) > 0
	case len(cut) > 0:
		r.flaw = "a large record lacks some of its pieces, so it was truncated or wrongly compacted"
		r.isMendable = true
	}
	return r, nil
}

// check reads the log as a new peer would. If it is not whole, it mends it or else condemns it.
func (g *Guard) check(ctx context.Context, log string) (admin.Layout, error) {
	const maxMends = 4
	for mends := 0; ; mends++ {
		layout, r, err := g.judge(ctx, log)
		if err != nil {
			return layout, err
		}
		if r.flaw == "" {
			if mends > 0 {
				g.options.Logger.Info("the log is whole again, and nothing is lost")
			}
			g.noteWhole(log, layout, r)
			return layout, nil
		}
		if !r.isMendable || mends == maxMends {
			g.condemn(log, r.flaw)
			return layout, fmt.Errorf("the log is lost: %s", r.flaw)
		}
		if err := g.mend(ctx, log, r); err != nil {
			return layout, err
		}
	}
}

// judge returns a reading whose flaw, if it has one, is proven. A compaction during a read can remove a
// record for one beyond the reader's head, so the proof is two flawed reads with no compaction among them.
func (g *Guard) judge(ctx context.Context, log string) (layout admin.Layout, r reading, err error) {
	const maxReads = 6
	layout, err = g.options.Broker.LogLayout(ctx)
	flawed := 0
	for reads := 0; err == nil; reads++ {
		s := g.options.Status()
		if s.Role != status.Leader || s.Log.ID != log {
			return layout, r, errDeposed
		}
		if reads == maxReads {
			return layout, r, errors.New("the broker keeps compacting the log while it is read")
		}
		r, err = g.read(ctx, layout, s.Log)
		if err != nil {
			break
		}
		if r.flaw == "" {
			return layout, r, nil
		}
		before := layout
		layout, err = g.options.Broker.LogLayout(ctx)
		if err != nil || layout.Compacted != before.Compacted {
			flawed = 0
		} else {
			flawed++
		}
		if flawed == 2 {
			return layout, r, nil
		}
	}
	return layout, r, fmt.Errorf("cannot check the log: %w", err)
}

func (g *Guard) noteWhole(log string, layout admin.Layout, r reading) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.checked = shapeOf(log, layout)
	g.counted = r.count
	g.rawSince = r.rawSince
	g.layout = &layout
	g.metrics.checked.SetToCurrentTime()
}
