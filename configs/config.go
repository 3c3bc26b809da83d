// Package configs loads the one file that describes a federation. It is
// strict: whatever it does not understand is an error with a line and a fix.
package configs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/policy"
)

// Config is a file that passed every check.
type Config struct {
	Clusters []Cluster // in the file's order
	Links    cluster.Graph
	// OptIn names the paths that replicate although they are local by default.
	OptIn []string
	// OperatorTokenFile holds the token that commands show to sidecars, or is empty.
	OperatorTokenFile string
	Access            []Caller // in the file's order
	Failover          []Group  // in the file's order
	// Mirror is nil if the file leaves that to the groups.
	Mirror []Mirror
	// History is how long changes can be listed and reverted.
	History time.Duration
}

// Cluster is one Pulsar cluster and its sidecars.
type Cluster struct {
	Name   string
	Store  store.Address
	Pulsar string // pulsar:// or pulsar+ssl:// URL, perhaps of several hosts
	Admin  string // http(s) URL with no trailing slash
	// Gateways holds a host:port per replica, or nothing in watch-only mode.
	Gateways []string
	// APIs holds a URL per replica, and is never empty. Only an outer one has a path.
	APIs     []string
	External External
	// Observe has it take nothing from its peers.
	Observe bool
	// LedgerStore has the servers beside the store's on which brokers and BookKeeper may keep their metadata.
	LedgerStore    store.Address
	ListenerName   string
	SessionTimeout time.Duration // of the session that holds the election znode
	MaxClockLead   time.Duration // how far ahead of this clock a peer's write may be
	// Scope holds OptIn, and the local fields that apply to this cluster.
	Scope policy.Scope
	// RevertEdits and TrustDeletes say what becomes of direct writes to the store.
	RevertEdits, TrustDeletes bool
	Holds                     policy.Holds
	Concerns                  []cluster.Concern
	// MissWait is how long the gateway may catch up before it reports a missing key, or 0.
	MissWait time.Duration
	Security Security
}

// Cluster returns the cluster of that name.
func (c *Config) Cluster(name string) (Cluster, bool) {
	for _, candidate := range c.Clusters {
		if candidate.Name == name {
			return candidate, true
		}
	}
	return Cluster{}, false
}

// Names lists the clusters in the file's order.
func (c *Config) Names() []string {
	names := make([]string, len(c.Clusters))
	for i := range c.Clusters {
		names[i] = c.Clusters[i].Name
	}
	return names
}

// Fingerprint identifies what every sidecar's file should agree on. Addresses
// and the places of secrets are left out, since they can differ by viewpoint.
func (c *Config) Fingerprint() string {
	lines := []string{fmt.Sprintf("%q", slices.Sorted(slices.Values(c.OptIn)))}
	for _, member := range c.Clusters {
		lines = append(lines, fmt.Sprintf("%q %q %q %t %t %v",
			member.Name, member.Scope.Local, member.Scope.RateLimitsFrom, member.RevertEdits, member.TrustDeletes, member.Holds))
		if member.Observe {
			lines = append(lines, fmt.Sprintf("%q observes", member.Name))
		}
		if len(member.Concerns) > 0 {
			lines = append(lines, fmt.Sprintf("%q %q", member.Name, member.Concerns))
		}
	}
	for _, link := range c.Links {
		lines = append(lines, link.String()+" "+link.Filter.Fingerprint())
	}
	for _, group := range c.Failover {
		lines = append(lines, fmt.Sprintf("failover %v", group))
	}
	if c.Mirror != nil {
		lines = append(lines, fmt.Sprintf("mirror %v", c.Mirror))
	}
	if c.History != admin.DefaultHistory {
		lines = append(lines, fmt.Sprintf("history %v", c.History))
	}
	for _, caller := range c.Access {
		lines = append(lines, fmt.Sprintf("access %q %q %q", caller.Name, caller.Role, caller.Certificate))
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:6])
}

// NamesCallers reports whether the API admits only some callers.
func (c *Config) NamesCallers() bool { return len(c.Access) > 0 || c.OperatorTokenFile != "" }
