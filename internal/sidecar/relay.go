package sidecar

import (
	"context"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
)

// wireRelay lets callers do with one address, and with no file.
func (s *sidecar) wireRelay() {
	client := api.NewClient(s.config)
	s.routes.RelayWith(api.Relay{Cluster: s.Cluster.Name, Replica: s.Replica, Client: client, Leader: func() string {
		if own := s.syncer.Status(); own.Role == status.Standby && own.Ready {
			return own.Leader
		}
		return ""
	}})
	api.Handle(s.routes, api.FileRoute, func(context.Context, struct{}) (api.File, error) {
		text, err := configs.Bare(s.loaded.Load().source)
		return api.File{Cluster: s.Cluster.Name, Text: text}, err
	})
	s.closeAtEnd(client)
}
