package sidecar

import (
	"context"
	"strings"

	"geosync/internal/api"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/page"
	"geosync/internal/status"
)

// wirePage has the page read this sidecar directly, since that may be unable to reach its own URL.
func (s *sidecar) wirePage() {
	own, client := s.Cluster.APIs[s.Replica], api.NewClient(s.config)
	if tls := s.Cluster.Security.API; tls != nil {
		client.CertFile, client.KeyFile = tls.CertFile, tls.KeyFile
	}
	bearing := func(url, token string) *api.Client {
		viewer := *client
		if !weakens(own, url) {
			viewer.Token = token
		}
		return &viewer
	}
	p := page.New(page.Options{
		Cluster: s.Cluster.Name, API: own, Version: s.Version, Config: s.config,
		Status: func(ctx context.Context, url string) (status.Sidecar, error) {
			if url == own {
				return s.describe().Served(), nil
			}
			return client.Status(ctx, url)
		},
		Holds: func(ctx context.Context, url, token string) ([]holds.Hold, error) {
			if url == own {
				return s.holdsService().List(ctx, holds.Query{})
			}
			return api.Call(ctx, bearing(url, token), url, holds.ListRoute, holds.Query{})
		},
		Conflicts: func(ctx context.Context, url, token string) ([]holds.Conflict, error) {
			if url == own {
				return holds.Conflicts(s.syncer.Snapshot(), ""), nil
			}
			return api.Call(ctx, bearing(url, token), url, holds.ConflictsRoute, holds.Query{})
		},
	})
	s.routes.HandlePage("GET /{$}", p.Serve)
	s.workers = append(s.workers, func(ctx context.Context) { <-ctx.Done(); client.Close() })
}

// weakens says that a token which came over TLS would go on in the clear.
func weakens(own, peer string) bool {
	return strings.HasPrefix(own, "https://") && !strings.HasPrefix(peer, "https://")
}
