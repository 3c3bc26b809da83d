package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/syncs"
	"geosync/internal/ops/verify"
)

const longestSync = time.Minute

// side is a site, with what its sidecars offer to all commands.
type side interface {
	Site
	holds(context.Context) ([]holds.Hold, error)
	// sync returns once the cluster has all that its sources had.
	sync(context.Context) error
}

// New returns a migration that works through the sidecars.
func New(client *api.Client, cfg *configs.Config, o Options) *Migration {
	verifier := verify.Verifier{Graph: cfg.Links, Open: func(ctx context.Context, name string) (verify.Site, error) {
		member, _ := cfg.Cluster(name)
		return verify.Dial(ctx, client, member)
	}}
	return &Migration{
		Options: o, cfg: cfg, pause: pollPause,
		blue: &remote{client: client, member: o.Blue}, green: &remote{client: client, member: o.Green},
		verify: func(ctx context.Context, links []cluster.Link) []verify.LinkResult {
			return verifier.Verify(ctx, links).Links
		},
	}
}

// remote is a cluster's leader. It looks for the leader again after a failure.
type remote struct {
	client  *api.Client
	member  configs.Cluster
	leaders api.Leaders
}

func call[In, Out any](ctx context.Context, r *remote, route api.Route[In, Out], in In) (out Out, err error) {
	out, err = api.CallLeader(ctx, r.client, &r.leaders, r.member, route, in)
	if err != nil && !errors.As(err, new(api.NoLeaderError)) {
		err = fmt.Errorf("cluster %s: %w", r.member.Name, err)
	}
	return out, err
}

func (r *remote) cluster(ctx context.Context, in none) (Cluster, error) {
	return call(ctx, r, clusterRoute, in)
}

func (r *remote) namespace(ctx context.Context, in Query) (Namespace, error) {
	return call(ctx, r, namespaceRoute, in)
}

func (r *remote) admit(ctx context.Context, in Admission) (none, error) {
	return call(ctx, r, admitRoute, in)
}

func (r *remote) create(ctx context.Context, in Contents) (none, error) {
	return call(ctx, r, createRoute, in)
}

func (r *remote) note(ctx context.Context, in Note) (none, error) {
	return call(ctx, r, noteRoute, in)
}

func (r *remote) rewind(ctx context.Context, in Rewinding) (Rewound, error) {
	return call(ctx, r, rewindRoute, in)
}

func (r *remote) mark(ctx context.Context, in Switch) (Switched, error) {
	return call(ctx, r, switchRoute, in)
}

func (r *remote) reopen(ctx context.Context, in Reopening) (Reopened, error) {
	return call(ctx, r, reopenRoute, in)
}

func (r *remote) holds(ctx context.Context) ([]holds.Hold, error) {
	return call(ctx, r, holds.ListRoute, holds.Query{Separated: true})
}

// sync gives up by itself, and so names the link, before the call's time is up.
func (r *remote) sync(ctx context.Context) error {
	_, err := call(ctx, r, syncs.SyncRoute, syncs.Sync{StoreOnly: true, TimeoutSeconds: min(r.client.Timeout/2, longestSync).Seconds()})
	return err
}
