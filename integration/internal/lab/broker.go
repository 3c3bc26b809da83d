package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Broker is a Pulsar broker. A cluster's first broker runs the only bookie in the same JVM.
type Broker struct {
	*Process
	Addr    string // the binary protocol
	WebAddr string
	Admin   *Admin

	cluster     *Cluster
	bookieAddr  string // empty without a bookie
	bookieAPI   *Admin // nil unless it is served
	isDiskFull  bool
	bookieExtra []string          // lines of its configuration
	listeners   []string          // advertised beside the broker's own address, as name:url
	settings    map[string]string // beside the cluster's
	options     []string          // for the JVM
}

func (c *Cluster) addBroker() error {
	addrs, err := freeAddrs(3)
	if err != nil {
		return err
	}
	b := &Broker{Addr: addrs[0], WebAddr: addrs[1], cluster: c}
	if len(c.Brokers) == 0 {
		b.bookieAddr = addrs[2]
	}
	b.Admin = newAdmin("http://"+b.WebAddr, func(addr string) bool {
		return slices.ContainsFunc(c.Brokers, func(b *Broker) bool { return b.WebAddr == strings.Replace(addr, "localhost", "127.0.0.1", 1) })
	})
	b.Process = c.lab.NewProcess(fmt.Sprintf("%s-broker-%d", c.Name, len(c.Brokers)), b.prepare)
	c.Brokers = append(c.Brokers, b)
	return nil
}

// AdvertiseHTTP has a broker name its web service by another host than its own, from its next start on.
func (b *Broker) AdvertiseHTTP() {
	b.listeners = append(b.listeners, "internal:http://localhost:"+portOf(b.WebAddr))
}

// ResolveWith has a broker look names up in a file like /etc/hosts, from its next start on.
func (b *Broker) ResolveWith(hostsFile string) {
	b.options = append(b.options, "-Djdk.net.hosts.file="+hostsFile)
}

// Trust gives a broker's JVM a store of authorities, from its next start on.
func (b *Broker) Trust(store, password string) {
	b.options = append(b.options, "-Djavax.net.ssl.trustStore="+store, "-Djavax.net.ssl.trustStorePassword="+password)
}

// ServeBookieAPI has a broker's bookie take SetBookieReadOnly, from its next start on.
func (b *Broker) ServeBookieAPI() error {
	addrs, err := freeAddrs(1)
	if err != nil {
		return err
	}
	b.bookieAPI = newAdmin("http://"+addrs[0], func(string) bool { return false })
	b.bookieExtra = []string{
		"httpServerEnabled=true", "httpServerHost=127.0.0.1", "httpServerPort=" + portOf(addrs[0]),
		"httpServerClass=org.apache.bookkeeper.http.vertx.VertxHttpServer",
	}
	return nil
}

// FillDisk has a broker's bookie find its disk fuller than it may be, or no longer, from its next start on.
func (b *Broker) FillDisk(on bool) { b.isDiskFull = on }

// IsBookieReadOnly needs ServeBookieAPI.
func (b *Broker) IsBookieReadOnly(ctx context.Context) (bool, error) {
	var state struct{ ReadOnly bool }
	err := b.bookieAPI.Call(ctx, http.MethodGet, "/api/v1/bookie/state", nil, &state)
	return state.ReadOnly, err
}

// SetBookieReadOnly does as an operator does before maintenance.
func (b *Broker) SetBookieReadOnly(ctx context.Context, on bool) error {
	return b.bookieAPI.Call(ctx, http.MethodPut, "/api/v1/bookie/state/readonly", map[string]bool{"readOnly": on}, nil)
}

// WaitReady waits until the broker serves. It causes no write to the configuration store.
func (b *Broker) WaitReady(ctx context.Context) error {
	return b.waitReady(ctx, func(ctx context.Context) error {
		return b.Admin.Call(ctx, http.MethodGet, "/admin/v2/brokers/ready", nil, nil)
	})
}

// prepare writes the broker's files and returns its command.
func (b *Broker) prepare() (*exec.Cmd, error) {
	c := b.cluster
	dir := filepath.Join(c.lab.dir, b.Name)
	args := []string{
		"-Dbookkeeper.metadata.bookie.drivers=org.apache.pulsar.metadata.bookkeeper.PulsarMetadataBookieDriver",
		"-Dbookkeeper.metadata.client.drivers=org.apache.pulsar.metadata.bookkeeper.PulsarMetadataClientDriver",
		"org.apache.pulsar.PulsarBrokerStarter", "--broker-conf", filepath.Join(dir, "broker.conf"),
	}
	if err := writeLines(filepath.Join(dir, "broker.conf"), b.brokerConf()...); err != nil {
		return nil, err
	}
	if b.bookieAddr != "" {
		args = append(args, "--run-bookie", "--bookie-conf", filepath.Join(dir, "bookie.conf"))
		if err := writeLines(filepath.Join(dir, "bookie.conf"), b.bookieConf(dir)...); err != nil {
			return nil, err
		}
	}
	return c.lab.jvm(c.release, dir, "2g", slices.Concat(b.options, args)...)
}

func (b *Broker) brokerConf() []string {
	c := b.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	settings := map[string]string{
		"clusterName":                      c.Name,
		"metadataStoreUrl":                 c.LocalStore.ClientURL(),
		"configurationMetadataStoreUrl":    cmp.Or(c.Shared, c.Store).ClientURL(),
		"webServicePort":                   portOf(b.WebAddr),
		"brokerServicePort":                portOf(b.Addr),
		"bindAddress":                      "127.0.0.1",
		"advertisedAddress":                "127.0.0.1",
		"managedLedgerDefaultEnsembleSize": "1",
		"managedLedgerDefaultWriteQuorum":  "1",
		"managedLedgerDefaultAckQuorum":    "1",
		"loadBalancerEnabled":              "false",
		"brokerShutdownTimeoutMs":          "3000",
	}
	if !c.lab.FullJIT {
		// At its default of 10 ms, trimming a cache that tests never fill takes a fifth of an idle broker's CPU.
		settings["managedLedgerCacheEvictionIntervalMs"] = "1000"
	}
	if c.viaGateway {
		settings["configurationMetadataStoreUrl"] = c.GatewayURL()
	}
	if len(b.listeners) > 0 {
		settings["internalListenerName"] = "internal"
		settings["advertisedListeners"] = "internal:pulsar://" + b.Addr + "," + strings.Join(b.listeners, ",")
	}
	maps.Copy(settings, b.settings)
	maps.Copy(settings, c.settings)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		lines = append(lines, name+"="+settings[name])
	}
	return lines
}

func (b *Broker) bookieConf(dir string) []string {
	mostUsed, warnAt := "0.999", "0.99"
	if b.isDiskFull {
		mostUsed, warnAt = "0.0002", "0.0001"
	}
	return append([]string{
		"bookiePort=" + portOf(b.bookieAddr),
		// BookKeeper would read commas as a list of values.
		"metadataServiceUri=metadata-store:" + strings.ReplaceAll(b.cluster.LocalStore.ClientURL(), ",", ";"),
		"advertisedAddress=127.0.0.1",
		"listeningInterface=" + loopbackInterface,
		"allowLoopback=true",
		"zkTimeout=30000", // also bounds the first connection, which with TLS is slow in a cold JVM
		"journalDirectory=" + filepath.Join(dir, "journal"),
		"ledgerDirectories=" + filepath.Join(dir, "ledgers"),
		"journalMaxGroupWaitMSec=1",
		"journalPreAllocSizeMB=4",
		"journalSyncData=" + strconv.FormatBool(b.cluster.lab.FullJIT), // as for ZooKeeper, in quickBoot
		"diskUsageThreshold=" + mostUsed,
		"diskUsageWarnThreshold=" + warnAt,
		"diskUsageLwmThreshold=" + warnAt,
		"ledgerStorageClass=org.apache.bookkeeper.bookie.SortedLedgerStorage",
	}, b.bookieExtra...)
}
