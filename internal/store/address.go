package store

import (
	"cmp"
	"slices"
	"strings"
)

// Address is where a store is.
type Address struct {
	Hosts     []string // each host:port
	Chroot    string   // ZooKeeper's: "" or "/path", with no trailing slash
	Namespace string   // Oxia's; "" for ZooKeeper
}

// DefaultNamespace is the one that Pulsar takes where an address of Oxia has none.
const DefaultNamespace = "default"

// IsOxia reports whether the store is Oxia, and not ZooKeeper.
func (a Address) IsOxia() bool { return a.Namespace != "" }

// Kind names the server, for people.
func (a Address) Kind() string {
	if a.IsOxia() {
		return "Oxia"
	}
	return "ZooKeeper"
}

// String returns the address as Pulsar spells it.
func (a Address) String() string {
	if a.IsOxia() {
		return "oxia://" + strings.Join(a.Hosts, ",") + "/" + a.Namespace
	}
	return "zk:" + strings.Join(a.Hosts, ",") + a.Chroot
}

// Through returns the address at which brokers reach the store through its gateways. Oxia's client takes only one host.
func (a Address) Through(gateways []string) Address {
	a.Hosts = gateways
	if a.IsOxia() && len(gateways) > 1 {
		a.Hosts = []string{"ONE_NAME_FOR_ALL_GATEWAYS:PORT"}
	}
	return a
}

// Among returns the address with only those of its hosts that are allowed.
func (a Address) Among(allowed []string) Address {
	a.Hosts = slices.DeleteFunc(slices.Clone(a.Hosts), func(host string) bool {
		return !slices.ContainsFunc(allowed, func(own string) bool { return strings.EqualFold(own, host) })
	})
	return a
}

// Meets reports whether one of its hosts is one of these.
func (a Address) Meets(hosts []string) bool { return len(a.Among(hosts).Hosts) > 0 }

// ReadAddress takes any of Pulsar's and BookKeeper's spellings. It gives no hosts for a store of another kind.
func ReadAddress(text string) (a Address) {
	text = strings.TrimPrefix(text, "metadata-store:")
	if rest, isOxia := strings.CutPrefix(text, "oxia://"); isOxia {
		host, namespace, _ := strings.Cut(rest, "/")
		return Address{Hosts: []string{strings.ToLower(host)}, Namespace: cmp.Or(strings.TrimSuffix(namespace, "/"), DefaultNamespace)}
	}
	for _, scheme := range []string{"zk://", "zk+null://", "zk+hierarchical://", "zk:"} {
		text = strings.TrimPrefix(text, scheme)
	}
	kind, _, _ := strings.Cut(text, ":")
	if strings.Contains(text, "://") || slices.Contains([]string{"etcd", "rocksdb", "memory"}, kind) {
		return Address{}
	}
	list, path, _ := strings.Cut(text, "/")
	for _, host := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ';' || r == ' ' }) {
		if strings.LastIndex(host, ":") <= strings.LastIndex(host, "]") {
			host += ":2181"
		}
		a.Hosts = append(a.Hosts, host)
	}
	a.Chroot = strings.TrimSuffix("/"+path, "/")
	return a
}
