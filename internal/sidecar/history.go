package sidecar

import (
	"context"
	"errors"
	"time"

	"geosync/internal/api"
	"geosync/internal/ops/history"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/wal/topic"
)

func (s *sidecar) wireHistory() {
	reader := s.historyReader()
	api.Handle(s.routes, history.Route, reader.History)
	api.Handle(s.routes, history.DumpRoute, reader.Dump)
	api.Handle(s.routes, history.ChangesRoute, reader.Changes)
	api.Handle(s.routes, history.RevertRoute, func(ctx context.Context, request history.Revert) (history.Reverted, error) {
		if err := s.mustLead(); err != nil {
			return history.Reverted{}, err
		}
		return reader.Revert(ctx, s.maker(), request)
	})
}

// mustLead is for those that need the whole log, since only a leader is known to have read it to the end.
func (s *sidecar) mustLead() error {
	if s.syncer.Status().Role != status.Leader {
		return errors.New("this sidecar does not lead")
	}
	return nil
}

func (s *sidecar) historyReader() history.Reader {
	return history.Reader{
		Cluster: s.Cluster.Name, Log: s.log, Retained: topic.Retained{Log: s.log}, Broker: s.broker, Scope: s.Cluster.Scope,
		Kept: func() time.Duration { return s.config().History },
		Holds: func() policy.Holds {
			own, _ := s.config().Cluster(s.Cluster.Name)
			return own.Holds
		},
		Length: func() uint64 { return s.syncer.Status().Log.Sequence },
	}
}
