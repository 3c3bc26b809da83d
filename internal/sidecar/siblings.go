package sidecar

import (
	"context"
	"slices"
	"time"

	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const siblingPoll = time.Second

// allowBatches waits until each sidecar of the cluster has said that it knows
// batches. One that does not would, as leader, take a log with them for truncated.
func (s *sidecar) allowBatches(ctx context.Context) {
	client := api.NewClient(s.config)
	defer client.Close()
	for replica, url := range s.Cluster.APIs {
		for replica != s.Replica {
			other, err := wait.Within(ctx, siblingPoll, func(ctx context.Context) (status.Sidecar, error) { return client.Status(ctx, url) })
			if err == nil && slices.Contains(other.Knows, status.KnowsBatches) {
				break
			}
			if !wait.Sleep(ctx, siblingPoll) {
				return
			}
		}
	}
	s.log.AllowBatches()
}
