package configs

import (
	"slices"
	"strings"
)

// Endpoint is one place where a cluster listens, spelt so that equal ones compare equal.
type Endpoint struct {
	Key     string // of the cluster, in the file
	Address string // host:port
	Path    string // a store's chroot or namespace, or the path of a URL
	// Inner says that only the cluster's own network need know the address.
	Inner bool
}

// Endpoints lists every address of a cluster.
func (c Cluster) Endpoints() []Endpoint {
	e := c.External
	return slices.Concat(
		hostEndpoints(Endpoint{Key: "store", Path: c.Store.Chroot + c.Store.Namespace, Inner: c.isWalled()}, c.Store.Hosts),
		brokerEndpoints(Endpoint{Key: "pulsar", Inner: e.Pulsar != ""}, c.Pulsar),
		urlEndpoints(Endpoint{Key: "admin", Inner: c.isWalled()}, adminURLs(c.Admin)...),
		hostEndpoints(Endpoint{Key: "gateway", Inner: c.isWalled()}, c.Gateways),
		urlEndpoints(Endpoint{Key: "api", Inner: e.API != ""}, c.APIs...),
		brokerEndpoints(Endpoint{Key: "external.pulsar"}, e.Pulsar),
		urlEndpoints(Endpoint{Key: "external.admin"}, adminURLs(e.Admin)...),
		urlEndpoints(Endpoint{Key: "external.api"}, e.API),
	)
}

func hostEndpoints(like Endpoint, addresses []string) (endpoints []Endpoint) {
	for _, address := range addresses {
		like.Address = canonicalAddress(address)
		endpoints = append(endpoints, like)
	}
	return endpoints
}

func brokerEndpoints(like Endpoint, url string) []Endpoint {
	_, brokers, found := strings.Cut(url, "://")
	if !found {
		return nil
	}
	return hostEndpoints(like, strings.Split(brokers, ","))
}

func urlEndpoints(like Endpoint, urls ...string) (endpoints []Endpoint) {
	for _, text := range urls {
		if u, address, wrong := parseHTTP(text); wrong == nil {
			like.Path = strings.TrimSuffix(u.Path, "/")
			endpoints = append(endpoints, hostEndpoints(like, []string{address})...)
		}
	}
	return endpoints
}

// Clashes reports whether another cluster cannot have an endpoint at the same address as this one.
func (e Endpoint) Clashes(other Endpoint) bool {
	isOuter := func(e Endpoint) bool { return strings.HasPrefix(e.Key, "external.") }
	// One ensemble or proxy can serve several clusters, each under its own path.
	isOneServer := e.Key == other.Key || isOuter(e) && isOuter(other)
	areApart := e.Inner && other.Inner
	return !areApart && (!isOneServer || e.Path == other.Path)
}
