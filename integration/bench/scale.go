package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

// The measures of a life.
const (
	startSeconds = iota
	residentMebibytes
	peakMebibytes
	scanSeconds
	takeoverMillis
)

// site is a cluster of one size, with two sidecars and no links.
type site struct {
	*lab.Cluster
	keys    int
	probe   writer // edits one of its namespaces
	heapMiB float64
}

// atScale gives each size a cluster of its own, so that the sizes can take turns.
func (s *stage) atScale(ctx context.Context) error {
	f, err := s.federation(ctx, lab.ClusterOptions{Sidecars: 2}, []string{"east", "north", "west"})
	if err != nil {
		return err
	}
	s.noteRelease(f.Clusters[0])
	full, tenth, least := &site{Cluster: f.Clusters[0], keys: s.keys}, &site{Cluster: f.Clusters[1], keys: s.keys / 10}, &site{Cluster: f.Clusters[2], keys: max(s.keys/1000, 3)}
	if err := eachAtOnce(ctx, []*site{full, tenth, least}, func(ctx context.Context, c *site) error { return c.load(ctx) }); err != nil {
		return err
	}
	full.heapMiB, err = zooKeeperHeapMiB(ctx, full.Cluster)
	if err != nil {
		return err
	}
	// The largest does without, for time. That can only count against geosync.
	s.logf("warming up")
	if err := rehearse(ctx, s.life(tenth), s.life(least)); err != nil {
		return err
	}
	all, err := s.interleave(ctx, s.scaleRepeats, s.life(full), s.life(tenth), s.life(least))
	if err != nil {
		return err
	}
	at := func(c *site) string { return "at " + commas(c.keys) + " keys" }
	heap, heaps := "ZooKeeper's live heap", slices.Repeat([]float64{full.heapMiB}, s.scaleRepeats)
	s.report(
		row{"A resting leader's memory " + at(full), "MiB", all[0][residentMebibytes], heap, heaps, atMost(1)},
		row{"A resting leader's memory " + at(full), "MiB", all[0][residentMebibytes], at(tenth), all[1][residentMebibytes], atMost(11)},
		row{"A leader's peak memory " + at(full), "MiB", all[0][peakMebibytes], heap, heaps, atMost(1)},
		row{"A leader's peak memory " + at(full), "MiB", all[0][peakMebibytes], at(tenth), all[1][peakMebibytes], atMost(11)},
		row{"From ready to at rest " + at(full), "s", all[0][scanSeconds], at(tenth), all[1][scanSeconds], goal{}},
		row{"Start-up " + at(full), "s", all[0][startSeconds], at(tenth), all[1][startSeconds], atMost(11)},
		row{"A standby's takeover " + at(full), "ms", all[0][takeoverMillis], at(least), all[2][takeoverMillis], atMost(1)},
	)
	return nil
}

func (c *site) load(ctx context.Context) error {
	d := topicSet(c.Name, c.keys)
	c.probe = writer{path: c.Store.Chroot() + d[1][0].path, cluster: c.Name, logged: true}
	if err := startLoaded(ctx, c.Cluster, d); err != nil {
		return err
	}
	return loadLog(ctx, c.Cluster, d, 1)
}

// zooKeeperHeapMiB first pushes the bulk load out of the 500 latest transactions, which ZooKeeper keeps in its heap.
func zooKeeperHeapMiB(ctx context.Context, c *lab.Cluster) (float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx, zooKeeperOf(c))
	if err == nil {
		_, err = conn.Create(bareRoot, nil, zk.FlagPersistent, openACL)
	}
	for i := 0; i < 1000 && err == nil; i++ {
		_, err = conn.Set(bareRoot, nil, -1)
	}
	if err != nil {
		return 0, err
	}
	return liveHeapMiB(ctx, c.ZooKeeper.Members[0].Process)
}

// life starts a leader and then a standby, hands over from one to the other, and leaves neither running.
func (s *stage) life(c *site) side {
	leader, standby := c.Sidecars[0], c.Sidecars[1]
	return func(ctx context.Context) ([]float64, error) {
		began := time.Now()
		if err := leader.Start(); err != nil {
			return nil, err
		}
		start, err := s.profiled("scale-start", func(ctx context.Context) ([]float64, error) {
			st, err := awaitStatus(ctx, leader, "to lead", leads)
			return []float64{time.Since(began).Seconds()}, errors.Join(err, require(st.Log.Keys >= c.keys, "%s knows %d of %d keys", leader.Name, st.Log.Keys, c.keys))
		}, leader)(ctx)
		if err != nil {
			return nil, err
		}
		if err := standby.Start(); err != nil {
			return nil, err
		}
		memory, err := s.profiled("scale-scan", func(ctx context.Context) ([]float64, error) {
			if err := awaitRest(ctx, leader); err != nil {
				return nil, err
			}
			return residentMiB(leader.Process)
		}, leader)(ctx)
		if err != nil {
			return nil, err
		}
		rested := time.Since(began)
		takeover, err := s.takeover(ctx, c)
		if err != nil {
			return nil, err
		}
		s.logf("%s keys: start-up %.2f s, %.0f MiB, takeover %.0f ms", commas(c.keys), start[0], memory[0], takeover[0])
		return []float64{startSeconds: start[0], residentMebibytes: memory[0], peakMebibytes: memory[1], scanSeconds: rested.Seconds() - start[0], takeoverMillis: takeover[0]}, standby.Stop()
	}
}

// takeover gives the time from the leader's SIGTERM until the standby has committed a write as leader.
// A kill would add the session timeout, which is the same at any size and would hide the difference.
func (s *stage) takeover(ctx context.Context, c *site) ([]float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	leader, standby := c.Sidecars[0], c.Sidecars[1]
	head, err := statusOf(ctx, leader)
	if err != nil {
		return nil, err
	}
	if err := require(leads(head) && len(head.Problems) == 0, "%s is unwell: %+v", leader.Name, head); err != nil {
		return nil, err
	}
	_, err = awaitStatus(ctx, standby, "to read the log", func(st status.Sidecar) bool {
		return st.Role == status.Standby && st.Ready && st.Log.Sequence >= head.Log.Sequence
	})
	if err != nil {
		return nil, err
	}
	c.probe.conn, err = dial(ctx, c.GatewayAddrs[1])
	if err != nil {
		return nil, err
	}
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	return s.profiled("scale-takeover", func(ctx context.Context) ([]float64, error) {
		began := time.Now()
		var took time.Duration
		err := atOnce(ctx, func(context.Context) error { return leader.Stop() }, func(ctx context.Context) error {
			// An earlier write could still go to the old leader. The poll is the same at every size.
			for time.Since(began) < patience {
				st, err := statusOf(ctx, standby)
				if err == nil && st.Role == status.Leader {
					err = c.probe.write()
					took = time.Since(began)
					return errors.Join(err, c.probe.check())
				}
				if err != nil {
					return err
				}
				time.Sleep(2 * time.Millisecond)
			}
			return fmt.Errorf("%s did not take over", standby.Name)
		})
		return []float64{millis(took)}, err
	}, standby)(ctx)
}
