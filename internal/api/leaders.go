package api

import (
	"context"
	"sync"

	"geosync/configs"
)

// Leaders spares a long command from asking for a cluster's leader before each call.
type Leaders struct{ apis sync.Map }

// NoLeaderError says that a call was not sent. Its text names the cluster.
type NoLeaderError struct{ error }

// CallLeader uses a route of the leader that it found last. After an error it looks for the leader anew.
func CallLeader[In, Out any](ctx context.Context, c *Client, l *Leaders, cluster configs.Cluster, route Route[In, Out], in In) (Out, error) {
	api, known := l.apis.Load(cluster.Name)
	if !known {
		leader, err := c.Leader(ctx, cluster)
		if err != nil {
			return *new(Out), NoLeaderError{err}
		}
		api = leader.API
		l.apis.Store(cluster.Name, api)
	}
	out, err := Call(ctx, c, api.(string), route, in)
	if err != nil {
		l.apis.Delete(cluster.Name)
	}
	return out, err
}
