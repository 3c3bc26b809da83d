package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"geosync/integration/internal/lab"
)

// againstFloors measures on west. East and north only hold logs for it to catch up on.
func (s *stage) againstFloors(ctx context.Context) error {
	names := []string{"west"}
	if s.wants("catchup", "distance", "idle") {
		names = append(names, "east")
	}
	if s.wants("catchup") {
		names = append(names, "north")
	}
	f, err := s.federation(ctx, lab.ClusterOptions{}, names)
	if err != nil {
		return err
	}
	west, sources := f.Clusters[0], f.Clusters[1:]
	s.noteRelease(west)
	err = eachAtOnce(ctx, f.Clusters, func(ctx context.Context, c *lab.Cluster) error {
		if c == west {
			return c.Start(ctx)
		}
		return startWithoutSidecars(ctx, c)
	})
	if err == nil {
		_, err = awaitStatus(ctx, west.Sidecars[0], "to lead", leads)
	}
	if err == nil && s.wants("protocol") {
		s.logf("measuring at the ZooKeeper protocol")
		err = s.protocol(ctx, west)
	}
	if err == nil && len(sources) > 0 {
		s.logf("loading and compacting %s namespaces", commas(s.namespaces))
		writes := map[string]int{"east": 1, "north": s.history}
		err = eachAtOnce(ctx, sources, func(ctx context.Context, c *lab.Cluster) error { return s.loadSource(ctx, c, writes[c.Name]) })
	}
	if err == nil && s.wants("catchup", "distance") {
		err = s.catchUp(ctx, f)
	}
	if err == nil && s.wants("idle") {
		err = s.atRest(ctx, f)
	}
	return err
}

func (s *stage) noteRelease(c *lab.Cluster) {
	text := fmt.Sprintf("Rows without admin calls run on Pulsar %s.", c.Release)
	if !slices.Contains(s.releases, text) {
		s.releases = append(s.releases, text)
	}
}

// wipe makes a cluster that holds d a new one: no log, no checkpoint and none of those znodes.
// Its JVMs run on, and so stay warm.
func wipe(ctx context.Context, c *lab.Cluster, d dataSet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := dial(ctx, zooKeeperOf(c))
	if err != nil {
		return err
	}
	// The broker needs its gateway for this.
	if err := c.Admin.Call(ctx, http.MethodDelete, "/admin/v2/persistent/geosync/wal/"+c.Name+"?force=true", nil, nil); err != nil {
		return err
	}
	sidecar := c.Sidecars[0]
	if err := sidecar.Stop(); err != nil {
		return err
	}
	if err := errors.Join(d.delete(conn, c.Store.Chroot()), c.Store.Delete("/geosync/"+c.Name)); err != nil {
		return err
	}
	if err := sidecar.Start(); err != nil {
		return err
	}
	_, err = awaitStatus(ctx, sidecar, "to lead on a new log", leads)
	return err
}
