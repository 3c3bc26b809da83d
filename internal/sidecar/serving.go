package sidecar

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/internal/wait"
)

const (
	servingPoll     = 500 * time.Millisecond
	servingDeadline = 2 * time.Second
)

var (
	errStarting    = errors.New("it is starting")
	errHandingOver = errors.New("it is handing over")
)

// serving says whether a rolling restart may go on past this sidecar. Once it may, no outage
// changes that: brokers need the gateway while the log is down, and clients the API while all else is.
type serving struct{ hindrance atomic.Pointer[error] }

func (v *serving) err() error {
	if hindrance := v.hindrance.Load(); hindrance != nil {
		return *hindrance
	}
	return errStarting
}

func (s *sidecar) watchStart(ctx context.Context) {
	client := api.NewSiblingClient(s.Cluster.Security.API)
	defer client.Close()
	var start startUp
	wait.For(ctx, servingPoll, func() bool {
		ctx, cancel := context.WithTimeout(ctx, servingDeadline)
		defer cancel()
		err := s.store.Ping(ctx)
		if err == nil {
			err = start.judge(s.describe(), report.Elect(client.Statuses(ctx, s.Cluster)[0]))
		}
		s.serving.hindrance.Store(&err)
		return err == nil
	})
}

// startUp is the wait of a new sidecar until it is no worse off than its leader.
type startUp struct {
	log  string
	goal uint64 // where that log stood when it was first seen
}

func (u *startUp) judge(own status.Sidecar, cluster report.Cluster) error {
	for _, answer := range cluster.Sidecars {
		if strings.Contains(answer.Error, "x509: ") {
			return fmt.Errorf("it cannot verify %s: %s", answer.API, answer.Error)
		}
	}
	leader := cluster.LeaderStatus()
	if leader == nil || !leader.Ready {
		return nil // brokers may need this gateway before there can be a log
	}
	if leader.Log.ID != u.log {
		u.log, u.goal = leader.Log.ID, leader.Log.Sequence
	}
	switch {
	case !own.Ready:
		return fmt.Errorf("its leader takes writes, and it does not: %s", own.Reason)
	case own.Log.Sequence < u.goal:
		return fmt.Errorf("it has read %d of the log's %d records", own.Log.Sequence, u.goal)
	default:
		return nil
	}
}
