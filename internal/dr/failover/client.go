package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/status"
)

// spreadTimeout is how long To waits for a sidecar to give the new answer.
const spreadTimeout = 5 * time.Second

// Move is one failover.
type Move struct {
	// Group is one of the file's, or a drill's: that has canary.Prefix, is in no
	// file, and exists from its first move until Forget.
	Group configs.Group
	To    string
	// Dead names clusters that are not to be contacted.
	Dead   []string
	Reason string
	DryRun bool
	// CountBacklogs loads the group's topics on the cluster that the clients leave.
	CountBacklogs bool
}

func member(cfg *configs.Config, g configs.Group, name string) (configs.Cluster, error) {
	cluster, ok := cfg.Cluster(name)
	if !ok || !slices.Contains(g.Clusters, name) {
		return cluster, fmt.Errorf("%q is not a cluster of group %s; %s", name, g.Name, display.Suggest(name, g.Clusters))
	}
	return cluster, nil
}

// To moves a group's clients, and needs only the target for it. It then waits
// briefly for the other sidecars to give the new answer, and for any count of backlogs.
func To(ctx context.Context, client *api.Client, cfg *configs.Config, m Move) (Moved, error) {
	target, err := member(cfg, m.Group, m.To)
	if err != nil {
		return Moved{}, err
	}
	if slices.Contains(m.Dead, m.To) {
		return Moved{}, fmt.Errorf("%s cannot be both the target and dead", m.To)
	}
	up, err := client.Sidecars(ctx, target)
	if err != nil {
		return Moved{}, fmt.Errorf("nobody was moved: %w", err)
	}
	moved, err := api.Call(ctx, client, up[0].API, moveRoute, order{Group: m.Group, Reason: m.Reason, DryRun: m.DryRun})
	if err != nil || m.DryRun {
		return moved, err
	}
	peers := sidecars(cfg, m.Dead)
	reasons := make([]string, len(peers))
	var calls sync.WaitGroup
	decided := moved
	for i, p := range peers {
		calls.Go(func() { reasons[i] = confirm(ctx, client, p, decided) })
	}
	if m.CountBacklogs {
		moved.noteBacklogs(ctx, client, cfg, m)
	}
	calls.Wait()
	for i, p := range peers {
		if reasons[i] != "" {
			moved.Unconfirmed = append(moved.Unconfirmed, Unconfirmed{p.cluster, p.api, reasons[i]})
		}
	}
	return moved, nil
}

// confirm returns why a sidecar was not seen to have the decision, or "".
func confirm(ctx context.Context, client *api.Client, p peer, moved Moved) (reason string) {
	until(ctx, spreadTimeout, func(ctx context.Context) bool {
		state, err := api.Call(ctx, client, p.api, StateRoute, Named{moved.Group})
		switch {
		case err != nil && (reason == "" || ctx.Err() == nil):
			reason = err.Error()
		case err != nil:
		case state.Cluster == moved.To && state.Decision != nil && !state.Decision.Time.Before(moved.Decision.Time):
			reason = ""
		default:
			reason = cmp.Or(state.Error, "it has not heard of the decision, and sends clients to "+state.Cluster)
			return false
		}
		return true
	})
	return reason
}

// Forget deletes a drill's group on a cluster, from which the delete spreads. Repeating it is safe.
func Forget(ctx context.Context, client *api.Client, on configs.Cluster, group string) error {
	leader, err := client.Leader(ctx, on)
	if err == nil {
		_, err = api.Call(ctx, client, leader.API, forgetRoute, forgetting{Group: group})
	}
	return err
}

// Check finds out whether a cluster can serve a group. It fails only for a
// cluster that is not in the group; all else is a blocker.
func Check(ctx context.Context, client *api.Client, cfg *configs.Config, g configs.Group, cluster string) (Readiness, error) {
	if _, err := member(cfg, g, cluster); err != nil {
		return Readiness{}, err
	}
	type visit struct {
		sidecar status.Sidecar
		stock   inventory
		err     error
	}
	visits := make([]visit, len(g.Clusters))
	peers := sidecars(cfg, nil)
	states := make([]status.Failover, len(peers))
	var calls sync.WaitGroup
	for i, name := range g.Clusters {
		calls.Go(func() {
			c, _ := cfg.Cluster(name)
			up, err := client.Sidecars(ctx, c)
			visits[i].err = err
			if err == nil {
				visits[i].sidecar = *up[0].Status
				visits[i].stock, visits[i].err = api.Call(ctx, client, up[0].API, inspectRoute, inspection{g, name == cluster})
			}
		})
	}
	for i, p := range peers {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, spreadTimeout)
			defer cancel()
			states[i], _ = api.Call(ctx, client, p.api, StateRoute, Named{g.Name}) // one that is silent misleads no client
		})
	}
	calls.Wait()
	r := Readiness{
		Group: g.Name, Cluster: cluster, Namespaces: []string{}, Behind: []Behind{},
		Blockers: []status.Finding{}, Notes: []string{}, NotCovered: notCovered(),
	}
	var sources []inventory
	for i, v := range visits {
		if name := g.Clusters[i]; name != cluster && v.err != nil {
			r.note("topics and subscriptions were not compared with those on %s: %v", name, v.err)
		} else if name != cluster {
			sources = append(sources, v.stock)
		}
	}
	if target := visits[slices.Index(g.Clusters, cluster)]; target.err != nil {
		r.block("sidecar", "run `geosync doctor`", "%s cannot be inspected: %v", cluster, target.err)
	} else {
		r.judge(cfg, g, target.sidecar, target.stock, sources)
	}
	for _, relay := range relays(cfg, g, cluster) {
		c, _ := cfg.Cluster(relay.To)
		leader, err := client.Leader(ctx, c)
		if err != nil {
			r.block("lag", "run `geosync status` for the cause", "%s relays the changes of %s, and has no leader: %v", relay.To, relay.From, err)
		} else {
			r.judgeRelay(cfg, relay.From, *leader.Status)
		}
	}
	r.judgeAnswers(states)
	r.Ready = len(r.Blockers) == 0
	if ctx.Err() != nil {
		return r, errors.New("interrupted")
	}
	return r, nil
}
