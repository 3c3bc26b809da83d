package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/controls"
	"geosync/internal/status"
	"geosync/internal/wait"
	"geosync/synchronizer/breakglass"
)

const (
	switchTimeout = 30 * time.Second
	pollInterval  = 100 * time.Millisecond
)

// setSwitch changes a switch through one sidecar, and has the others obey it at once.
func setSwitch(r remote, change controls.SwitchRequest) (breakglass.State, error) {
	up, err := r.Sidecars(r.cmd.Context(), r.cluster)
	if err != nil {
		return breakglass.State{}, err
	}
	switches, err := api.Call(r.cmd.Context(), r.Client, up[0].API, controls.SwitchRoute, change)
	for _, other := range up[1:] {
		// One that misses this reads the switch within a second.
		_, _ = api.Call(r.cmd.Context(), r.Client, other.API, controls.SwitchRoute, controls.SwitchRequest{})
	}
	return switches, err
}

// awaitLeader waits until the cluster has a leader whose status passes a test.
func awaitLeader(r remote, ok func(status.Sidecar) bool) error {
	ctx, cancel := context.WithTimeout(r.cmd.Context(), min(r.Timeout, switchTimeout))
	defer cancel()
	last := errors.New("no answer in time")
	passed := wait.For(ctx, pollInterval, func() bool {
		leader, err := r.Leader(ctx, r.cluster)
		if err != nil && ctx.Err() == nil {
			last = err
		}
		return err == nil && ok(*leader.Status)
	})
	if passed {
		return nil
	}
	return last
}

func isReady(s status.Sidecar) bool { return s.Ready }

func newBypassCommand(g *globals) *cobra.Command {
	var c consent
	on := &cobra.Command{
		Use:   "on --cluster C",
		Short: "Let writes go straight to the store",
		Long: `Let the brokers' writes go straight to the store, for when the log is down.

Nothing replicates to the cluster or from it meanwhile, and such a write is only
as safe as the store. Each is journaled, and logged after "bypass off".
The sidecar warns of each.`,
		Example: "  geosync bypass on --cluster east",
		Args:    noArguments,
		RunE: g.withRemote(switchTimeout, func(r remote, _ []string) error {
			plan := fmt.Sprintf("Writes on %s will skip its log, and nothing will replicate to it or from it.\n", r.cluster.Name)
			change := controls.SwitchRequest{}
			text := ""
			if proceed, err := c.ask(r, plan, "Bypass the log?"); err != nil {
				return err
			} else if proceed {
				change.Bypass = new(true)
				text = fmt.Sprintf("The bypass is on. End it with: geosync bypass off --cluster %s\n", r.cluster.Name)
			}
			switches, err := setSwitch(r, change)
			if err != nil {
				return err
			}
			return r.print(switches, text)
		}),
	}
	off := &cobra.Command{
		Use:     "off --cluster C",
		Short:   "Log writes again, and those that were bypassed",
		Long:    "End the bypass, and wait until a leader has logged the bypassed writes, deletes included.",
		Example: "  geosync bypass off --cluster east",
		Args:    noArguments,
		RunE: g.withRemote(switchTimeout, func(r remote, _ []string) error {
			switches, err := setSwitch(r, controls.SwitchRequest{Bypass: new(false)})
			if err != nil {
				return err
			}
			if err := awaitLeader(r, isReady); err != nil {
				return fmt.Errorf("the bypass is off and its journal is kept, but writes are refused: %w", err)
			}
			return r.print(switches, "The bypass is off, and every bypassed write is in the log.\n")
		}),
	}
	return newParentCommand("bypass", "Let writes past a log that is down", on.Example+"\n"+off.Example, addCluster(c.addTo(on)), addCluster(off))
}

func newPauseCommand(g *globals) *cobra.Command {
	return newLinkSwitch(g, "pause", "Stop a link until it is resumed", true)
}

func newResumeCommand(g *globals) *cobra.Command {
	return newLinkSwitch(g, "resume", "Let a paused link go on from where it stopped", false)
}

func newLinkSwitch(g *globals, verb, short string, pause bool) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " FROM:TO",
		Short: short,
		Long: short + `.

The switch is kept in the store of TO, so it outlasts restarts. It covers one
direction of one link: changes still arrive by any other route.
"pause" returns once the link has stopped.`,
		Example: "  geosync " + verb + " east:west",
		Args:    oneArgument("LINK, as FROM:TO"),
		RunE: g.withRemote(switchTimeout, func(r remote, args []string) error {
			link, err := findLink(r.cfg, args[0])
			if err != nil {
				return err
			}
			r.cluster, _ = r.cfg.Cluster(link.To)
			change := controls.SwitchRequest{Resume: link.From}
			state := "resumed"
			if pause {
				change = controls.SwitchRequest{Pause: link.From}
				state = "paused"
			}
			switches, err := setSwitch(r, change)
			if err != nil {
				return err
			}
			// A delivery in hand is finished first. With no leader, nothing is read anyway.
			if _, leaderless := r.Leader(r.cmd.Context(), r.cluster); pause && leaderless == nil {
				err = awaitLeader(r, func(s status.Sidecar) bool {
					return slices.ContainsFunc(s.Links, func(l status.Link) bool { return l.From == link.From && l.State == status.Paused })
				})
			}
			if err != nil {
				return fmt.Errorf("the switch is set, but the link has not stopped yet: %w", err)
			}
			return r.print(switches, fmt.Sprintf("Link %s is %s.\n", link, state))
		}),
	}
}

func findLink(cfg *configs.Config, name string) (cluster.Link, error) {
	var names []string
	for _, link := range cfg.Links {
		if link.String() == strings.TrimSpace(name) {
			return link, nil
		}
		names = append(names, link.String())
	}
	if len(names) == 0 {
		return cluster.Link{}, usageErrorf("unknown link %q; the file has no links", name)
	}
	return cluster.Link{}, usageErrorf("unknown link %q; %s", name, display.Suggest(name, names))
}
