package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/secret/secrettest"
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
	invoke(t, "status", "--api", server.URL).expect(t, exitFailed, "cannot learn the configuration", "HTTP 404")
	invoke(t, "status", "--api", "localhost:7070").expect(t, exitUsage, "write it like http://localhost:7070")
	invoke(t, "status", "--api", address, "--config", "f.yaml").expect(t, exitUsage, "either --api URL or --config FILE")
	invoke(t, "plan", "--api", address).expect(t, exitUsage, "plan does not work through the sidecars")
	secure := httptest.NewUnstartedServer(mux)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	invoke(t, "status", "--api", secure.URL).expect(t, exitFailed, "GEOSYNC_CA_FILE names")
	invoke(t, "status", "--api", "http://"+secure.Listener.Addr().String()).expect(t, exitFailed, "the sidecar has TLS")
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

func TestACommandPrefersItsOwnCredentialToTheSharedToken(t *testing.T) {
	cfg := &configs.Config{OperatorTokenFile: filepath.Join(t.TempDir(), "token")}
	secrettest.Write(t, cfg.OperatorTokenFile, "first\nsecond\n")
	own, both := secrettest.NewAuthority(t).Issue(t, "alice"), filepath.Join(t.TempDir(), "both.pem")
	secrettest.Copy(t, both, own.CertFile, own.KeyFile)
	for _, c := range []struct{ token, cert, key, shown, failure string }{
		{shown: "first"},
		{token: "mine\n", shown: "mine"},
		{cert: own.CertFile, key: own.KeyFile},
		{cert: both},
		{cert: own.CertFile, failure: "GEOSYNC_KEY_FILE"},
		{key: own.KeyFile, failure: "GEOSYNC_CERT_FILE is not"},
	} {
		t.Setenv("GEOSYNC_TOKEN", c.token)
		t.Setenv("GEOSYNC_CERT_FILE", c.cert)
		t.Setenv("GEOSYNC_KEY_FILE", c.key)
		switch client, err := newClient(cfg); {
		case c.failure != "" && exitStatus(err) == exitUsage && strings.Contains(err.Error(), c.failure):
		case c.failure == "" && err == nil && client.Token == c.shown && client.CertFile == c.cert:
		default:
			t.Errorf("%+v: got %+v, %v", c, client, err)
		}
	}
}
