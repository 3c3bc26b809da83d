package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"geosync/integration/internal/lab"
)

// onOneCluster measures a cluster that has no links. Its standby runs only where a row needs it.
func (s *stage) onOneCluster(ctx context.Context) error {
	f, err := s.federation(ctx, lab.ClusterOptions{Sidecars: 2}, []string{"west"})
	if err != nil {
		return err
	}
	c := f.Clusters[0]
	s.noteRelease(c)
	err = c.Start(ctx)
	if err == nil {
		err = c.Sidecars[1].Stop()
	}
	if err == nil {
		_, err = awaitStatus(ctx, c.Sidecars[0], "to lead", leads)
	}
	if err == nil && s.wants("protocol") {
		s.logf("measuring at the ZooKeeper protocol")
		err = s.protocol(ctx, c)
	}
	if err == nil && s.wants("large") {
		err = s.largeEdits(ctx, f)
	}
	return err
}

// withBacklogs measures on west. The others only hold logs for it to catch up on.
func (s *stage) withBacklogs(ctx context.Context) error {
	names := []string{"west"}
	if s.wants("catchup", "distance", "idle") {
		names = append(names, "east")
	}
	if s.wants("catchup") {
		names = append(names, "north")
	}
	if s.wants("topics") {
		names = append(names, "south")
	}
	f, err := s.federation(ctx, lab.ClusterOptions{}, names)
	if err != nil {
		return err
	}
	west := f.Clusters[0]
	s.noteRelease(west)
	err = eachAtOnce(ctx, f.Clusters, func(ctx context.Context, c *lab.Cluster) error {
		if c == west {
			return c.Start(ctx)
		}
		d, _ := s.backlog(c.Name)
		return startLoaded(ctx, c, d)
	})
	if err == nil {
		s.logf("loading and compacting the logs")
		err = eachAtOnce(ctx, f.Clusters[1:], s.loadSource)
	}
	if err == nil {
		_, err = awaitStatus(ctx, west.Sidecars[0], "to lead", leads)
	}
	if err == nil {
		err = f.RegisterClusters(ctx) // or their tenants would be held
	}
	if err == nil && s.wants("catchup", "distance") {
		err = s.catchUp(ctx, f)
	}
	if err == nil && s.wants("topics") {
		err = s.catchUpOnTopics(ctx, f)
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
