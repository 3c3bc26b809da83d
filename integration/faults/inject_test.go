//go:build integration

package faults_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// fault is one planned fault. All its choices come from the seed.
type fault struct {
	kind
	*run
	cluster *lab.Cluster
	peer    *lab.Cluster // the other end of a link
	broker  *lab.Broker
	hold    time.Duration // how long it lasts, once it has been seen to work
}

// kind is a way to break a cluster. Its inject returns nil only if the fault
// was seen to take effect, and has been undone.
type kind struct {
	name   string
	inject func(fault, context.Context) error
}

// A cluster has one of processKinds at a time. The other kinds come on top.
var (
	sidecarKinds = []kind{
		{"kill leader", fault.killLeader},
		{"freeze leader", fault.freezeLeader},
		{"kill standby", fault.killStandby},
	}
	processKinds = slices.Concat(sidecarKinds, []kind{
		{"kill broker", fault.killBroker},
		{"freeze broker", fault.freezeBroker},
		{"kill store", fault.killStore},
		{"freeze store", fault.freezeStore},
	})
	otherKinds = []kind{
		{"unload log", fault.unloadLog},
		{"compact log", fault.compactLog},
	}
	linkKind = kind{"black-hole link", fault.blackholeLink}
)

func until(ctx context.Context, what string, check func(context.Context) error) error {
	return lab.Until(ctx, 2*expect.Patience, what, check)
}

// leader waits for a leader other than not.
func (f fault) leader(ctx context.Context, not *lab.Sidecar) (leader *lab.Sidecar, err error) {
	err = until(ctx, "a leader", func(ctx context.Context) (err error) {
		leader, _, err = expect.Leader(ctx, f.cluster)
		if err == nil && leader == not {
			err = errors.New("it is still " + not.Name)
		}
		return err
	})
	return leader, err
}

func (f fault) kill(ctx context.Context, p *lab.Process) error {
	if !p.Running() {
		return fmt.Errorf("%s had exited by itself", p.Name)
	}
	p.Kill()
	return errors.Join(pause(ctx, f.hold), p.Start())
}

func (f fault) killLeader(ctx context.Context) error {
	leader, err := f.leader(ctx, nil)
	if err != nil {
		return err
	}
	return f.kill(ctx, leader.Process)
}

func (f fault) standby(ctx context.Context) (*lab.Sidecar, error) {
	leader, err := f.leader(ctx, nil)
	if leader == f.cluster.Sidecars[0] {
		return f.cluster.Sidecars[1], err
	}
	return f.cluster.Sidecars[0], err
}

func (f fault) killStandby(ctx context.Context) error {
	standby, err := f.standby(ctx)
	if err != nil {
		return err
	}
	return f.kill(ctx, standby.Process)
}

func (f fault) killBroker(ctx context.Context) error {
	if err := f.kill(ctx, f.broker.Process); err != nil {
		return err
	}
	return f.broker.WaitReady(ctx)
}

func (f fault) killStore(ctx context.Context) error {
	return f.kill(ctx, f.cluster.StoreServer())
}

// freezeLeader lasts until the standby has taken over.
func (f fault) freezeLeader(ctx context.Context) error {
	leader, err := f.leader(ctx, nil)
	if err == nil {
		err = leader.Freeze()
	}
	if err != nil {
		return err
	}
	_, err = f.leader(ctx, leader)
	return errors.Join(err, leader.Thaw())
}

func (f fault) freezeBroker(ctx context.Context) error {
	return f.freeze(ctx, f.broker.Process, func(ctx context.Context) error {
		return f.broker.Admin.Call(ctx, get, "/admin/v2/brokers/ready", nil, nil)
	})
}

func (f fault) freezeStore(ctx context.Context) error {
	return f.freeze(ctx, f.cluster.StoreServer(), func(ctx context.Context) error {
		if f.cluster.Oxia != nil {
			return awaitGreeting(ctx, f.cluster.Oxia.Servers[0].Addr)
		}
		_, err := f.cluster.ZooKeeper.Members[0].Ask("srvr")
		return err
	})
}

// awaitGreeting waits for the settings that a server of HTTP/2 sends unasked.
func awaitGreeting(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
}

// freeze expects a question to meet silence.
func (f fault) freeze(ctx context.Context, p *lab.Process, ask func(context.Context) error) error {
	if err := p.Freeze(); err != nil {
		return err
	}
	frozen, cancel := context.WithTimeout(ctx, f.hold)
	defer cancel()
	if err := ask(frozen); !os.IsTimeout(err) {
		return errors.Join(fmt.Errorf("%s was frozen, yet not silent", p.Name), err, p.Thaw())
	}
	<-frozen.Done()
	return p.Thaw()
}

// unloadLog and compactLog wait for a broker that is down.
func (f fault) unloadLog(ctx context.Context) error {
	return until(ctx, "the unload", func(ctx context.Context) error {
		return f.cluster.Admin.Call(ctx, put, logPath(f.cluster)+"/unload", nil, nil)
	})
}

func (f fault) compactLog(ctx context.Context) error {
	path, asked := logPath(f.cluster)+"/compaction", false
	return until(ctx, "the compaction", func(ctx context.Context) error {
		var compaction struct{ Status, LastError string }
		err := f.cluster.Admin.Call(ctx, get, path, nil, &compaction)
		switch {
		case err != nil, asked && compaction.Status == "SUCCESS":
			return err
		case compaction.Status != "RUNNING": // another fault may have ended it
			err = f.cluster.Admin.Call(ctx, put, path, nil, nil)
			asked = err == nil
		}
		return errors.Join(fmt.Errorf("%+v", compaction), err)
	})
}

// blackholeLink lasts until the cluster has noticed.
func (f fault) blackholeLink(ctx context.Context) error {
	if err := f.Blackhole(f.cluster.Name, f.peer.Name); err != nil {
		return err
	}
	err := until(ctx, "the link is down", func(ctx context.Context) error {
		_, s, err := expect.Leader(ctx, f.cluster)
		if err == nil && !broken(s, f.peer.Name) {
			err = fmt.Errorf("%+v", s.Links)
		}
		return err
	})
	return errors.Join(err, pause(ctx, f.hold), f.Heal(f.cluster.Name, f.peer.Name))
}
