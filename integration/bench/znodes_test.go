//go:build integration

package main

import (
	"testing"

	"geosync/integration/internal/lab"
)

func TestASetIsDeletedThoughAContainerWasReaped(t *testing.T) {
	server, err := lab.ForTest(t).StartZooKeeper(t.Context(), lab.ZooKeeperOptions{Name: "bench"})
	lab.Must(t, err)
	conn, err := dial(t.Context(), server.Addrs()[0])
	lab.Must(t, err)
	lab.Must(t, dataSet{{{path: "/left"}}}.create(conn, ""))

	lab.Must(t, dataSet{{{path: "/reaped"}, {path: "/left"}}}.delete(conn, ""))

	exists, _, err := conn.Exists("/left")
	lab.Must(t, err)
	if exists {
		t.Error("the other container is left")
	}
}
