package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"geosync/internal/ops/change"
	"geosync/internal/ops/history"
)

func TestARevertThatFindsNothingSaysWhatItCouldNotSee(t *testing.T) {
	unseen := change.Change{Key: "topic:persistent://acme/orders/t", Action: change.Skip, Note: "the broker is silent"}
	routes := http.NewServeMux()
	routes.HandleFunc(history.RevertRoute.Path, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(history.Reverted{Changes: []change.Change{unseen}})
	})
	serveWest(t, routes)
	invoke(t, "revert", "acme/*", "--cluster", "west", "--since", "1h").expect(t, exitFailed, "lists no change", unseen.Key+": "+unseen.Note)
}

// serveWest configures one cluster, whose leading sidecar has these routes.
func serveWest(t *testing.T, routes *http.ServeMux) {
	t.Helper()
	routes.HandleFunc("/v1/status", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(leading("west")) })
	west := httptest.NewServer(routes)
	t.Cleanup(west.Close)
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t,
		"links: []\nclusters: {west: {store: west, pulsar: 'pulsar://west', admin: 'http://west', api: '"+west.URL+"'}}"))
}
