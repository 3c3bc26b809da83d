package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"geosync/policy"
)

// ClusterURLs is where clients find a cluster. The JSON names are Pulsar's.
type ClusterURLs struct {
	Broker    string `json:"brokerServiceUrl,omitempty"`
	BrokerTLS string `json:"brokerServiceUrlTls,omitempty"`
	Web       string `json:"serviceUrl,omitempty"`
	WebTLS    string `json:"serviceUrlTls,omitempty"`
}

func (u ClusterURLs) String() string {
	return strings.Join(slices.DeleteFunc([]string{u.Broker, u.BrokerTLS, u.Web, u.WebTLS}, func(s string) bool { return s == "" }), ", ")
}

func (c *Client) ownRecord() string { return "/v2/clusters/" + url.PathEscape(c.cluster) }

// OwnURLs returns what the cluster's record of itself says.
func (c *Client) OwnURLs(ctx context.Context) (urls ClusterURLs, err error) {
	err = c.get(ctx, c.ownRecord(), &urls)
	return urls, err
}

// Redirection is where a cluster sends the clients of all that it has migrated.
type Redirection struct {
	WholeCluster bool        `json:"migrated"`
	To           ClusterURLs `json:"migratedClusterUrl"`
}

// Redirection is zero for a cluster that has never had one.
func (c *Client) Redirection(ctx context.Context) (r Redirection, err error) {
	err = c.get(ctx, c.ownRecord()+"/migrate", &r)
	if isAbsent(err) {
		err = nil
	}
	return r, err
}

// Redirect never marks the whole cluster, which would terminate the log.
func (c *Client) Redirect(ctx context.Context, to ClusterURLs) error {
	_, err := c.call(ctx, http.MethodPost, c.ownRecord()+"/migrate?migrated=false", to)
	return err
}

// MarkMigrated has the brokers terminate a namespace's loaded topics, and load
// no others. Lifting the mark brings no terminated topic back.
func (c *Client) MarkMigrated(ctx context.Context, namespace string, mark bool) error {
	_, err := c.call(ctx, http.MethodPost, namespacePath("namespaces", namespace)+"/migration", mark)
	return err
}

// Placement is who serves a namespace, as a broker sees it.
type Placement struct {
	Exists bool `json:"exists"`
	policy.Lists
	Migrated bool `json:"migrated"`
	// ExpiryMinutes is how long a subscription lasts with no consumer, if the namespace says. At 0 it stays.
	ExpiryMinutes *int `json:"subscription_expiration_time_minutes,omitempty"`
}

// Placement asks a broker, since the mark is not in the configuration store.
func (c *Client) Placement(ctx context.Context, namespace string) (Placement, error) {
	p := Placement{Exists: true}
	err := c.get(ctx, namespacePath("namespaces", namespace), &p)
	if refusedWith(err, http.StatusNotFound, "") {
		return Placement{}, nil
	}
	return p, err
}

// MigrationSettings is what one broker's configuration means for a migration.
type MigrationSettings struct {
	Broker              string `json:"broker"`
	CheckSeconds        int    `json:"checkSeconds"` // at 0, it never migrates a topic
	TLS                 bool   `json:"tls"`
	CopiesSubscriptions bool   `json:"copiesSubscriptions"` // before it terminates a topic
	ExpiryMinutes       int    `json:"expiryMinutes"`       // of unused subscriptions, by default
	Error               string `json:"error,omitempty"`
}

// MigrationSettings asks each active broker, at its own address.
func (c *Client) MigrationSettings(ctx context.Context) ([]MigrationSettings, error) {
	addresses, err := c.ActiveBrokers(ctx)
	slices.Sort(addresses)
	all := make([]MigrationSettings, len(addresses))
	for i, address := range addresses {
		base, err := c.brokerURL(ctx, address)
		if err == nil {
			all[i], err = c.migrationSettings(ctx, base)
		}
		if err != nil {
			// Behind a proxy, the admin URL's answer has to stand in.
			unasked := err
			base, err = c.base(ctx)
			if err == nil {
				all[i], err = c.migrationSettings(ctx, base)
			}
			if err != nil {
				return nil, err
			}
			all[i].Error = unasked.Error()
		}
		all[i].Broker = address
	}
	return all, err
}

func (c *Client) migrationSettings(ctx context.Context, base string) (MigrationSettings, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*versionTimeout)
	defer cancel()
	body, _, err := c.send(ctx, http.MethodGet, base+"/admin"+runtimePath, nil)
	if err != nil {
		return MigrationSettings{}, err
	}
	var found struct {
		Seconds int    `json:"clusterMigrationCheckDurationSeconds,string"`
		Copies  bool   `json:"clusterMigrationAutoResourceCreation,string"`
		Expiry  int    `json:"subscriptionExpirationTimeMinutes,string"`
		TLSPort string `json:"brokerServicePortTls"` // as Java prints an Optional
	}
	if err := json.Unmarshal(body, &found); err != nil {
		return MigrationSettings{}, fmt.Errorf("the configuration of %s: %w", base, err)
	}
	return MigrationSettings{
		CheckSeconds: found.Seconds, TLS: strings.ContainsAny(found.TLSPort, "0123456789"),
		CopiesSubscriptions: found.Copies, ExpiryMinutes: found.Expiry,
	}, nil
}

// Migrating reports whether the whole cluster is marked as migrated.
func (c *Client) Migrating(ctx context.Context) (bool, error) {
	redirection, err := c.Redirection(ctx)
	return redirection.WholeCluster, err
}
