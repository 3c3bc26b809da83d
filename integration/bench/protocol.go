package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/wal"
)

// writer is a session that edits one namespace again and again.
type writer struct {
	conn    *zk.Conn
	path    string
	cluster string
	logged  bool // it goes through the gateway
	writes  int
}

func (w *writer) document() []byte { return namespaceDocument(w.cluster, finalTTL+w.writes) }

func (w *writer) write() error {
	w.writes++
	if w.logged {
		return insist(w.conn, &zk.SetDataRequest{Path: w.path, Data: w.document(), Version: -1})
	}
	_, err := w.conn.Set(w.path, w.document(), -1)
	return err
}

// check proves that each write was made once.
func (w *writer) check() error {
	data, stat, err := w.conn.Get(w.path)
	if err != nil {
		return err
	}
	return require(int(stat.Version) == w.writes && bytes.Equal(data, w.document()), "%s has version %d after %d writes, and holds %s", w.path, stat.Version, w.writes, data)
}

// newWriters creates the data set through addr, and opens a session for each namespace.
func newWriters(ctx context.Context, d dataSet, addr, root string, like writer) (writers []*writer, err error) {
	conn, err := dial(ctx, addr)
	if err == nil {
		err = makeParents(conn, root+d[0][0].path)
	}
	for i, level := range d {
		for _, z := range level {
			if err == nil {
				err = insist(conn, &zk.CreateRequest{Path: root + z.path, Data: z.data, Acl: openACL})
			}
			if err == nil && i == len(d)-1 {
				w := like
				w.path = root + z.path
				w.conn, err = dial(ctx, addr)
				writers = append(writers, &w)
			}
		}
	}
	return writers, err
}

// protocol measures the gateway of a cluster that has no links.
func (s *stage) protocol(ctx context.Context, c *lab.Cluster) error {
	ctx, cancel := context.WithCancel(ctx) // ends the sessions
	defer cancel()
	d, sidecar := namespaceSet(c.Name, s.writers), c.Sidecars[0]
	ours, err := newWriters(ctx, d, c.GatewayAddrs[0], c.Store.Chroot(), writer{cluster: c.Name, logged: true})
	if err != nil {
		return err
	}
	bare, err := newWriters(ctx, d, zooKeeperOf(c), bareRoot+"/protocol", writer{cluster: c.Name})
	if err != nil {
		return err
	}
	heard, err := newWriters(ctx, d.inLocalTenant(), zooKeeperOf(c), c.Store.Chroot(), writer{cluster: c.Name})
	if err != nil {
		return err
	}
	publish, err := barePublisher(ctx, c, d)
	if err != nil {
		return err
	}
	forwarder, err := startForwarder(s.labs[0], zooKeeperOf(c))
	if err != nil {
		return err
	}
	forwarded, err := dial(ctx, forwarder)
	if err != nil {
		return err
	}
	m, err := newMarker(ctx, c)
	if err != nil {
		return err
	}
	before, err := statusOf(ctx, sidecar)
	if err != nil {
		return err
	}
	read := func(conn *zk.Conn) func() error {
		return func() error { _, _, err := conn.Get(ours[0].path); return err }
	}

	if err := s.warmUp(ctx, "the writers", s.rate(m, ours), s.rate(m, bare), s.rate(m, ours), s.rate(m, ours[:1])); err != nil {
		return err
	}
	many, err := s.compare(ctx, s.repeats, s.profiled("protocol-writers", s.rate(m, ours), sidecar), s.rate(m, bare), s.profiled("protocol-heard", s.rate(m, heard)))
	if err != nil {
		return err
	}
	floor := func(w *writer) func() error { return func() error { return errors.Join(publish(), w.write()) } }
	one, err := s.compare(ctx, s.repeats, s.profiled("protocol-write", s.latencies(ours[0].write, floor(bare[0]), floor(heard[0])), sidecar))
	if err != nil {
		return err
	}
	reads, err := s.compare(ctx, s.repeats, s.profiled("protocol-read", s.latencies(read(ours[0].conn), read(forwarded)), sidecar))
	if err != nil {
		return err
	}

	viaStandby, err := s.throughStandby(ctx, c, ours[0], read(forwarded))
	if err != nil {
		return err
	}

	after, err := statusOf(ctx, sidecar)
	var writes uint64
	for i := range ours {
		err = errors.Join(err, ours[i].check(), bare[i].check(), heard[i].check())
		writes += uint64(ours[i].writes)
	}
	logged := after.Log.Sequence - before.Log.Sequence
	if err := errors.Join(err, require(logged >= writes, "the log gained %d records from %d writes", logged, writes)); err != nil {
		return err
	}
	const oneWrite, beforeHeard = "One write at the ZooKeeper protocol, p50", ", without the wait for the broker"
	writers := fmt.Sprintf("%d writers at the ZooKeeper protocol", s.writers)
	s.report(
		row{oneWrite, "ms", one[0][0], "a publish and a setData, heard by the broker", one[0][2], atMost(1.25)},
		row{oneWrite, "ms", one[0][0], "the same, unheard", one[0][1], goal{}},
		viaStandby,
		row{writers, "a second", many[0][untilHeard], "bare ZooKeeper, heard by the broker", many[2][untilHeard], atLeast(0.5)},
		row{writers + beforeHeard, "a second", many[0][untilStored], "the same", many[2][untilStored], goal{}},
		row{writers + beforeHeard, "a second", many[0][untilStored], "bare ZooKeeper, unheard", many[1][untilStored], goal{}},
		row{"A read through the gateway, p50", "ms", reads[0][0], "a TCP forwarder", reads[0][1], atMost(1.15)},
	)
	return nil
}

// throughStandby has the standby run in all turns, since it also reads each record.
func (s *stage) throughStandby(ctx context.Context, c *lab.Cluster, w *writer, roundTrip func() error) (row, error) {
	standby := c.Sidecars[1]
	if err := standby.Start(); err != nil {
		return row{}, err
	}
	_, err := awaitStatus(ctx, standby, "to stand by", func(st status.Sidecar) bool { return st.Role == status.Standby && st.Ready })
	if err != nil {
		return row{}, err
	}
	direct := w.conn
	indirect, err := dial(ctx, c.GatewayAddrs[1])
	if err != nil {
		return row{}, err
	}
	defer indirect.Close()
	defer func() { w.conn = direct }()
	via := func(conn *zk.Conn) func() error {
		return func() error {
			w.conn = conn
			return w.write()
		}
	}
	f, err := s.compare(ctx, s.repeats, s.profiled("protocol-standby", s.latencies(via(indirect), via(direct), roundTrip), c.Sidecars...))
	if err != nil {
		return row{}, err
	}
	var ideal []float64
	for repeat, write := range f[0][1] {
		ideal = append(ideal, write+f[0][2][repeat])
	}
	return row{"One write through a standby, p50", "ms", f[0][0], "one through the leader, and a forwarded read", ideal, atMost(1)}, standby.Stop()
}

// barePublisher returns a call that publishes one edit's record to a topic that nobody reads, until ctx ends.
func barePublisher(ctx context.Context, c *lab.Cluster, d dataSet) (func() error, error) {
	var record wal.Message
	keep := func(m wal.Message) { record = m }
	if err := newScribe(c.Name).writeAll(d, keptRequests, keep, keep); err != nil {
		return nil, err
	}
	client, err := pulsarClient(c)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, client.Close)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "persistent://public/default/floor", DisableBatching: true})
	return func() error {
		_, err := producer.Send(ctx, &pulsar.ProducerMessage{Key: record.Key, Payload: record.Payload})
		return err
	}, err
}

// latencies gives the median time of each call, made over and over. They take turns
// many times a second, since the disk's speed drifts by more than they differ.
func (s *stage) latencies(calls ...func() error) side {
	const turn, minRounds = 50 * time.Millisecond, 3
	return func(context.Context) ([]float64, error) {
		samples := make([][]float64, len(calls))
		for round, start := 0, time.Now(); round < minRounds || time.Since(start) < s.span*time.Duration(len(calls)); round++ {
			for _, i := range turns(round, len(calls)) {
				for end := time.Now().Add(turn); time.Now().Before(end); {
					began := time.Now()
					if err := calls[i](); err != nil {
						return nil, err
					}
					samples[i] = append(samples[i], millis(time.Since(began)))
				}
			}
		}
		medians := make([]float64, len(calls))
		for i := range samples {
			medians[i] = median(samples[i])
		}
		return medians, nil
	}
}

// rate gives the writes a second of writers that each have one in flight, by each of the marker's measures.
func (s *stage) rate(m *marker, writers []*writer) side {
	total := func() (writes int) {
		for _, w := range writers {
			writes += w.writes
		}
		return writes
	}
	return func(ctx context.Context) ([]float64, error) {
		before := total()
		figures, err := m.time(ctx, func(ctx context.Context) error {
			began := time.Now()
			return eachAtOnce(ctx, writers, func(_ context.Context, w *writer) error {
				for {
					if err := w.write(); err != nil || time.Since(began) >= s.span {
						return err
					}
				}
			})
		})
		for i, seconds := range figures {
			figures[i] = float64(total()-before) / seconds
		}
		return figures, err
	}
}
