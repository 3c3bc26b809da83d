package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"geosync/internal/api"
	"geosync/internal/status"
)

func TestACommandWorksThroughOneAddressAndReadsNoFileThatItIsToldOf(t *testing.T) {
	private := writeConfig(t, "a-secret-of-this-host")
	mux := http.NewServeMux()
	answer := func(pattern string, document any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if shown := r.Header.Get("Authorization"); shown != "" {
				t.Errorf("the command has sent %q", shown)
			}
			_ = json.NewEncoder(w).Encode(document)
		})
	}
	answer("POST /geosync/v1/config", api.File{Cluster: "east", Text: fmt.Sprintf(`
clusters: {east: {store: z.invalid, pulsar: "pulsar://p.invalid", admin: "http://p.invalid", api: "http://s.invalid"}}
links: []
operatorTokenFile: %s`, private)})
	answer("GET /geosync/v1/sidecars/east/0/v1/status", status.Sidecar{Cluster: "east", Role: status.Leader, Ready: true})
	server := httptest.NewServer(mux)
	defer server.Close()
	address := server.URL + "/geosync/"

	t.Setenv("GEOSYNC_CONFIG", "missing.yaml")
	invoke(t, "status", "--api", address).expect(t, exitOK, "1/1")
	invoke(t, "status", "--api", server.URL).expect(t, 1, "cannot learn the configuration", "HTTP 404")
	invoke(t, "status", "--api", "localhost:7070").expect(t, exitUsage, "write it like http://localhost:7070")
	invoke(t, "status", "--api", address, "--config", "f.yaml").expect(t, exitUsage, "either --api URL or --config FILE")
	invoke(t, "plan", "--api", address).expect(t, exitUsage, "plan does not work through the sidecars")
	secure := httptest.NewUnstartedServer(mux)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	invoke(t, "status", "--api", secure.URL).expect(t, 1, "GEOSYNC_CA_FILE names")
	invoke(t, "status", "--api", "http://"+secure.Listener.Addr().String()).expect(t, 1, "the sidecar has TLS")
	t.Setenv("GEOSYNC_API", address)
	invoke(t, "status").expect(t, exitOK, "1/1")
	invoke(t, "grant", "peer-*").expect(t, exitUsage, "could match many roles")
	invoke(t, "status", "--config", "other.yaml").expect(t, exitUsage, "other.yaml")
	invoke(t, "plan").expect(t, exitUsage, "missing.yaml")
}

func TestPlanReadsNoStoreForTwoClusters(t *testing.T) {
	const inner = `store: z.invalid, pulsar: "pulsar://p.invalid", admin: "http://p.invalid", api: "http://s.invalid"`
	file := writeConfig(t, fmt.Sprintf(`{links: [], clusters: {
  east: {%s, external: {api: "http://east.invalid"}}, west: {%[1]s, external: {api: "http://west.invalid"}}}}`, inner))
	invoke(t, "plan", "--config", file).expect(t, exitUsage, "east and west are both called zk:z.invalid:2181")
}
