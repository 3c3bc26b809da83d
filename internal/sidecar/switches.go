package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/api"
	"geosync/internal/ops/controls"
	"geosync/synchronizer/breakglass"
)

func (s *sidecar) wireSwitches() {
	api.Handle(s.routes, controls.SwitchRoute, func(ctx context.Context, request controls.SwitchRequest) (breakglass.State, error) {
		if err := s.checkSwitch(request); err != nil {
			return breakglass.State{}, err
		}
		if err := s.reachStore(ctx); err != nil {
			return breakglass.State{}, err
		}
		if request.DryRun {
			now, err := s.switches.Read(ctx)
			return request.On(now), err
		}
		if err := s.setSwitch(ctx, request); err != nil {
			return breakglass.State{}, err
		}
		if err := s.syncer.ReadSwitches(ctx); err != nil {
			return breakglass.State{}, err
		}
		return s.switches.Read(ctx)
	})
}

// reachStore fails before the caller gives up, so that it learns the cause.
func (s *sidecar) reachStore(ctx context.Context) error {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.store.Ping(ctx); err != nil {
		return fmt.Errorf("the switches are kept in the store, which does not answer: %w", err)
	}
	return nil
}

func (s *sidecar) checkSwitch(request controls.SwitchRequest) error {
	if err := request.Check(); err != nil {
		return err
	}
	source := cmp.Or(request.Pause, request.Resume)
	linked := slices.ContainsFunc(s.config().Links.Into(s.Cluster.Name), func(link cluster.Link) bool { return link.From == source })
	switch {
	case request.Bypass != nil && *request.Bypass && s.front == nil:
		return fmt.Errorf("cluster %s has no gateway, so its writes already go straight to the store", s.Cluster.Name)
	case source != "" && !linked:
		return fmt.Errorf("this sidecar's configuration has no link from %q to %s", source, s.Cluster.Name)
	default:
		return nil
	}
}

func (s *sidecar) setSwitch(ctx context.Context, request controls.SwitchRequest) error {
	switch {
	case request.Bypass != nil:
		return s.switches.SetBypass(ctx, *request.Bypass)
	case request.Pause != "":
		return s.switches.SetPaused(ctx, request.Pause, true)
	case request.Resume != "":
		return s.switches.SetPaused(ctx, request.Resume, false)
	default:
		return nil
	}
}
