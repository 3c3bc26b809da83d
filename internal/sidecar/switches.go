package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"geosync/cluster"
	"geosync/internal/api"
	"geosync/internal/ops/controls"
	"geosync/synchronizer/breakglass"
)

func (s *sidecar) wireSwitches() {
	api.Handle(s.routes, controls.SwitchRoute, func(ctx context.Context, throw controls.SwitchRequest) (breakglass.Switches, error) {
		if err := s.checkThrow(throw); err != nil {
			return breakglass.Switches{}, err
		}
		if throw.DryRun {
			now, err := s.board.Read(ctx)
			return throw.On(now), err
		}
		if err := s.throw(ctx, throw); err != nil {
			return breakglass.Switches{}, err
		}
		if err := s.syncer.ReadSwitches(ctx); err != nil {
			return breakglass.Switches{}, err
		}
		return s.board.Read(ctx)
	})
}

func (s *sidecar) checkThrow(throw controls.SwitchRequest) error {
	if err := throw.Check(); err != nil {
		return err
	}
	source := cmp.Or(throw.Pause, throw.Resume)
	linked := slices.ContainsFunc(s.config().Links.Into(s.Cluster.Name), func(link cluster.Link) bool { return link.From == source })
	switch {
	case throw.Bypass != nil && *throw.Bypass && s.front == nil:
		return fmt.Errorf("cluster %s has no gateway, so its writes already go straight to the store", s.Cluster.Name)
	case source != "" && !linked:
		return fmt.Errorf("this sidecar's configuration has no link from %q to %s", source, s.Cluster.Name)
	default:
		return nil
	}
}

func (s *sidecar) throw(ctx context.Context, throw controls.SwitchRequest) error {
	switch {
	case throw.Bypass != nil:
		return s.board.SetBypass(ctx, *throw.Bypass)
	case throw.Pause != "":
		return s.board.SetPaused(ctx, throw.Pause, true)
	case throw.Resume != "":
		return s.board.SetPaused(ctx, throw.Resume, false)
	default:
		return nil
	}
}
