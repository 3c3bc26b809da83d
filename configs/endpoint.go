package configs

import "strings"

// Endpoint is one place where a cluster listens, spelt so that equal ones compare equal.
type Endpoint struct {
	Key     string // of the cluster, in the file
	Address string // host:port
	Path    string // a store's chroot, or the path of an admin URL
}

// Endpoints lists every address of a cluster.
func (c Cluster) Endpoints() []Endpoint {
	var endpoints []Endpoint
	add := func(key, path string, addresses ...string) {
		for _, address := range addresses {
			endpoints = append(endpoints, Endpoint{key, endpoint(address), path})
		}
	}
	addURLs := func(key string, urls ...string) {
		for _, text := range urls {
			if u, address, wrong := parseHTTP(text); wrong == nil {
				add(key, strings.TrimSuffix(u.Path, "/"), address)
			}
		}
	}
	add("store", c.Store.Chroot, c.Store.Hosts...)
	_, brokers, _ := strings.Cut(c.Pulsar, "://")
	add("pulsar", "", strings.Split(brokers, ",")...)
	addURLs("admin", adminURLs(c.Admin)...)
	add("gateway", "", c.Gateways...)
	addURLs("api", c.APIs...)
	return endpoints
}
