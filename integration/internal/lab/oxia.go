package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"geosync/internal/secret"
	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
)

const oxiaShards = 3

// isOnOxia reports whether ON_OXIA, a list with commas, names a cluster. That is how tests of ZooKeeper run on Oxia too.
func isOnOxia(cluster string) bool {
	return slices.Contains(strings.Split(os.Getenv("ON_OXIA"), ","), cluster)
}

// Oxia is a server that stands alone, or several with their coordinator. It has one namespace, of three shards.
type Oxia struct {
	Servers []*OxiaServer
	// TLS and Token, if set before the start, are how the lab logs in.
	TLS   *secret.TLS
	Token secret.Source

	addr        string   // which leads to any server that is up
	coordinator *Process // or nil
	adminAddr   string
}

// OxiaServer is one of them.
type OxiaServer struct {
	*Process
	Addr string
	Args []string // add to its command line, from the next start on

	oxia    *Oxia
	dataDir string
}

// NewOxia prepares so many servers, with the `oxia` of PATH, and starts nothing. With 0, one stands alone.
func (l *Lab) NewOxia(name string, servers int) (*Oxia, error) {
	binary, err := exec.LookPath("oxia")
	if err != nil {
		return nil, fmt.Errorf("%w; docs/oxia.md says how to get it", err)
	}
	o := &Oxia{}
	config := []string{"namespaces:", fmt.Sprintf("  - {name: %s, initialShardCount: %d, replicationFactor: %d}", store.DefaultNamespace, oxiaShards, servers), "servers:"}
	for i := range max(servers, 1) {
		addrs, err := freeAddrs(3)
		if err != nil {
			return nil, err
		}
		own := name + "-" + strconv.Itoa(i)
		s := &OxiaServer{Addr: addrs[0], oxia: o, dataDir: filepath.Join(l.dir, own)}
		args := []string{"standalone", "--shards", strconv.Itoa(oxiaShards)}
		if servers > 0 {
			args = []string{"server", "--internal-addr", addrs[2]}
		}
		args = append(args, "--public-addr", s.Addr, "--metrics-addr", addrs[1], "--wal-sync-data="+strconv.FormatBool(l.FullJIT),
			"--data-dir", filepath.Join(s.dataDir, "db"), "--wal-dir", filepath.Join(s.dataDir, "wal"))
		s.Process = l.NewProcess(own, func() (*exec.Cmd, error) { return exec.Command(binary, slices.Concat(args, s.Args)...), nil })
		o.Servers = append(o.Servers, s)
		config = append(config, fmt.Sprintf("  - {public: %q, internal: %q}", s.Addr, addrs[2]))
	}
	o.addr = o.Servers[0].Addr
	if servers == 0 {
		return o, nil
	}
	if servers > 1 { // a broker asks no other address for the shards
		var all []string
		for _, s := range o.Servers {
			all = append(all, s.Addr)
		}
		front, err := l.NewProxy(all...)
		if err != nil {
			return nil, err
		}
		o.addr = front.Addr
		config = append(config, fmt.Sprintf("allowExtraAuthorities: [%q]", o.addr))
	}
	addrs, err := freeAddrs(3)
	if err != nil {
		return nil, err
	}
	o.adminAddr = addrs[0]
	file := filepath.Join(l.dir, name, "cluster.yaml")
	o.coordinator = l.NewProcess(name+"-coordinator", func() (*exec.Cmd, error) {
		return exec.Command(binary, "coordinator", "--public-addr", addrs[0], "--internal-addr", addrs[1], "--metrics-addr", addrs[2],
			"--cconfig", file, "--file-clusters-status-path", filepath.Join(l.dir, name, "status.json")), writeLines(file, config...)
	})
	return o, nil
}

// Start starts what is not running, and waits until every shard has a leader.
func (o *Oxia) Start(ctx context.Context) error {
	if err := startAll(o.Servers); err != nil {
		return err
	}
	if o.coordinator != nil && !o.coordinator.Running() {
		if err := o.coordinator.Start(); err != nil {
			return err
		}
	}
	return waitAll(ctx, o.Servers)
}

// Stop ends the coordinator too. One that keeps running can miss a quick restart of a server,
// and then elects no leader for its shards.
func (o *Oxia) Stop() error {
	if o.coordinator != nil {
		if err := o.coordinator.Stop(); err != nil {
			return err
		}
	}
	return each(o.Servers, (*OxiaServer).Stop)
}

// WaitReady waits until the server answers, and every shard has a leader.
func (s *OxiaServer) WaitReady(ctx context.Context) error {
	return s.waitReady(ctx, func(context.Context) error {
		return s.with(func(ctx context.Context, k keys.Keys) error {
			_, err := k.Read(ctx, []string{"/any"})
			return err
		})
	})
}

// Options say how to reach the server.
func (s *OxiaServer) Options() wire.Options {
	return wire.Options{Address: s.Addr, Namespace: store.DefaultNamespace, TLS: s.oxia.TLS, Token: s.oxia.Token}
}

func (s *OxiaServer) with(do func(context.Context, keys.Keys) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	client := wire.NewClient(s.Options())
	defer client.Close()
	return do(ctx, keys.Keys{Transport: client})
}

// with connects to a server that is neither down nor frozen.
func (o *Oxia) with(do func(context.Context, keys.Keys) error) error {
	at := slices.IndexFunc(o.Servers, func(s *OxiaServer) bool { return s.responsive() })
	if at < 0 {
		return errors.New("every server of Oxia is down or frozen")
	}
	return o.Servers[at].with(do)
}

// LeaderOf returns the shard of a key, and its leader.
func (o *Oxia) LeaderOf(key string) (shard int64, leader *OxiaServer, err error) {
	err = o.with(func(ctx context.Context, k keys.Keys) error {
		layout, err := k.Layout(ctx)
		if err != nil {
			return err
		}
		shard = layout.Of(key)
		at := slices.IndexFunc(o.Servers, func(s *OxiaServer) bool { return s.Addr == layout.Find(shard).Leader })
		if at < 0 {
			return fmt.Errorf("shard %d has no leader", shard)
		}
		leader = o.Servers[at]
		return nil
	})
	return shard, leader, err
}

// Split begins to split a shard. It needs a coordinator.
func (o *Oxia) Split(ctx context.Context, shard int64) error {
	_, err := output(ctx, exec.Command("oxia", "admin", "--admin-address", o.adminAddr, "shard", "split", "--shard", strconv.FormatInt(shard, 10)), storeTimeout)
	return err
}

// Wipe kills a server that stands alone and deletes its data, so the next start is empty.
func (o *Oxia) Wipe() error {
	o.Servers[0].Kill()
	return os.RemoveAll(o.Servers[0].dataDir)
}

// Store returns the namespace.
func (o *Oxia) Store() *Store { return &Store{tree: oxiaTree{o}, oxia: o} }
