package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"geosync/compaction/guard"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/controls"
	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy/document"
)

// backlog returns what a source holds, and how often each of its namespaces was written.
func (s *stage) backlog(source string) (d dataSet, writes int) {
	switch source {
	case "north":
		return namespaceSet(source, s.namespaces), s.history
	case "south":
		return topicSet(source, s.namespaces), 1
	default:
		return namespaceSet(source, s.namespaces), 1
	}
}

// loadSource gives a cluster whose store has its backlog a compacted log and a leader.
func (s *stage) loadSource(ctx context.Context, c *lab.Cluster) error {
	d, writes := s.backlog(c.Name)
	if err := loadLog(ctx, c, d, writes); err != nil {
		return err
	}
	// Compacted before a leader reads it, which at full size spares a pass over the history.
	broker := brokerOf(c)
	if err := broker.Compact(ctx); err != nil {
		return err
	}
	var state admin.Compaction
	err := lab.Until(ctx, patience, "the compaction on "+c.Name, func(ctx context.Context) (err error) {
		wait.Sleep(ctx, 250*time.Millisecond) // the broker has enough to do
		state, err = broker.CompactionStatus(ctx)
		return errors.Join(err, require(state.Status != "RUNNING", "it is running"))
	})
	if err != nil {
		return err
	}
	if err := require(state.Status == "SUCCESS", "compaction on %s ended as %+v", c.Name, state); err != nil {
		return err
	}
	if err := c.StartSidecars(); err != nil {
		return err
	}
	if _, err := awaitStatus(ctx, c.Sidecars[0], "to lead", leads); err != nil {
		return err
	}
	if err := awaitRest(ctx, c.Sidecars[0]); err != nil {
		return err
	}
	var size guard.Compacted
	err = c.Sidecars[0].API.Call(ctx, http.MethodPost, controls.CompactRoute.Path, guard.Request{DryRun: true}, &size)
	return errors.Join(err, require(size.Before.Superseded <= 1, "the log of %s is not compacted: %+v", c.Name, size.Before)) // the leader's barrier
}

func (s *stage) catchUp(ctx context.Context, f *lab.Federation) error {
	m, err := newMarker(ctx, f.Cluster("west"))
	if err != nil {
		return err
	}
	sides := []side{s.catchUpFrom(f, m, "catchup", "east", 0)}
	if s.wants("catchup") {
		sides = append(sides, s.heardLoad(f, m, "east"), s.catchUpFrom(f, m, "catchup-history", "north", 0), s.bareCopy(f, m, "east"))
	}
	if s.wants("distance") {
		sides = append(sides, s.catchUpFrom(f, m, "distance-catchup", "east", s.roundTrip/2))
	}
	// Loading and compacting have warmed the sources. This warms west.
	if err := s.warmUp(ctx, "the catch-up", sides[0]); err != nil {
		return err
	}
	all, err := s.interleave(ctx, s.catchUpRepeats, sides...)
	if err != nil {
		return err
	}
	near, measure := all[0][untilHeard], fmt.Sprintf("Catch-up on %s namespaces", commas(s.namespaces))
	if s.wants("catchup") {
		s.report(
			row{measure, "s", near, heardBulkLoad, all[1][untilHeard], atMost(2)},
			row{"The same as " + bareCopy, "s", all[3][untilHeard], heardBulkLoad, all[1][untilHeard], goal{}},
			row{fmt.Sprintf("%s after %d times the history, compacted", measure, s.history), "s", all[2][untilHeard], "no history", near, atMost(1.1)},
		)
	}
	if s.wants("distance") {
		s.report(row{fmt.Sprintf("%s over a round trip of %g ms", measure, millis(s.roundTrip)), "s", all[len(all)-1][untilHeard], "no distance", near, atMost(1.25)})
	}
	return nil
}

func (s *stage) catchUpOnTopics(ctx context.Context, f *lab.Federation) error {
	m, err := newMarker(ctx, f.Cluster("west"))
	if err != nil {
		return err
	}
	ours := s.catchUpFrom(f, m, "catchup-topics", "south", 0)
	if err := s.warmUp(ctx, "the catch-up on topics", ours); err != nil {
		return err
	}
	all, err := s.interleave(ctx, s.catchUpRepeats, ours, s.heardLoad(f, m, "south"), s.bareCopy(f, m, "south"))
	if err != nil {
		return err
	}
	s.report(
		row{fmt.Sprintf("Catch-up on %s partitioned topics", commas(s.namespaces)), "s", all[0][untilHeard], heardBulkLoad, all[1][untilHeard], atMost(2)},
		row{"The same as " + bareCopy, "s", all[2][untilHeard], heardBulkLoad, all[1][untilHeard], goal{}},
	)
	return nil
}

// fill gives the marker's measures, from the call of start until all of d is in its cluster's store. Every side is timed by it.
func fill(m *marker, d dataSet, start func() error) side {
	families, root := d.families(), m.cluster.Store.Chroot()
	return func(ctx context.Context) ([]float64, error) {
		took, err := m.time(ctx, func(ctx context.Context) error {
			return atOnce(ctx,
				func(context.Context) error { return start() },
				func(ctx context.Context) error { return awaitFamilies(ctx, m.conn, root, families) },
			)
		})
		if err != nil {
			return nil, err
		}
		leaves := d[len(d)-1]
		last := leaves[len(leaves)-1]
		data, _, err := m.conn.Get(root + last.path)
		return took, errors.Join(err, require(document.Same(data, last.data), "%s holds %s", last.path, data))
	}
}

const heardBulkLoad = "a bulk load, heard by the broker"

// heardLoad writes the like of a source's backlog straight into west's store.
func (s *stage) heardLoad(f *lab.Federation, m *marker, source string) side {
	return s.loadBeside(f, m, "bulk-load", source, func(context.Context) error { return nil })
}

// loadBeside is heardLoad, while other work goes on that is timed with it.
func (s *stage) loadBeside(f *lab.Federation, m *marker, name, source string, work func(context.Context) error) side {
	d, _ := s.backlog(source)
	d = d.inLocalTenant()
	west := f.Cluster("west")
	root := west.Store.Chroot()
	return func(ctx context.Context) ([]float64, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		conn, err := dial(ctx, m.conn.Server())
		if err != nil {
			return nil, err
		}
		load := func(context.Context) error { return d.create(conn, root) }
		took, err := s.profiled(name, fill(m, d, func() error { return atOnce(ctx, load, work) }))(ctx)
		if err != nil {
			return nil, err
		}
		s.logf("%s: %.1f s, and heard after %.1f s", name, took[untilStored], took[untilHeard])
		return took, d.delete(conn, root)
	}
}

// catchUpFrom links a source to west, and makes west new again afterwards.
func (s *stage) catchUpFrom(f *lab.Federation, m *marker, name, source string, oneWay time.Duration) side {
	west := f.Cluster("west")
	d, _ := s.backlog(source)
	timed := s.profiled(name, fill(m, d, func() error { return relink(f, source+" -> west") }), west.Sidecars[0])
	return func(ctx context.Context) ([]float64, error) {
		f.SetDelay(source, "west", oneWay)
		defer f.SetDelay(source, "west", 0)
		took, err := timed(ctx)
		if err != nil {
			return nil, err
		}
		s.logf("%s: %.1f s, and heard after %.1f s", name, took[untilStored], took[untilHeard])
		after, err := statusOf(ctx, west.Sidecars[0])
		isWhole := after.Log.Keys >= d.keys() && after.Holds == 0
		if err := errors.Join(err, require(isWhole, "west has logged %d of %d keys, and holds %d", after.Log.Keys, d.keys(), after.Holds), relink(f)); err != nil {
			return nil, err
		}
		return took, wipe(ctx, west, d)
	}
}
