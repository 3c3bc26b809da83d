package admin

import (
	"context"
	"errors"
	"slices"
)

// Identity is what a broker says of its cluster.
type Identity struct {
	Name string
	Stores
	Pulsar        string // from the cluster's own record, if that has it
	Records       []string
	Authenticates bool
}

// Identify needs no name for the cluster.
func (c *Client) Identify(ctx context.Context) (id Identity, err error) {
	settings, err := c.runtimeSettings(ctx)
	if err != nil {
		return id, err
	}
	id = Identity{Name: settings["clusterName"], Authenticates: settings["authenticationEnabled"] == "true"}
	if id.Name == "" {
		return id, errors.New("it gives no clusterName")
	}
	id.Stores, err = c.Stores(ctx)
	if err != nil {
		return id, err
	}
	id.Records, err = c.ClusterRecords(ctx)
	if err != nil || !slices.Contains(id.Records, id.Name) {
		return id, err
	}
	own, err := c.record(ctx, id.Name)
	id.Pulsar = own.BrokerServiceURL
	if id.Pulsar == "" || c.hosts.hasTLS() && own.BrokerServiceURLTLS != "" {
		id.Pulsar = own.BrokerServiceURLTLS
	}
	return id, err
}
