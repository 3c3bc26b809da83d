package lab

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const defaultSessionTimeout = 5 * time.Second

// OperatorFile is the configuration for commands. It holds direct addresses, which no cut affects.
func (f *Federation) OperatorFile() string { return filepath.Join(f.lab.dir, "geosync.yaml") }

// ConfigFile is the configuration of one cluster's sidecars, in which its peers' addresses are proxies.
func (f *Federation) ConfigFile(cluster string) string {
	return filepath.Join(f.lab.dir, "geosync-"+cluster+".yaml")
}

// SetLinks rewrites every configuration file with these links. It restarts no sidecar.
func (f *Federation) SetLinks(links ...string) error {
	for _, c := range f.Clusters {
		if err := writeLines(f.ConfigFile(c.Name), f.config(c, links)...); err != nil {
			return err
		}
	}
	return writeLines(f.OperatorFile(), f.config(nil, links)...)
}

// SetExtraConfig rewrites every configuration file with the first links and this
// YAML at its end. It restarts no sidecar.
func (f *Federation) SetExtraConfig(yaml string) error {
	f.options.ExtraConfig = yaml
	return f.SetLinks(f.options.Links...)
}

func (f *Federation) hasGateway(cluster string) bool {
	return !slices.Contains(f.options.WatchOnly, cluster)
}

// config is the file as viewer needs it, or the operator if viewer is nil.
func (f *Federation) config(viewer *Cluster, links []string) []string {
	lines := []string{"clusters:"}
	set := func(key, value string) { lines = append(lines, "    "+key+": "+value) }
	for _, c := range f.Clusters {
		lines = append(lines, "  "+c.Name+":")
		set("store", c.Store.URL())
		if c.LocalZooKeeper != c.ZooKeeper {
			set("ledgerStore", "zk:"+c.LocalZooKeeper.Hosts())
		}
		if viewer == nil || viewer == c {
			set("pulsar", c.ServiceURL())
			set("admin", c.AdminURL())
			set("api", oneOrList("http://", c.APIAddrs))
		} else {
			route := f.Route(viewer.Name, c.Name)
			set("pulsar", route.ServiceURL())
			set("listenerName", route.ListenerName)
			set("admin", route.AdminURL())
			set("api", oneOrList("http://", addrsOf(route.APIs)))
		}
		if f.hasGateway(c.Name) {
			set("gateway", oneOrList("", c.GatewayAddrs))
		}
		set("sessionTimeout", cmp.Or(f.options.SessionTimeout, defaultSessionTimeout).String())
		if f.options.ClusterConfig != "" {
			lines = append(lines, "    "+f.options.ClusterConfig)
		}
	}
	if len(links) == 0 {
		lines = append(lines, "links: []")
	} else {
		lines = append(lines, "links:")
	}
	for _, link := range links {
		lines = append(lines, "  - "+strings.ReplaceAll(strings.TrimSpace(link), "\n", "\n    "))
	}
	if f.options.ExtraConfig != "" {
		lines = append(lines, f.options.ExtraConfig)
	}
	return lines
}

func oneOrList(prefix string, values []string) string {
	if len(values) == 1 {
		return prefix + values[0]
	}
	return `["` + prefix + strings.Join(values, `", "`+prefix) + `"]`
}
