package failover

import (
	"fmt"
	"slices"
	"strings"

	"geosync/internal/api"
	"geosync/internal/canary"
	"geosync/internal/config"
	"geosync/internal/status"
)

// board is what one sidecar knows of all groups. It does no I/O.
type board struct {
	cluster string
	groups  map[string]knowledge
	// consulted has the clusters whose stores have gone into groups, read here or by a peer.
	consulted map[string]bool
	// polled says that every peer has been tried once, and logged that this
	// cluster's own log has worked, since the sidecar started.
	polled, logged bool
}

func newBoard(cluster string) *board {
	return &board{cluster: cluster, groups: map[string]knowledge{}, consulted: map[string]bool{}}
}

func (b *board) learn(groups map[string]knowledge, consulted ...string) {
	for name, heard := range groups {
		if key, ok := Key(name); ok {
			b.groups[name] = b.groups[name].join(key, heard)
		}
	}
	for _, cluster := range consulted {
		b.consulted[cluster] = true
	}
}

// steer says where a group's clients belong. Clients ignore an error and obey
// any URL, so in doubt it gives the error.
func (b *board) steer(cfg *config.Config, name string) (cluster, serviceURL string, err error) {
	key, _ := Key(name)
	known := b.groups[name]
	current := known.current(key)
	group, inFile := cfg.Group(name)
	// A decision is written on its target, so only those can hide one that leads elsewhere.
	var unheard []string
	if inFile {
		unheard = slices.DeleteFunc(slices.Clone(group.Clusters[1:]), func(cluster string) bool { return b.consulted[cluster] })
	}
	alone := inFile && !slices.ContainsFunc(group.Clusters, func(cluster string) bool { return cluster != b.cluster && b.consulted[cluster] })
	switch {
	case !inFile && (!canary.Is(name) || !current.made()):
		return "", "", fmt.Errorf("failover group %q: %w", name, api.ErrNotFound)
	case !b.polled:
		return "", "", fmt.Errorf("this sidecar has just started, and has yet to ask its peers about group %s", name)
	case known.deleted():
		return "", "", fmt.Errorf("the decision for group %s was deleted; make a new one with `geosync failover to`", name)
	case !current.made() && len(unheard) > 0:
		return "", "", fmt.Errorf("group %s may have moved to %s, of which this sidecar has not heard since it started", name, strings.Join(unheard, " or "))
	case !current.made():
		current.Cluster = group.Clusters[0]
	case alone && !b.logged:
		return "", "", fmt.Errorf("group %s may have moved: since it started, this sidecar has reached neither its log nor another cluster of the group", name)
	}
	if serviceURL = current.ServiceURL; inFile {
		serviceURL = cfg.ServiceURL(group, current.Cluster)
	}
	if serviceURL == "" {
		return "", "", fmt.Errorf("group %s was sent to %q, which this sidecar's file lacks", name, current.Cluster)
	}
	return current.Cluster, serviceURL, nil
}

func (b *board) describe(cfg *config.Config, name string) status.Failover {
	key, _ := Key(name)
	group, inFile := cfg.Group(name)
	f := status.Failover{Group: name, Automatic: group.Automatic, Overruled: b.groups[name].overruled(key)}
	var err error
	if f.Cluster, f.ServiceURL, err = b.steer(cfg, name); err != nil {
		f.Error = err.Error()
	}
	if current := b.groups[name].current(key); current.made() {
		f.Decision = new(current.shown())
	}
	f.Preferred = inFile && f.Cluster == group.Clusters[0]
	return f
}
