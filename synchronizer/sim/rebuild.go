package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/compaction/backup"
	"geosync/internal/ops/recovery"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

// loseLog deletes the topic, and perhaps ends every sidecar that remembers it.
func (s *site) loseLog() {
	s.log.Delete()
	s.isLogLost = true
	s.wakeReaders()
	if s.chance(40) {
		for _, p := range s.sidecars {
			if !p.ended {
				p.crash()
			}
		}
	}
	s.after(s.upTo(2*time.Second), s.rebuild)
}

// rebuild does as `geosync log rebuild` does, in no time.
func (s *site) rebuild() {
	s.stir(0)
	s.deposeAll()
	var request backup.Bundle[recovery.RebuildOptions]
	for _, name := range append(s.graph.Linked(s.name), s.name) {
		request.Backups = append(request.Backups, s.named(name).memories()...)
	}
	log := &newLog{site: s}
	lease := s.data.lease(fmt.Sprint("rebuild", s.newID()))
	rebuilder := recovery.Rebuilder{
		Cluster: s.name, Scope: s.config.Scope, Graph: s.graph, Log: log, Journal: s.switches().Journal,
		DeleteLog: func(context.Context) error { return nil },
		NewID:     func() string { return fmt.Sprint("log", s.newID()) },
		Now:       func() time.Time { return epoch.Add(s.now) },
	}
	rebuilt, err := rebuilder.Rebuild(context.Background(), lease, request)
	lease.Resign()
	if err != nil {
		s.tracef(s.name, "its rebuild fails: %v", err)
		s.after(time.Second, s.rebuild)
		return
	}
	s.isLogLost = false
	s.tracef(s.name, "its log is rebuilt, complete: %t", rebuilt.Complete)
	s.traceRecords(s.name, log.messages)
	checkpoint, _ := core.DecodeCheckpoint(s.data.Checkpoint())
	s.monitor.Rebuilt(log.messages, checkpoint.Applied, rebuilt.Complete)
	if !rebuilt.Complete {
		s.losses++
	}
}

// memories returns what the sidecars that run have read.
func (s *site) memories() (backups []backup.Backup) {
	for _, p := range s.sidecars {
		if p.ended {
			continue
		}
		for _, fold := range p.core.Folds() {
			backups = append(backups, backup.New(s.name, fold, epoch.Add(s.now)))
		}
	}
	return backups
}

// newLog is the wal.Log and the wal.Writer of a rebuild.
type newLog struct {
	wal.Source
	site     *site
	writer   *memory.Writer
	messages []wal.Message
}

func (l *newLog) Acquire(_ context.Context, create bool) (_ wal.Writer, err error) {
	l.writer, err = l.site.log.Acquire(create)
	return l, err
}

func (l *newLog) Append(_ context.Context, messages []wal.Message) error {
	l.messages = slices.Concat(l.messages, messages)
	return l.writer.Append(messages)
}

func (l *newLog) Close() { l.writer.Close() }
