package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// ClusterOptions describes a cluster. The zero value is one broker, straight on one ZooKeeper server.
type ClusterOptions struct {
	Name     string // unique in the lab; "east" by default
	Release  string // by default PULSAR_VERSION, or else DefaultRelease
	Brokers  int    // only the first runs a bookie
	Ensemble int    // ZooKeeper servers of the configuration store
	Sidecars int    // how many gateway and API addresses to reserve; at least one

	// Chroot is the root of the configuration store: "/config" by default, "/" for none.
	Chroot string
	// SharedRoot puts the local store at the same root, and not under /local.
	SharedRoot bool
	// SeparateLocalStore gives the local store its own server, so that ledgers outlive the configuration store.
	SeparateLocalStore bool
	// Oxia keeps both stores in one namespace of Oxia, or with SeparateLocalStore only the configuration. OxiaServers is as NewOxia takes it.
	Oxia        bool
	OxiaServers int

	// ViaGateway points the brokers at the gateways, where something has to listen for them to boot.
	ViaGateway bool
	// Settings add to broker.conf, or override it.
	Settings map[string]string
}

// Cluster is a Pulsar cluster.
type Cluster struct {
	Name    string
	Release string

	Oxia           *Oxia      // holds the configuration store in place of ZooKeeper, or is nil
	ZooKeeper      *ZooKeeper // holds the configuration store
	LocalZooKeeper *ZooKeeper // holds the local store; the same unless SeparateLocalStore is set
	Store          *Store     // the configuration store
	LocalStore     *Store
	// Shared, if set before Init, is another cluster's store. Brokers use it unless they use the gateways, and Store stays empty.
	Shared  *Store
	Brokers []*Broker
	Admin   *Admin // of the first broker

	// GatewayAddrs and APIAddrs hold a reserved host:port for each sidecar.
	GatewayAddrs, APIAddrs []string
	// Sidecars is empty outside a federation.
	Sidecars []*Sidecar

	lab     *Lab
	release release
	front   *Proxy // the one address of several gateways, on Oxia

	mu         sync.Mutex
	viaGateway bool
	settings   map[string]string
}

// NewCluster prepares a cluster and starts nothing. It fetches the release if need be.
func (l *Lab) NewCluster(ctx context.Context, o ClusterOptions) (*Cluster, error) {
	r, err := install(ctx, o.Release)
	if err != nil {
		return nil, err
	}
	return l.newCluster(r, o)
}

// StartClusters boots clusters in parallel.
func StartClusters(ctx context.Context, clusters ...*Cluster) error {
	return inParallel(ctx, clusters, (*Cluster).Start)
}

func (l *Lab) newCluster(r release, o ClusterOptions) (c *Cluster, err error) {
	c = &Cluster{
		Name: cmp.Or(o.Name, "east"), Release: r.version,
		lab: l, release: r, viaGateway: o.ViaGateway, settings: map[string]string{},
	}
	maps.Copy(c.settings, o.Settings)
	if err := c.addStores(o); err != nil {
		return nil, err
	}
	c.GatewayAddrs, err = freeAddrs(max(o.Sidecars, 1))
	if err != nil {
		return nil, err
	}
	if c.Oxia != nil && len(c.GatewayAddrs) > 1 {
		c.front, err = l.NewProxy(c.GatewayAddrs...)
		if err != nil {
			return nil, err
		}
	}
	c.APIAddrs, err = freeAddrs(max(o.Sidecars, 1))
	if err != nil {
		return nil, err
	}
	for range max(o.Brokers, 1) {
		if err := c.addBroker(); err != nil {
			return nil, err
		}
	}
	c.Admin = c.Brokers[0].Admin
	return c, nil
}

func (c *Cluster) addStores(o ClusterOptions) (err error) {
	if o.SharedRoot && o.SeparateLocalStore {
		return fmt.Errorf("cluster %s: SharedRoot and SeparateLocalStore exclude each other", c.Name)
	}
	if o.Oxia || isOnOxia(c.Name) {
		c.Oxia, err = c.lab.NewOxia(c.Name+"-oxia", o.OxiaServers)
	} else {
		c.ZooKeeper, err = c.lab.newZooKeeper(c.release, c.Name+"-zookeeper", max(o.Ensemble, 1))
	}
	c.LocalZooKeeper = c.ZooKeeper
	if err == nil && o.SeparateLocalStore {
		c.LocalZooKeeper, err = c.lab.newZooKeeper(c.release, c.Name+"-local-zookeeper", 1)
	}
	if err != nil {
		return err
	}
	if c.Oxia != nil {
		c.Store = c.Oxia.Store()
	} else {
		c.Store = c.ZooKeeper.Store(cmp.Or(o.Chroot, "/config"))
	}
	c.LocalStore = c.Store
	if c.LocalZooKeeper != nil && !o.SharedRoot {
		c.LocalStore = c.LocalZooKeeper.Store("/local")
	}
	return nil
}

// members lists the servers of both stores, each once.
func (c *Cluster) members() (members []*Member) {
	for _, z := range slices.Compact([]*ZooKeeper{c.ZooKeeper, c.LocalZooKeeper}) {
		if z != nil {
			members = append(members, z.Members...)
		}
	}
	return members
}

// StoreServer is the first server of the configuration store.
func (c *Cluster) StoreServer() *Process {
	if c.Oxia != nil {
		return c.Oxia.Servers[0].Process
	}
	return c.ZooKeeper.Members[0].Process
}

// Start brings up whatever is not running, sidecars included, and waits for the brokers.
func (c *Cluster) Start(ctx context.Context) error {
	if err := c.Init(ctx); err != nil {
		return err
	}
	if err := c.StartSidecars(); err != nil {
		return err
	}
	if err := c.StartBrokers(); err != nil {
		return err
	}
	return c.WaitReady(ctx)
}

// Init starts the stores if they are not running, and writes the cluster's first metadata if that is missing.
// Brokers cannot boot before it.
func (c *Cluster) Init(ctx context.Context) error {
	if c.takesSeed() {
		return c.startFromSeed(ctx)
	}
	if err := c.startStores(ctx); err != nil {
		return err
	}
	first := cmp.Or(c.Shared, c.Store)
	if _, err := first.Get(c.recordPath()); err == nil {
		return nil
	}
	return c.setUp(ctx, first.URL(), c.AdminURL(), c.ServiceURL())
}

// InitThroughGateway is Init as on a new cluster whose sidecars start first.
func (c *Cluster) InitThroughGateway(ctx context.Context) error {
	if err := cmp.Or(c.startStores(ctx), c.StartSidecars()); err != nil {
		return err
	}
	return c.setUp(ctx, c.GatewayURL(), c.AdminURL(), c.ServiceURL())
}

func (c *Cluster) recordPath() string { return "/admin/clusters/" + c.Name }

func (c *Cluster) startStores(ctx context.Context) error {
	if err := startAll(c.members()); err != nil {
		return err
	}
	if c.Oxia != nil {
		if err := c.Oxia.Start(ctx); err != nil {
			return err
		}
	}
	return waitAll(ctx, c.members())
}

// setUp has Pulsar's own tool write the first metadata.
func (c *Cluster) setUp(ctx context.Context, storeURL, adminURL, serviceURL string) error {
	name := c.Name + "-init"
	setup := c.lab.NewProcess(name, func() (*exec.Cmd, error) {
		return c.lab.jvm(c.release, filepath.Join(c.lab.dir, name), "256m",
			"org.apache.pulsar.PulsarClusterMetadataSetup", "--cluster", c.Name,
			"--metadata-store", c.LocalStore.URL(), "--configuration-metadata-store", storeURL,
			"--web-service-url", adminURL, "--broker-service-url", serviceURL)
	})
	if err := setup.Start(); err != nil {
		return err
	}
	defer setup.Kill()
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	status, err := setup.Wait(ctx)
	if err == nil && status != 0 {
		err = fmt.Errorf("%s exited with status %d", name, status)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, setup.Tail())
	}
	return nil
}

// StartBrokers starts the brokers that are not running, and does not wait for them.
func (c *Cluster) StartBrokers() error { return startAll(c.Brokers) }

// StartSidecars starts the sidecars that are not running, and does not wait for them.
func (c *Cluster) StartSidecars() error { return startAll(c.Sidecars) }

// WaitReady waits until every broker serves.
func (c *Cluster) WaitReady(ctx context.Context) error { return waitAll(ctx, c.Brokers) }

// UseGateway chooses between the gateways and ZooKeeper for the brokers that start from now on.
func (c *Cluster) UseGateway(on bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.viaGateway = on
}

// Set changes a setting for the brokers that start from now on.
func (c *Cluster) Set(setting, value string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings[setting] = value
}

// AdminURL is the first broker's web service.
func (c *Cluster) AdminURL() string { return c.Brokers[0].Admin.URL }

// ServiceURL names every broker, for a Pulsar client.
func (c *Cluster) ServiceURL() string {
	var addrs []string
	for _, b := range c.Brokers {
		addrs = append(addrs, b.Addr)
	}
	return "pulsar://" + strings.Join(addrs, ",")
}

// GatewayURL is the configuration store as a broker reaches it through the gateways.
func (c *Cluster) GatewayURL() string {
	if c.front != nil {
		return c.Store.address().Through([]string{c.front.Addr}).String()
	}
	return c.Store.address().Through(c.GatewayAddrs).String()
}
