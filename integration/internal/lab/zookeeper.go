package lab

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ZooKeeperOptions describes an ensemble. The zero value is a single server.
type ZooKeeperOptions struct {
	Name       string // unique in the lab; "zookeeper" by default
	Members    int
	JVMOptions []string // override the lab's
}

// ZooKeeper is a single server or an ensemble. It grants session timeouts from 1 s to 60 s.
type ZooKeeper struct {
	Members []*Member
}

// Member is one ZooKeeper server.
type Member struct {
	*Process
	Addr string // where clients connect
	Heap string // the JVM's limit from the next start on; "1g" by default

	dataDir           string
	tlsAddr           string   // empty unless it is secured
	settings, options []string // add to zoo.cfg and to the JVM's command line
}

// NewZooKeeper prepares an ensemble and starts nothing.
func (l *Lab) NewZooKeeper(ctx context.Context, o ZooKeeperOptions) (*ZooKeeper, error) {
	r, err := install(ctx, "")
	if err != nil {
		return nil, err
	}
	z, err := l.newZooKeeper(r, cmp.Or(o.Name, "zookeeper"), max(o.Members, 1))
	if err != nil {
		return nil, err
	}
	for _, m := range z.Members {
		m.options = slices.Clone(o.JVMOptions)
	}
	return z, nil
}

// StartZooKeeper returns an ensemble that is serving.
func (l *Lab) StartZooKeeper(ctx context.Context, o ZooKeeperOptions) (*ZooKeeper, error) {
	z, err := l.NewZooKeeper(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := z.Start(); err != nil {
		return nil, err
	}
	return z, z.WaitReady(ctx)
}

func (l *Lab) newZooKeeper(r release, name string, members int) (*ZooKeeper, error) {
	z := &ZooKeeper{}
	class := "org.apache.zookeeper.server.ZooKeeperServerMain"
	common := []string{
		"clientPortAddress=127.0.0.1", "tickTime=500", "initLimit=60", "syncLimit=10",
		"maxSessionTimeout=60000", "maxClientCnxns=0", "4lw.commands.whitelist=*", "preAllocSize=1024",
	}
	for i := range members {
		addrs, err := freeAddrs(3)
		if err != nil {
			return nil, err
		}
		if members > 1 {
			class = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
			common = append(common, fmt.Sprintf("server.%d=%s:%s", i+1, addrs[1], portOf(addrs[2])))
		}
		z.Members = append(z.Members, &Member{Addr: addrs[0]})
	}
	for i, m := range z.Members {
		name := fmt.Sprintf("%s-%d", name, i)
		dir := filepath.Join(l.dir, name)
		m.dataDir = filepath.Join(dir, "data")
		settings := append([]string{"dataDir=" + m.dataDir, "clientPort=" + portOf(m.Addr)}, common...)
		m.Process = l.NewProcess(name, func() (*exec.Cmd, error) {
			if err := writeLines(filepath.Join(m.dataDir, "myid"), strconv.Itoa(i+1)); err != nil {
				return nil, err
			}
			config := filepath.Join(dir, "zoo.cfg")
			if err := writeLines(config, slices.Concat(settings, m.settings)...); err != nil {
				return nil, err
			}
			return l.jvm(r, dir, cmp.Or(m.Heap, "1g"), slices.Concat(m.options, []string{class, config})...)
		})
	}
	return z, nil
}

// Addrs lists the members' client addresses.
func (z *ZooKeeper) Addrs() []string {
	var addrs []string
	for _, m := range z.Members {
		addrs = append(addrs, m.Addr)
	}
	return addrs
}

// Hosts is the ensemble as a connection string spells it.
func (z *ZooKeeper) Hosts() string { return strings.Join(z.Addrs(), ",") }

// Start starts the members that are not running, and does not wait for them.
func (z *ZooKeeper) Start() error { return startAll(z.Members) }

// WaitReady waits until every member serves clients.
func (z *ZooKeeper) WaitReady(ctx context.Context) error { return waitAll(ctx, z.Members) }

// Stop stops every member.
func (z *ZooKeeper) Stop() error { return each(z.Members, (*Member).Stop) }

// Freeze freezes every member.
func (z *ZooKeeper) Freeze() error { return each(z.Members, (*Member).Freeze) }

// Thaw thaws every member.
func (z *ZooKeeper) Thaw() error { return each(z.Members, (*Member).Thaw) }

// Kill kills every member.
func (z *ZooKeeper) Kill() {
	for _, m := range z.Members {
		m.Kill()
	}
}

// Wipe kills every member and deletes its data, so the next start is empty.
func (z *ZooKeeper) Wipe() error {
	z.Kill()
	return each(z.Members, func(m *Member) error { return os.RemoveAll(m.dataDir) })
}

// WaitReady waits until the member serves clients, which in an ensemble takes a quorum.
func (m *Member) WaitReady(ctx context.Context) error {
	return m.waitReady(ctx, func(context.Context) error {
		reply, err := m.Ask("srvr")
		if err == nil && !strings.Contains(reply, "Mode: ") {
			err = fmt.Errorf("it says %q", reply)
		}
		return err
	})
}

// Ask sends one of ZooKeeper's four-letter commands, such as srvr or cons.
func (m *Member) Ask(command string) (string, error) {
	const timeout = 2 * time.Second
	conn, err := net.DialTimeout("tcp", m.Addr, timeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, command); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	return string(bytes.TrimSpace(reply)), err
}
