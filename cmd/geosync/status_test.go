package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"geosync/internal/api"
	"geosync/internal/status"
)

func serveForTest(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answering(t *testing.T, s status.Sidecar) string {
	return serveForTest(t, api.NewHandler(api.Options{Status: func() status.Sidecar { return s }}))
}

func leading(name string, links ...status.Link) status.Sidecar {
	return status.Sidecar{Cluster: name, Role: status.Leader, Ready: true, Log: status.Log{Keys: 12}, Holds: 3, Conflicts: 4, Links: links}
}

// federation writes a file in which west reads from east.
func federation(t *testing.T, eastAPIs, westAPIs string) string {
	const rest = `store: "127.0.0.1:1", pulsar: "pulsar://127.0.0.1:1", admin: "http://127.0.0.1:1"`
	return writeConfig(t, fmt.Sprintf("clusters:\n  east: {%s, api: [%s]}\n  west: {%[1]s, api: [%[3]s]}\nlinks: [east -> west]\n", rest, eastAPIs, westAPIs))
}

func TestStatusIsHealthyWithHoldsAndADeadStandby(t *testing.T) {
	link := status.Link{From: "east", To: "west", State: status.CatchingUp, LagSeconds: 1.52, CurrentAsOf: time.Now(), LastContact: time.Now().Add(time.Hour)}
	east, west := answering(t, leading("east")), answering(t, leading("west", link))
	dead := serveForTest(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	file := federation(t, east+", "+dead, west)
	invoke(t, "status", "--config", file).expect(t, exitOK,
		"east "+east+" 1/2 12 3 4", "west "+west+" 1/1 12 3 4",
		"east:west catching-up 1.5s 0s ago", "warning: east: sidecar 1 ("+dead+"): ")
	invoke(t, "status", "--config", file, "--output", "json").expect(t, exitOK,
		`{"healthy":true,"clusters":[{"name":"east","leader":"`+east+`","sidecars":[{"api":"`+east+`","status":{"cluster":"east"`,
		`{"api":"`+dead+`","error":"`, `"links":[{"from":"east","to":"west","state":"catching-up"`, `"failures":[],"warnings":["east: `)
}

func TestStatusNamesASilentCluster(t *testing.T) {
	silent := serveForTest(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	other := serveForTest(t, http.NotFoundHandler())
	invoke(t, "status", "--timeout", "50ms", "--config", federation(t, silent, other)).expect(t, exitFailed,
		"east unreachable 0/1 - - -", "("+silent+"): no answer in time", "failure: east is unreachable",
		"east:west down - - no leader of west answered")
}

func TestStatusAsksAllSidecarsAtOnce(t *testing.T) {
	westAsked := make(chan struct{})
	east := serveForTest(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-westAsked:
			_ = json.NewEncoder(w).Encode(leading("east"))
		case <-r.Context().Done():
		}
	}))
	west := serveForTest(t, api.NewHandler(api.Options{Status: func() status.Sidecar {
		close(westAsked)
		return leading("west", status.Link{From: "east", To: "west", State: status.Up})
	}}))
	invoke(t, "status", "--config", federation(t, east, west)).expect(t, exitOK, "east:west up 0s")
}

func TestStatusKeepsAPeersTextAsText(t *testing.T) {
	west := leading("west", status.Link{From: "east", To: "west", State: status.Stopped, Error: "bad\x1b[2J\r\nrecord"})
	west.Warnings = []string{"ring\a"}
	file := federation(t, answering(t, leading("east")), answering(t, west))
	invoke(t, "status", "--config", file).expect(t, exitFailed, `bad\x1b[2J\r; record`, `ring\a`, "failure: link east:west is stopped")
	o := invoke(t, "status", "--config", file, "--output", "json")
	if o.status != exitFailed || !json.Valid([]byte(o.stdout)) || o.stderr != "" {
		t.Errorf("want one JSON document and exit status 1, got %v", o)
	}
}

func TestWatchGoesOnThroughFailuresUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var rounds atomic.Int32
	west := serveForTest(t, api.NewHandler(api.Options{Status: func() status.Sidecar {
		switch rounds.Add(1) {
		case 1:
			return leading("west")
		case 3:
			interrupt()
		}
		return leading("west", status.Link{From: "east", To: "west", State: status.Up})
	}}))
	var out strings.Builder
	args := []string{"status", "--watch", "--output", "json", "--config", federation(t, answering(t, leading("east")), west)}
	exit := execute(ctx, args, &out, &out)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if exit != exitOK || len(lines) != 2 || !strings.HasPrefix(lines[0], `{"healthy":false`) || !strings.HasPrefix(lines[1], `{"healthy":true`) {
		t.Errorf("exit status %d:\n%s", exit, &out)
	}
}
