package sidecar

import (
	"context"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/history"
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
		Status: func(ctx context.Context, url, token string) (status.Sidecar, error) {
			if url == own {
				return s.describe().Served(), nil
			}
			return bearing(url, token).Status(ctx, url)
		},
		Holds: func(ctx context.Context, url, token string) (list []holds.Hold, err error) {
			if url == own {
				list, err = s.holdsService().List(ctx, holds.Query{})
			} else {
				list, err = api.Call(ctx, bearing(url, token), url, holds.ListRoute, holds.Query{})
			}
			holds.ListRoute.Conceal(&list) // readers and operators share the page
			return list, err
		},
		Conflicts: func(ctx context.Context, url, token string) (list []holds.Conflict, err error) {
			if url == own {
				list = holds.Conflicts(s.syncer.Snapshot(), "")
			} else {
				list, err = api.Call(ctx, bearing(url, token), url, holds.ConflictsRoute, holds.Query{})
			}
			holds.ConflictsRoute.Conceal(&list)
			return list, err
		},
		Changes: func() []history.Change {
			changes := s.historyReader().Latest(s.syncer.LatestChanges())
			history.Conceal(changes)
			return changes
		},
	})
	s.routes.HandlePage("GET /{$}", p.Serve)
	s.closeAtEnd(client)
}

// weakens says that a token which came over TLS would go on in the clear.
func weakens(own, peer string) bool {
	return configs.HasTLS(own) && !configs.HasTLS(peer)
}
