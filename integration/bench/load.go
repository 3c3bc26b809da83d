package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/wal"
	"geosync/wal/topic"
)

const loadGroup = 2000

func pulsarClient(c *lab.Cluster) (pulsar.Client, error) {
	return pulsar.NewClient(pulsar.ClientOptions{
		URL: c.ServiceURL(), MetricsRegisterer: prometheus.NewRegistry(), Logger: log.DefaultNopLogger(),
	})
}

func brokerOf(c *lab.Cluster) *admin.Client {
	return admin.New(c.AdminURL(), c.Name, slog.New(slog.DiscardHandler))
}

// loadStore writes a data set straight into a cluster's ZooKeeper.
func loadStore(ctx context.Context, c *lab.Cluster, d dataSet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx, zooKeeperOf(c))
	if err != nil {
		return err
	}
	return d.create(conn, c.Store.Chroot())
}

// loadLog gives a cluster that never had a sidecar the log and the checkpoint of a data set.
// The first leader proves them, since it checks the running checksum before it serves.
func loadLog(ctx context.Context, c *lab.Cluster, d dataSet, writes int) error {
	target, err := topic.Open(topic.Options{Cluster: c.Name, URL: c.ServiceURL(), Admin: brokerOf(c)})
	if err != nil {
		return err
	}
	defer target.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	writer, err := target.Acquire(ctx, true)
	if err != nil {
		return err
	}
	defer writer.Close()
	var group []wal.Message
	add := func(m wal.Message) {
		group = append(group, m)
		if len(group) == loadGroup {
			_ = writer.Append(ctx, group) // after a failure the last one fails too
			group = nil
		}
	}
	s := newScribe(c.Name)
	if err := errors.Join(s.writeAll(d, writes, add, add), writer.Append(ctx, group)); err != nil {
		return fmt.Errorf("load the log of %s: %w", c.Name, err)
	}
	return c.Store.Put(store.CheckpointPath(c.Name), core.Checkpoint{Log: s.head.Log, Applied: s.head.Seq}.Encode())
}

// startLoaded fills ZooKeeper before the broker boots, which spares it an event for each key. It starts no sidecar.
func startLoaded(ctx context.Context, c *lab.Cluster, d dataSet) error {
	if err := c.Init(ctx); err != nil {
		return err
	}
	if err := loadStore(ctx, c, d); err != nil {
		return err
	}
	if err := startWithoutSidecars(ctx, c); err != nil {
		return err
	}
	// It reads every namespace at boot, and admin calls wait behind that.
	return require(awaitQuiet(ctx, []*lab.Process{c.Brokers[0].Process}, 0.1, time.Second, patience), "the broker of %s does not come to rest", c.Name)
}

// startWithoutSidecars boots clusters whose brokers go straight to ZooKeeper, and so serve while no sidecar runs.
func startWithoutSidecars(ctx context.Context, clusters ...*lab.Cluster) error {
	return eachAtOnce(ctx, clusters, func(ctx context.Context, c *lab.Cluster) error {
		c.UseGateway(false)
		if err := c.Init(ctx); err != nil {
			return err
		}
		if err := c.StartBrokers(); err != nil {
			return err
		}
		return c.WaitReady(ctx)
	})
}
