package lab

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// FederationOptions describes clusters with geosync between them.
type FederationOptions struct {
	// Clusters need distinct names; by default they are east and west. Their ViaGateway is ignored:
	// brokers use the gateways unless the cluster is in WatchOnly, or UseGateway says otherwise.
	Clusters []ClusterOptions
	// WatchOnly names the clusters whose sidecars have no gateway.
	WatchOnly []string
	// Links are entries of the file's list of links, in YAML: "east <-> west",
	// or "{link: east -> dr, include: [acme/*]}". An entry may span lines.
	Links []string
	// SessionTimeout is that of the sidecars on ZooKeeper; 5 s by default.
	SessionTimeout time.Duration
	// ClusterConfig is a further line of every cluster's entry.
	ClusterConfig string
	// ExtraConfig is YAML for the end of every configuration file.
	ExtraConfig string
	// Flavour is the build of geosync that sidecars and commands begin with.
	Flavour Flavour
}

// Federation is a set of clusters that reach each other only through proxies.
type Federation struct {
	Clusters []*Cluster
	// Flavour is the build that commands run.
	Flavour Flavour

	lab     *Lab
	options FederationOptions
	routes  map[[2]string]*Route
}

// NewFederation prepares clusters, proxies and configuration files, and starts no process.
// A lab has room for one federation.
func (l *Lab) NewFederation(ctx context.Context, o FederationOptions) (*Federation, error) {
	if len(o.Clusters) == 0 {
		o.Clusters = []ClusterOptions{{Name: "east"}, {Name: "west"}}
	}
	f := &Federation{Flavour: o.Flavour, lab: l, options: o, routes: map[[2]string]*Route{}}
	named := map[string]bool{}
	for _, options := range o.Clusters {
		if options.Name == "" || named[options.Name] {
			return nil, fmt.Errorf("the cluster name %q is empty or used twice", options.Name)
		}
		named[options.Name] = true
		options.ViaGateway = f.hasGateway(options.Name)
		c, err := l.NewCluster(ctx, options)
		if err != nil {
			return nil, err
		}
		if err := f.addSidecars(c); err != nil {
			return nil, err
		}
		f.Clusters = append(f.Clusters, c)
	}
	err := f.eachPair(func(from, to *Cluster) (err error) {
		f.routes[[2]string{from.Name, to.Name}], err = l.newRoute(from, to)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, f.SetLinks(o.Links...)
}

// StartFederation returns a federation whose sidecars are all ready.
func (l *Lab) StartFederation(ctx context.Context, o FederationOptions) (*Federation, error) {
	f, err := l.NewFederation(ctx, o)
	if err != nil {
		return nil, err
	}
	return f, f.Start(ctx)
}

// Start brings up whatever is not running, all clusters in parallel, and waits until it is ready.
func (f *Federation) Start(ctx context.Context) error {
	group, boot := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := f.Binary(boot)
		return err
	})
	group.Go(func() error { return inParallel(boot, f.Clusters, (*Cluster).Init) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := f.StartSidecars(); err != nil {
		return err
	}
	if err := each(f.Clusters, (*Cluster).StartBrokers); err != nil {
		return err
	}
	return f.WaitReady(ctx)
}

// WaitReady waits until every broker serves and every sidecar's /readyz says 200.
// It fails at once if one of them is not running.
func (f *Federation) WaitReady(ctx context.Context) error {
	var servers []server
	for _, c := range f.Clusters {
		for _, b := range c.Brokers {
			servers = append(servers, b)
		}
		for _, s := range c.Sidecars {
			servers = append(servers, s)
		}
	}
	return waitAll(ctx, servers)
}

// StartSidecars starts the sidecars that are not running, and does not wait for them.
func (f *Federation) StartSidecars() error { return each(f.Clusters, (*Cluster).StartSidecars) }

// RestartSidecars stops and starts each sidecar in turn, so that it reads its file again, and waits for all.
func (f *Federation) RestartSidecars(ctx context.Context) error {
	for _, c := range f.Clusters {
		for _, s := range c.Sidecars {
			if err := s.Stop(); err != nil {
				return err
			}
			if err := s.Start(); err != nil {
				return err
			}
		}
	}
	return f.WaitReady(ctx)
}

// Cluster returns the cluster of that name, and panics if there is none.
func (f *Federation) Cluster(name string) *Cluster {
	for _, c := range f.Clusters {
		if c.Name == name {
			return c
		}
	}
	panic("lab: no cluster is named " + name)
}

// RegisterClusters gives each cluster a record of every other, which Pulsar needs before a document
// may name them. The records lead through the proxies, so a cut stops geo-replication too.
func (f *Federation) RegisterClusters(ctx context.Context) error {
	return f.eachPair(func(from, to *Cluster) error { return f.Register(ctx, from, to) })
}

// Register gives one cluster its record of another.
func (f *Federation) Register(ctx context.Context, on, peer *Cluster) error {
	route := f.Route(on.Name, peer.Name)
	return on.Admin.Call(ctx, http.MethodPut, "/admin/v2/clusters/"+peer.Name, map[string]string{
		"serviceUrl": route.AdminURL(), "brokerServiceUrl": route.ServiceURL(), "listenerName": route.ListenerName,
	}, nil)
}

func (f *Federation) eachPair(do func(from, to *Cluster) error) error {
	for _, from := range f.Clusters {
		for _, to := range f.Clusters {
			if from == to {
				continue
			}
			if err := do(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}
