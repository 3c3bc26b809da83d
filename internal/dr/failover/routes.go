package failover

import (
	"context"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/change"
	"geosync/internal/status"
)

// clientPath, with a group's name after it, is what ControlledClusterFailover polls.
const clientPath = "/v1/failover"

// The routes.
var (
	// StateRoute gives where one sidecar sends a group's clients.
	StateRoute = api.Route[Named, status.Failover]{
		Path: "/v1/failover/state", Open: true, Does: "Gives where this sidecar sends a group's clients.",
	}
	gossipRoute = api.Route[struct{}, gossip]{
		Path: "/v1/failover/gossip", Open: true, Does: "Gives the decisions and votes that this sidecar knows, for its peers.",
	}
	inspectRoute = api.Route[inspection, inventory]{
		Path: "/v1/failover/inspect", Leader: true, Reads: true,
		Does: "Gives what this cluster has of a group's namespaces, and can probe a scratch topic.",
	}
	backlogsRoute = api.Route[inspection, []status.Backlog]{
		Path: "/v1/failover/backlogs", Leader: true, Reads: true,
		Does: "Gives the backlogs of a group's subscriptions on this cluster, whose topics it loads.",
	}
	moveRoute = api.Route[order, Moved]{
		Path: "/v1/failover/move", Leader: true, Does: "Has this cluster take a group's clients.",
		Names: func(o order, _ Moved) []any {
			return []any{"group", o.Group.Name, "reason", o.Reason, "dryRun", o.DryRun}
		},
	}
	forgetRoute = api.Route[forgetting, Forgotten]{
		Path: "/v1/failover/forget", Leader: true, Does: "Deletes a drill's group.",
		Names: func(f forgetting, _ Forgotten) []any { return []any{"group", f.Group, "dryRun", f.DryRun} },
	}
)

// Named names a group.
type Named struct {
	Group string `json:"group"`
}

// Directions is the answer to a client.
type Directions struct {
	ServiceURL string `json:"serviceUrl"`
}

// gossip is what sidecars fetch from each other.
type gossip struct {
	Cluster   string               `json:"cluster"`
	Groups    map[string]knowledge `json:"groups"`
	Consulted []string             `json:"consulted"`
	// Hears has the clusters that have answered this sidecar lately.
	Hears []string `json:"hears,omitempty"`
	// Declines has the groups that it has lately failed to take.
	Declines []string `json:"declines,omitempty"`
	// Leads says that this sidecar could write a decision now.
	Leads bool `json:"leads"`
	// Votes has this sidecar's own, by group and then by the cluster voted on.
	Votes map[string]map[string]vote `json:"votes"`
}

// inspection asks a cluster what it has of a group's namespaces.
type inspection struct {
	Group configs.Group `json:"group"`
	Probe bool          `json:"probe"`
}

// order asks a cluster to take a group's clients.
type order struct {
	Group  configs.Group `json:"group"`
	Reason string        `json:"reason"`
	DryRun bool          `json:"dryRun"`
	// failback marks an automatic move away from a cluster that works.
	failback bool
}

// forgetting asks a cluster to delete a drill's group.
type forgetting struct {
	Group  string `json:"group"`
	DryRun bool   `json:"dryRun,omitempty"`
}

// Forgotten is what deleting a drill's group does.
type Forgotten struct {
	// Changes is empty if the store has no decision for the group.
	Changes []change.Change `json:"changes"`
}

// Serve adds the routes.
func (n *Node) Serve(routes *api.Routes) {
	api.HandleGet(routes, clientPath, "Gives where the clients of a failover group are to connect.", func(group string) (Directions, error) {
		n.askedAbout(group)
		n.mu.Lock()
		defer n.mu.Unlock()
		_, serviceURL, err := n.known.steer(n.Config(), group, time.Now())
		return Directions{serviceURL}, err
	})
	api.Handle(routes, StateRoute, func(_ context.Context, named Named) (status.Failover, error) { return n.state(named.Group), nil })
	api.Handle(routes, gossipRoute, func(context.Context, struct{}) (gossip, error) {
		n.askedByPeer()
		return n.gossip(), nil
	})
	api.Handle(routes, inspectRoute, n.inspect)
	api.Handle(routes, backlogsRoute, n.backlogs)
	api.Handle(routes, moveRoute, func(ctx context.Context, o order) (Moved, error) { return n.move(ctx, o, nil) })
	api.Handle(routes, forgetRoute, n.forget)
}
