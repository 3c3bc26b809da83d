package configs

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"geosync/internal/secret"
)

// External is how other clusters and commands reach a cluster, where that differs from how its own sidecars do.
type External struct {
	Pulsar       string `json:"pulsar,omitempty"`
	ListenerName string `json:"listenerName,omitempty"`
	Admin        string `json:"admin,omitempty"`
	// API leads to any of its sidecars. It may have a path, and has no trailing slash.
	API string `json:"api,omitempty"`
	// CAFile verifies these addresses, in place of the files under security.
	CAFile string `json:"caFile,omitempty"`
}

var externalKeys = []key{
	{name: "pulsar", example: "pulsar+ssl://proxy.east.example:6651"},
	{name: "listenerName", example: "external"},
	{name: "admin", example: "https://proxy.east.example"},
	{name: "api", example: "https://ops.east.example/geosync"},
	{name: "caFile", example: "east-ca.pem"},
}

func (l *loader) external(f field, cluster string) (e External) {
	path := "clusters." + cluster + ".external"
	before := len(l.problems)
	fields := l.part(f, path, externalKeys)
	e.Pulsar, _ = scalar(l, fields["pulsar"], parsePulsar)
	e.ListenerName, _ = scalar(l, fields["listenerName"], parseListenerName)
	e.Admin, _ = scalar(l, fields["admin"], parseAdmin)
	e.API, _ = scalar(l, fields["api"], parseOuterAPI)
	e.CAFile = l.fileOf(fields["caFile"])
	if len(l.problems) == before && e.CAFile != "" && !slices.ContainsFunc([]string{e.Pulsar, e.Admin, e.API}, HasTLS) {
		l.report(fields["caFile"].line, path+".caFile would not be used, since no address there has TLS",
			"use pulsar+ssl:// or https:// URLs, or leave it out")
	}
	return e
}

// ownPaths start a sidecar's own routes.
var ownPaths = []string{"v1", "internal", "metrics", "livez", "servingz", "healthz", "readyz"}

func parseOuterAPI(text string) (string, *mistake) {
	address, wrong := parseURL(text)
	first, _, _ := strings.Cut(strings.TrimPrefix(External{API: address}.APIPath(), "/"), "/")
	if slices.Contains(ownPaths, first) {
		return "", &mistake{"has a path that starts like a sidecar's own", "leave it out, or use another, such as /geosync"}
	}
	return address, wrong
}

// APIPath returns that of API, or "".
func (e External) APIPath() string {
	u, _ := url.Parse(e.API) // the loader has parsed it
	return u.Path
}

// HasTLS reports whether a URL of the file is one with TLS.
func HasTLS(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "pulsar+ssl://")
}

// ParseAPI reads one address of sidecars, as external.api takes it.
func ParseAPI(text string) (string, error) {
	address, wrong := parseOuterAPI(text)
	return address, wrong.about(text, "http://localhost:7070")
}

// From returns the file as one cluster's sidecars see it, or for "" as everyone else does:
// every other cluster has its outer addresses in place of its inner ones.
func (c *Config) From(cluster string) *Config {
	seen := *c
	seen.Clusters = slices.Clone(c.Clusters)
	for i, member := range seen.Clusters {
		if member.Name != cluster {
			seen.Clusters[i] = member.Outside()
		}
	}
	return &seen
}

// Through returns the file for a command that reaches every sidecar by way of those at one address.
func (c *Config) Through(api string) *Config {
	seen := c.From("")
	for i, member := range seen.Clusters {
		seen.Clusters[i].APIs = member.apisBehind(api)
	}
	return seen
}

// Outside returns the cluster with its outer addresses in place of its inner ones.
func (c Cluster) Outside() Cluster {
	e := c.External
	if e.Pulsar != "" || e.ListenerName != "" {
		c.ListenerName = e.ListenerName
	}
	c.Pulsar = cmp.Or(e.Pulsar, c.Pulsar)
	c.Admin = cmp.Or(e.Admin, c.Admin)
	if e.API != "" {
		c.APIs = c.apisBehind(e.API)
	}
	if HasTLS(e.Pulsar) || HasTLS(e.Admin) {
		c.Security.Pulsar.TLS = c.trustingOutside(c.Security.Pulsar.TLS)
	}
	if HasTLS(e.API) {
		c.Security.API = c.trustingOutside(c.Security.API)
	}
	return c
}

func (c Cluster) trustingOutside(inner *secret.TLS) *secret.TLS {
	if c.External.CAFile == "" {
		return inner
	}
	outer := *cmp.Or(inner, &secret.TLS{})
	outer.Key = "clusters." + c.Name + ".external"
	outer.CAFile = c.External.CAFile
	return &outer
}

// RelayPath, with a cluster's name and a replica after it, has any sidecar pass a call on to that one.
const RelayPath = "/v1/sidecars"

func (c Cluster) apisBehind(api string) []string {
	apis := make([]string, len(c.APIs))
	for replica := range apis {
		apis[replica] = fmt.Sprintf("%s%s/%s/%d", api, RelayPath, c.Name, replica)
	}
	return apis
}

// SharesStore reports whether the file gives two clusters one store. Two that are both
// reached from outside lie in networks of their own, where the same name is another server.
func (c Cluster) SharesStore(other Cluster) bool {
	areApart := c.isWalled() && other.isWalled()
	return !areApart && c.Store.String() == other.Store.String()
}

func (c Cluster) isWalled() bool { return c.External != External{} }
