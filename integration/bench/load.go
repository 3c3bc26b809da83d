package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/integration/internal/lab"
	"geosync/internal/admin"
	"geosync/internal/core"
	"geosync/wal"
)

func pulsarClient(c *lab.Cluster) (pulsar.Client, error) {
	return pulsar.NewClient(pulsar.ClientOptions{
		URL: c.ServiceURL(), MetricsRegisterer: prometheus.NewRegistry(), Logger: pulsarlog.DefaultNopLogger(),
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
	if err := brokerOf(c).CreateLog(ctx); err != nil {
		return err
	}
	client, err := pulsarClient(c)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// What stays is written as a leader writes it. What compaction will remove is packed, to save time and disk.
	single, err := client.CreateProducer(pulsar.ProducerOptions{Topic: admin.LogTopic(c.Name), SendTimeout: -1, DisableBatching: true, MaxPendingMessages: 10_000})
	if err != nil {
		return err
	}
	packed, err := client.CreateProducer(pulsar.ProducerOptions{Topic: admin.LogTopic(c.Name), SendTimeout: -1, CompressionType: pulsar.LZ4, MaxPendingMessages: 10_000})
	if err != nil {
		return err
	}
	var unanswered sync.WaitGroup
	current := single
	drain := func() {
		if err := current.FlushWithCtx(ctx); err != nil {
			fail(err)
		}
		answered := make(chan struct{})
		go func() { unanswered.Wait(); close(answered) }()
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
	via := func(producer pulsar.Producer) func(wal.Message) {
		return func(m wal.Message) {
			if producer != current { // only one producer's messages keep their order
				drain()
				current = producer
			}
			if ctx.Err() != nil {
				return
			}
			unanswered.Add(1)
			producer.SendAsync(ctx, &pulsar.ProducerMessage{Key: m.Key, Payload: m.Payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				defer unanswered.Done()
				if err != nil {
					fail(err)
				}
			})
		}
	}
	s := newScribe(c.Name)
	err = s.writeAll(d, writes, via(packed), via(single))
	drain()
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return fmt.Errorf("load the log of %s: %w", c.Name, err)
	}
	return c.Store.Put(checkpointPath(c), core.Checkpoint{Log: s.head.Log, Applied: s.head.Seq}.Encode())
}

func checkpointPath(c *lab.Cluster) string { return "/geosync/" + c.Name + "/checkpoint" }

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
