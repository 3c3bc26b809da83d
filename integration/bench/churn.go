package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/status"
	"geosync/internal/store"
)

const (
	churnRounds = 10
	// churnBatch is how many writes share a multi, as a busy broker's do.
	churnBatch = 200
	// level is what passes for no growth, given the collector's slack.
	level = 1.25
	// levelInTerms allows for the buffers of the last terms, which the collector has yet to give back.
	levelInTerms = 2
)

// weight is what a cluster's history has come to.
type weight struct{ residentMiB, logKiB, startSeconds float64 }

// churner is a cluster with no links. Its first sidecar leads throughout, so that a leak shows.
type churner struct {
	*stage
	*lab.Cluster
	federation *lab.Federation
	conn       *zk.Conn
	data       dataSet
}

func (s *stage) churning(ctx context.Context) error {
	f, err := s.federation(ctx, lab.ClusterOptions{Sidecars: 2}, []string{"east", "north", "west"})
	if err != nil {
		return err
	}
	s.noteRelease(f.Clusters[0])
	topics := fmt.Sprintf("%d rounds of %s topics", churnRounds, commas(s.churned))
	for i, part := range []struct {
		name string
		step func(c *churner, ctx context.Context, round int) error
		most float64
	}{
		{topics + " with the same names", func(c *churner, ctx context.Context, _ int) error { return c.makeAndDelete(ctx, 0) }, level},
		{topics + " with new names", (*churner).makeAndDelete, churnRounds},
		{commas(s.terms) + " terms on one key", (*churner).passTerms, levelInTerms},
	} {
		c := &churner{stage: s, Cluster: f.Clusters[i], federation: f}
		first, last, err := c.run(ctx, part.step)
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		const early = "after a tenth"
		s.report(
			row{"The leader's memory after " + part.name, "MiB", []float64{last.residentMiB}, early, []float64{first.residentMiB}, atMost(part.most)},
			row{"The compacted log after " + part.name, "KiB", []float64{last.logKiB}, early, []float64{first.logKiB}, atMost(part.most)},
			row{"Start-up after " + part.name, "s", []float64{last.startSeconds}, early, []float64{first.startSeconds}, atMost(part.most)},
		)
	}
	return nil
}

// run returns the weights after the first round and after the last.
func (c *churner) run(ctx context.Context, step func(*churner, context.Context, int) error) (first, last weight, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.data = topicSet(c.Name, c.churned)
	if err := startLoaded(ctx, c.Cluster, c.data[:len(c.data)-1]); err != nil {
		return first, last, err
	}
	leader := c.Sidecars[0]
	if err := leader.Start(); err != nil {
		return first, last, err
	}
	defer c.Brokers[0].Kill()
	defer leader.Kill()
	if _, err := awaitStatus(ctx, leader, "to lead", leads); err != nil {
		return first, last, err
	}
	c.conn, err = dial(ctx, c.GatewayAddrs[0])
	for round := 0; round < churnRounds && err == nil; round++ {
		err = step(c, ctx, round)
		c.logf("round %d is over", round+1)
		if round == 0 && err == nil {
			first, err = c.weigh(ctx)
		}
	}
	if err == nil {
		last, err = c.weigh(ctx)
	}
	return first, last, err
}

func (c *churner) makeAndDelete(_ context.Context, round int) error {
	for _, op := range []func(path string, data []byte) any{
		func(path string, data []byte) any { return &zk.CreateRequest{Path: path, Data: data, Acl: openACL} },
		func(path string, _ []byte) any { return &zk.DeleteRequest{Path: path, Version: -1} },
	} {
		for chunk := range slices.Chunk(c.data[len(c.data)-1], churnBatch) {
			var ops []any
			for _, z := range chunk {
				ops = append(ops, op(fmt.Sprint(c.Store.Chroot(), z.path, "-", round), z.data))
			}
			if err := insist(c.conn, ops...); err != nil {
				return err
			}
		}
	}
	return nil
}

// passTerms deposes the leader again and again, and has each of its terms edit one namespace.
func (c *churner) passTerms(ctx context.Context, round int) error {
	election := store.ElectionPath(c.Name)
	count := c.terms / churnRounds
	for i := range count {
		candidates, err := c.Store.Dump(election)
		if err != nil {
			return err
		}
		led := strings.Count(c.Sidecars[0].Log(), "msg=leading")
		for path := range candidates {
			if path != election {
				err = errors.Join(err, c.Store.Delete(path))
			}
		}
		err = errors.Join(err, lab.Until(ctx, patience, "the next term", func(context.Context) error {
			return require(strings.Count(c.Sidecars[0].Log(), "msg=leading") > led, "none has begun")
		}))
		edit := &zk.SetDataRequest{Path: c.Store.Chroot() + c.data[1][0].path, Data: namespaceDocument(c.Name, finalTTL+1+round*count+i), Version: -1}
		if err := errors.Join(err, insist(c.conn, edit)); err != nil {
			return err
		}
	}
	return nil
}

// weigh compacts the log, and starts a standby on it.
func (c *churner) weigh(ctx context.Context) (w weight, err error) {
	leader, standby := c.Sidecars[0], c.Sidecars[1]
	result, err := c.federation.Run(ctx, "log", "compact", "--cluster", c.Name)
	if err := errors.Join(err, require(result.Status == 0, "%s", result), awaitRest(ctx, leader)); err != nil {
		return w, err
	}
	var stats struct{ CompactedLedger struct{ Size float64 } }
	logErr := c.Admin.Call(ctx, http.MethodGet, "/admin/v2/persistent/geosync/wal/"+c.Name+"/internalStats", nil, &stats)
	memory, memoryErr := residentMiB(leader.Process)
	head, headErr := statusOf(ctx, leader)
	began := time.Now()
	if err := errors.Join(logErr, memoryErr, headErr, standby.Start()); err != nil {
		return w, err
	}
	_, err = awaitStatus(ctx, standby, "to read the log", func(st status.Sidecar) bool { return st.Log.Sequence >= head.Log.Sequence })
	w = weight{memory[0], stats.CompactedLedger.Size / 1024, time.Since(began).Seconds()}
	return w, errors.Join(err, standby.Stop())
}
