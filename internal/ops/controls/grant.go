package controls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
)

const (
	maxRoles     = 100
	maxRoleBytes = 1024
)

// GrantRequest names the roles with which peers log in to a cluster's brokers.
type GrantRequest struct {
	Roles  []string `json:"roles"`
	DryRun bool     `json:"dryRun,omitempty"`
}

// Granted is the rights that each of those roles has been given on one cluster.
type Granted struct {
	Cluster string        `json:"cluster"`
	Roles   []string      `json:"roles"`
	Rights  []admin.Right `json:"rights"`
}

// GrantRoute needs a sidecar, since that is a superuser.
var GrantRoute = api.Route[GrantRequest, Granted]{
	Path: "/v1/grant", Leader: true, Does: "Gives roles the least rights that a peer needs on this cluster's brokers.",
	Names: func(r GrantRequest, _ Granted) []any { return []any{"roles", r.Roles, "dryRun", r.DryRun} },
}

// Check refuses a role that would stand for more than one.
func (r GrantRequest) Check() error {
	if len(r.Roles) == 0 || len(r.Roles) > maxRoles {
		return fmt.Errorf("name 1 to %d roles", maxRoles)
	}
	for _, role := range r.Roles {
		switch {
		case strings.Trim(role, ". ") == "" || len(role) > maxRoleBytes || display.Printable(role) != role:
			return fmt.Errorf("%s cannot be a role", display.Quote(role))
		case strings.Contains(role, ","):
			return errors.New("give each role by itself, with no comma")
		case strings.HasPrefix(role, "*") || strings.HasSuffix(role, "*"):
			return fmt.Errorf("%s could match many roles, and the log holds secrets; name each", display.Quote(role))
		}
	}
	return nil
}

// Grant serves GrantRoute.
func Grant(ctx context.Context, broker *admin.Client, cfg *configs.Config, r GrantRequest) (Granted, error) {
	if err := r.Check(); err != nil {
		return Granted{}, err
	}
	isProbed := slices.ContainsFunc(cfg.Failover, func(g configs.Group) bool { return g.Automatic })
	granted := Granted{broker.Cluster(), r.Roles, broker.PeerRights(isProbed)}
	if r.DryRun {
		return granted, nil
	}
	return granted, broker.AdmitPeers(ctx, r.Roles, isProbed)
}
