package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/ops/controls"
	"geosync/internal/wait"
)

const (
	grantTimeout   = 2 * time.Minute
	leaderPatience = 30 * time.Second
)

type granted struct {
	DryRun   bool               `json:"dryRun"`
	Clusters []controls.Granted `json:"clusters"`
}

func newGrantCommand(g *globals) *cobra.Command {
	var c consent
	cmd := &cobra.Command{
		Use:   "grant ROLE...",
		Short: "Give peers' roles the least rights that they need on the brokers",
		Long: `Let each ROLE read a cluster's log, and keep it from the subscription that holds
the log's records. If a failover group is automatic, let it probe the cluster too.

Name the roles with which peers log in to that cluster's brokers, and no other:
the log holds the whole configuration, with its secrets. Repeating it is safe.`,
		Example: `  geosync grant geosync-peer
  geosync grant geosync-west geosync-north --cluster east`,
		Args: cobra.MinimumNArgs(1),
		RunE: g.withRemote(grantTimeout, func(r remote, roles []string) error {
			request := controls.GrantRequest{Roles: roles, DryRun: true}
			if err := request.Check(); err != nil {
				return usageError{err}
			}
			plan, err := grantEverywhere(r, request)
			if err != nil {
				return err
			}
			agreed, err := c.ask(r, grantText(plan), "Grant these rights?")
			if err != nil {
				return err
			}
			if !agreed {
				return r.print(plan, "")
			}
			request.DryRun = false
			done, err := grantEverywhere(r, request)
			if err != nil {
				return err
			}
			return r.print(done, "Granted.\n")
		}),
	}
	return addOptionalCluster(c.addTo(cmd))
}

func grantEverywhere(r remote, request controls.GrantRequest) (granted, error) {
	clusters := r.cfg.Clusters
	if r.cluster.Name != "" {
		clusters = []configs.Cluster{r.cluster}
	}
	all := granted{DryRun: request.DryRun}
	for _, c := range clusters {
		r.cluster = c
		// Sidecars that have just been installed take a moment. If that is not it, the call says why.
		_ = wait.Retry(r.cmd.Context(), min(r.Timeout, leaderPatience), pollInterval, func(ctx context.Context) error {
			_, err := r.Leader(ctx, r.cluster)
			return err
		})
		one, err := callLeader(r, controls.GrantRoute, request)
		if err != nil {
			return all, fmt.Errorf("on %s: %w", r.cluster.Name, err)
		}
		all.Clusters = append(all.Clusters, one)
	}
	return all, nil
}

func grantText(all granted) string {
	rows := [][]string{{"CLUSTER", "ROLE", "MAY", "TOPIC"}}
	for _, c := range all.Clusters {
		for _, role := range c.Roles {
			for _, right := range c.Rights {
				rows = append(rows, []string{c.Cluster, role, strings.Join(right.Actions, ","), right.Topic})
			}
		}
	}
	return table(rows)
}
