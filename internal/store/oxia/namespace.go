package oxia

import (
	"context"
	"errors"
	"path"
	"slices"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

var (
	errSilent  = errors.New("the namespace sends no notifications, so no change would be seen; give it notificationsEnabled")
	errNatural = errors.New("the namespace sorts its keys naturally, so they cannot be listed; use one with keySorting: hierarchical")
)

// checkNamespace refuses one that was made with the wrong settings. The cluster's home must exist.
func (s *Store) checkNamespace(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	layout, err := s.Layout(ctx)
	if err != nil {
		return err
	}
	stream, err := s.client.Open(ctx, wire.Notify, &wire.ChangesRequest{Shard: layout[0].Id})
	if err == nil {
		_, err = stream.Next()
	}
	if wire.IsSilent(err) {
		return errSilent
	}
	if err != nil {
		return err
	}
	homes, err := store.List(ctx, s, path.Dir(store.Home(s.Cluster)), 1)
	if err == nil && !slices.Contains(homes, store.Home(s.Cluster)) {
		return errNatural
	}
	return err
}
