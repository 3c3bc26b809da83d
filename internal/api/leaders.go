package api

import (
	"context"
	"sync"

	"geosync/configs"
)

// Leaders spares a long command from asking for a cluster's leader before each call.
type Leaders struct{ apis sync.Map }

// Find returns the API of the leader that it found last, or else looks for one.
func (l *Leaders) Find(ctx context.Context, c *Client, cluster configs.Cluster) (string, error) {
	if api, ok := l.apis.Load(cluster.Name); ok {
		return api.(string), nil
	}
	leader, err := c.Leader(ctx, cluster)
	if err == nil {
		l.apis.Store(cluster.Name, leader.API)
	}
	return leader.API, err
}

// Forget is for after a call has failed.
func (l *Leaders) Forget(cluster string) { l.apis.Delete(cluster) }
