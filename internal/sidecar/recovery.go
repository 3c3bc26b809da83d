package sidecar

import (
	"context"
	"time"

	"geosync/compaction/backup"
	"geosync/internal/api"
	"geosync/internal/ops/change"
	"geosync/internal/ops/recovery"
	"geosync/internal/store"
	"geosync/synchronizer"
)

// electionPatience is how long a rebuild waits for this sidecar's turn.
const electionPatience = time.Minute

func (s *sidecar) wireRecovery() {
	api.Handle(s.routes, recovery.BackupRoute, func(context.Context, struct{}) (backup.Backup, error) {
		if err := s.mustLead(); err != nil {
			return backup.Backup{}, err
		}
		return backup.New(s.Cluster.Name, s.syncer.Snapshot(), time.Now()), nil
	})
	api.Handle(s.routes, recovery.MemoryRoute, func(context.Context, struct{}) (backup.Bundle[struct{}], error) {
		return backup.Bundle[struct{}]{Backups: s.foldsAsBackups()}, nil
	})
	api.Handle(s.routes, recovery.RebuildRoute, s.rebuild)
	api.Handle(s.routes, recovery.RestoreRoute, func(ctx context.Context, request backup.Bundle[recovery.RestoreOptions]) (recovery.Restored, error) {
		return recovery.Restore(ctx, s.maker(), s.Cluster.Scope.OptIn, request)
	})
}

func (s *sidecar) maker() change.Maker {
	return change.Maker{
		Cluster: s.Cluster.Name, Store: s.store, Writer: s.writer,
		AtStake: s.broker.AtStake, HasPlainTopic: s.broker.HasPlainTopic, CopyInUse: s.broker.CopyInUse, Wrote: s.reconciler.Adopt,
		Fold: s.syncer.Snapshot, Order: s.syncer.Order, Look: s.reconciler.Look,
	}
}

func (s *sidecar) foldsAsBackups() (backups []backup.Backup) {
	for _, fold := range s.syncer.Folds() {
		backups = append(backups, backup.New(s.Cluster.Name, fold, time.Now()))
	}
	return backups
}

func (s *sidecar) rebuild(ctx context.Context, request backup.Bundle[recovery.RebuildOptions]) (result recovery.Rebuilt, err error) {
	r := recovery.Rebuilder{
		Cluster: s.Cluster.Name, Scope: s.Cluster.Scope, Graph: s.config().Links,
		Log: s.log, DeleteLog: s.broker.DeleteLog, Journal: s.switches.Journal,
		NewID: synchronizer.RandomID, Now: time.Now,
	}
	if request.Options.DryRun {
		request.Backups = append(s.foldsAsBackups(), request.Backups...)
		return r.Plan(ctx, s.store, request)
	}
	waiting, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	err = s.syncer.Exclusively(waiting, func(lease store.Lease) (err error) {
		request.Backups = append(s.foldsAsBackups(), request.Backups...) // now that no term adds to them
		result, err = r.Rebuild(ctx, lease, request)
		return err
	})
	return result, err
}
