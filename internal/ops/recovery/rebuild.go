package recovery

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/compaction/backup"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	appendBatch = 500
	// stepDeadline bounds each step, since the lease is held all the while.
	stepDeadline = time.Minute
)

// Rebuilder starts a cluster's log anew.
type Rebuilder struct {
	Cluster string
	Scope   policy.Scope
	Graph   cluster.Graph
	Log     wal.Log
	// DeleteLog removes the topic, whatever state it is in.
	DeleteLog func(context.Context) error
	Journal   func(context.Context, store.Reader) ([]core.Bypassed, error)
	// NewID names the new log.
	NewID func() string
	Now   func() time.Time
}

// Plan says what Rebuild would do.
func (r Rebuilder) Plan(ctx context.Context, access store.Reader, request backup.Bundle[RebuildOptions]) (Rebuilt, error) {
	s, err := r.observe(ctx, access, request)
	if err != nil {
		return Rebuilt{}, err
	}
	return s.plan().Rebuilt, nil
}

func (r Rebuilder) observe(ctx context.Context, access store.Reader, request backup.Bundle[RebuildOptions]) (s situation, err error) {
	s = situation{
		cluster: r.Cluster, scope: r.Scope, graph: r.Graph, sources: request.Backups,
		without: request.Options.Without, znodes: map[string][]byte{},
	}
	for _, source := range s.sources {
		if unknown := source.Unknown(); len(unknown) > 0 && source.Cluster == r.Cluster { // a peer's are read again
			return s, fmt.Errorf("the log has keys of a kind that this geosync does not know, such as %q: upgrade it", unknown[0])
		}
	}
	data, err := access.Checkpoint(ctx)
	if err != nil {
		return s, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	s.checkpoint, err = core.DecodeCheckpoint(data)
	if err != nil {
		if s.checkpoint.IsNewer() {
			return s, err
		}
		s.checkpoint = core.Checkpoint{Log: "damaged"} // no source is complete for it
	}
	if err := store.Documents(ctx, access, r.Scope.OptIn, func(key policy.Key, data []byte) { s.znodes[key.Path] = data }); err != nil {
		return s, fmt.Errorf("cannot read the store: %w", err)
	}
	// The first term adopts bypassed writes over their bases. The journal is read
	// last, so that it covers every one that the znodes show.
	s.journal, err = r.Journal(ctx, access)
	return s, err
}

// Rebuild replaces the topic, under a lease that no term is using. The checkpoint
// comes last: until then it fits no log, so no term serves from a part of one.
func (r Rebuilder) Rebuild(ctx context.Context, lease store.Lease, request backup.Bundle[RebuildOptions]) (Rebuilt, error) {
	s, err := r.observe(ctx, lease, request)
	if err != nil {
		return Rebuilt{}, err
	}
	seed := s.plan()
	if len(seed.Needs) > 0 {
		return Rebuilt{}, fmt.Errorf("nothing was changed, since the rebuild needs the records of %s; run it again",
			strings.Join(seed.Needs, ", "))
	}
	seed.Log = r.NewID()
	messages, err := seed.encode(core.RebuildTerm(r.Cluster, seed.Log), r.Now())
	if err != nil {
		return Rebuilt{}, err
	}
	before := s.checkpoint
	after := core.Checkpoint{Log: seed.Log, Applied: uint64(len(seed.applied))}
	before.Lost = "a rebuild of it was cut short"
	if before.Log == "" {
		before.Log = unfinished
	}
	if seed.Complete {
		after.Scope = before.Scope
	}
	var writer wal.Writer
	steps := []func(context.Context) error{
		func(ctx context.Context) error { _, err := lease.Apply(ctx, nil, before.Encode()); return err },
		r.DeleteLog,
		func(ctx context.Context) (err error) { writer, err = r.Log.Acquire(ctx, true); return err },
	}
	for batch := range slices.Chunk(messages, appendBatch) {
		steps = append(steps, func(ctx context.Context) error { return writer.Append(ctx, batch) })
	}
	steps = append(steps, func(ctx context.Context) error { _, err := lease.Apply(ctx, nil, after.Encode()); return err })
	defer func() {
		if writer != nil {
			writer.Close()
		}
	}()
	for _, step := range steps {
		// Once it has begun, a caller that leaves does not cut it short.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepDeadline)
		err := step(ctx)
		cancel()
		if err != nil {
			return Rebuilt{}, fmt.Errorf("the rebuild was cut short, and can be run again: %w", err)
		}
	}
	return seed.Rebuilt, nil
}

func (s seed) encode(term string, now time.Time) ([]wal.Message, error) {
	var messages []wal.Message
	head := wal.Header{Log: s.Log, Term: term, Time: now.UnixMilli()}
	empty := compaction.NewSnapshot()
	for _, record := range slices.Concat(s.applied, s.unapplied) {
		head.Seq++
		head.Checksum = empty.Checksum(head.Checksum, record.Path, head.Seq)
		record.Header = head
		record.Basis = nil // it names a checkpoint of the old log
		record.Change = nil
		message := record.Encode()
		if len(message.Payload) > wal.MaxRecordBytes {
			return nil, fmt.Errorf("nothing was changed, since the record of %q would be over the limit of %d bytes",
				record.Path, wal.MaxRecordBytes)
		}
		messages = append(messages, record.Messages(message)...)
	}
	return messages, nil
}
