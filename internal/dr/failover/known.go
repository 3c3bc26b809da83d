package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/policy/canary"
)

// canaryRetention is how long past its expiry a drill's group is still passed on.
const canaryRetention = 24 * time.Hour

// knownGroups is what one sidecar knows of all groups. It does no I/O.
type knownGroups struct {
	cluster string
	groups  map[string]knowledge
	// decided is when each group's newest decision was made, or learned if that was earlier.
	decided map[string]time.Time
	// consulted has the clusters whose stores have gone into groups, read here or by a peer.
	consulted map[string]bool
	// polled says that every peer has been tried once since the sidecar started.
	polled bool
	contact
}

func newKnownGroups(cluster string, now time.Time) *knownGroups {
	return &knownGroups{
		cluster: cluster, groups: map[string]knowledge{}, decided: map[string]time.Time{}, consulted: map[string]bool{},
		contact: contact{started: now, direct: sightings{}, heard: sightings{}, working: sightings{}},
	}
}

func (kg *knownGroups) learn(now time.Time, groups map[string]knowledge, consulted ...string) {
	for name, heard := range groups {
		key, ok := Key(name)
		if expiry, err := canary.Name(name).Expiry(); !ok || err == nil && now.Sub(expiry) > canaryRetention {
			delete(kg.groups, name)
			delete(kg.decided, name)
			continue
		}
		known := kg.groups[name].join(key, heard)
		if known.Newest != kg.groups[name].Newest {
			kg.decided[name] = time.UnixMilli(min(known.Newest.Time, now.UnixMilli()))
		}
		kg.groups[name] = known
	}
	for _, cluster := range consulted {
		kg.consulted[cluster] = true
	}
}

// hear takes in a peer's gossip.
func (kg *knownGroups) hear(now time.Time, said gossip) {
	kg.learn(now, said.Groups, said.Consulted...)
	kg.meet(now, said)
}

// active returns the decision in force as far as is known, or one that only
// names the first cluster.
func (kg *knownGroups) active(cfg *configs.Config, name string) (decision, error) {
	key, _ := Key(name)
	known := kg.groups[name]
	current := known.current(key)
	group, inFile := cfg.Group(name)
	switch {
	case !inFile && (!canary.Is(name) || !current.made()):
		return decision{}, fmt.Errorf("failover group %q: %w", name, api.ErrNotFound)
	case !kg.polled:
		return decision{}, fmt.Errorf("this sidecar has just started, and has yet to ask its peers about group %s", name)
	case known.deleted():
		return decision{}, fmt.Errorf("the decision for group %s was deleted; make a new one with `geosync failover to`", name)
	case current.made():
		return current, nil
	}
	// A decision is written on its target, so only those can hide one that leads elsewhere.
	unheard := slices.DeleteFunc(slices.Clone(group.Clusters[1:]), func(cluster string) bool { return kg.consulted[cluster] })
	if len(unheard) > 0 {
		return decision{}, fmt.Errorf("group %s may have moved to %s, of which this sidecar has not heard since it started",
			name, strings.Join(unheard, " or "))
	}
	return decision{Cluster: group.Clusters[0]}, nil
}

// steer says where a group's clients belong. Clients ignore an error and obey
// any URL, so in doubt it gives the error.
func (kg *knownGroups) steer(cfg *configs.Config, name string, now time.Time) (cluster, serviceURL string, err error) {
	current, err := kg.active(cfg, name)
	if err != nil {
		return "", "", err
	}
	serviceURL = current.ServiceURL
	if group, inFile := cfg.Group(name); inFile {
		serviceURL = cfg.ServiceURL(group, current.Cluster)
		if serviceURL != "" {
			err = kg.doubt(cfg, group, current.Cluster, now)
		}
	}
	if serviceURL == "" {
		err = fmt.Errorf("group %s was sent to %q, which this sidecar's file lacks", name, current.Cluster)
	}
	if err != nil {
		return "", "", err
	}
	return current.Cluster, serviceURL, nil
}

// vet refuses a file that would move clients with no decision, or leave them on a cluster outside their group.
func (kg *knownGroups) vet(running, next *configs.Config) error {
	for _, was := range running.Failover {
		key, _ := Key(was.Name)
		current := kg.groups[was.Name].current(key)
		switch is, stays := next.Group(was.Name); {
		case !stays:
		case !current.made() && is.Clusters[0] != was.Clusters[0]:
			return fmt.Errorf("it changes the first cluster of group %s, which would move its clients unchecked; first run `geosync failover to` with the cluster that they are to use", was.Name)
		case slices.Contains(was.Clusters, current.Cluster) && !slices.Contains(is.Clusters, current.Cluster):
			return fmt.Errorf("it takes %s out of group %s, whose clients are there; first move them with `geosync failover to`",
				current.Cluster, was.Name)
		}
	}
	return nil
}

func (kg *knownGroups) describe(cfg *configs.Config, name string, now time.Time) status.Failover {
	key, _ := Key(name)
	group, inFile := cfg.Group(name)
	f := status.Failover{Group: name, Automatic: group.Automatic, Overruled: kg.groups[name].overruled(key)}
	var err error
	f.Cluster, f.ServiceURL, err = kg.steer(cfg, name, now)
	if err != nil {
		f.Error = err.Error()
	}
	if current := kg.groups[name].current(key); current.made() {
		f.Decision = new(current.shown())
	}
	f.Preferred = inFile && f.Cluster == group.Clusters[0]
	return f
}
