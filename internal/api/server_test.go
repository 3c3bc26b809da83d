package api

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"geosync/internal/status"
)

var busyLeader = status.Sidecar{
	Cluster: "east", Replica: 1, Version: "v1", Role: status.Leader, Ready: true, Leader: "http://e:7070",
	Log:   status.Log{ID: "id", Sequence: 30, Keys: 7},
	Holds: 3, Conflicts: 4, Problems: []status.Problem{{Key: "/k", Reason: "why"}},
	Gateway:  &status.Gateway{Sessions: 5, BrokersWithoutWatch: []string{"b1", "b2"}},
	Warnings: []string{"careful"},
	Links: []status.Link{
		{From: "west", To: "east", State: status.CatchingUp, LastContact: time.UnixMilli(1500).UTC(), LagSeconds: 2.5, LagRecords: 6, Sequence: 9},
		{From: "dr", To: "east", State: status.Connecting, Error: "refused"},
	},
}

func saying(s status.Sidecar) Options {
	return Options{Status: func() status.Sidecar { return s }, Health: func(context.Context) error { return nil }}
}

func call(o Options, route string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	recorder := httptest.NewRecorder()
	NewHandler(o).ServeHTTP(recorder, httptest.NewRequestWithContext(context.Background(), method, path, nil))
	return recorder.Code, strings.TrimSpace(recorder.Body.String())
}

func TestRoutes(t *testing.T) {
	well := saying(busyLeader)
	sick := saying(status.Sidecar{Cluster: "east", Role: status.Starting, Reason: "no log", Gateway: &status.Gateway{}})
	sick.Health = func(context.Context) error { return errors.New("no store") }
	for _, c := range []struct {
		options Options
		route   string
		code    int
		body    string
	}{
		{well, "GET /healthz", 200, "ok"},
		{sick, "GET /healthz", 503, "no store"},
		{well, "GET /readyz", 200, "ok"},
		{sick, "GET /readyz", 503, "no log"},
		{well, "POST /v1/status", 405, "Method Not Allowed"},
		{well, "GET /v1/status", 200, `{"cluster":"east","replica":1,"version":"v1","role":"leader","bypass":false,"ready":true,"leader":"http://e:7070",` +
			`"log":{"id":"id","sequence":30,"keys":7},"holds":3,"conflicts":4,"problems":[{"key":"/k","reason":"why"}],` +
			`"gateway":{"sessions":5,"brokersWithoutWatch":["b1","b2"]},"warnings":["careful"],"links":[` +
			`{"from":"west","to":"east","state":"catching-up","lastContact":"1970-01-01T00:00:01.5Z","lagSeconds":2.5,"lagRecords":6,"sequence":9},` +
			`{"from":"dr","to":"east","state":"connecting","error":"refused","lagSeconds":0,"sequence":0}]}`},
		{sick, "GET /v1/status", 200, `{"cluster":"east","replica":0,"version":"","role":"starting","bypass":false,"ready":false,"reason":"no log",` +
			`"log":{"id":"","sequence":0,"keys":0},"holds":0,"conflicts":0,"problems":[],` +
			`"gateway":{"sessions":0,"brokersWithoutWatch":[]},"warnings":[],"links":[]}`},
	} {
		if code, body := call(c.options, c.route); code != c.code || body != c.body {
			t.Errorf("%s gives %d %s\nwant %d %s", c.route, code, body, c.code, c.body)
		}
	}
}

func TestStatusBoundsProblemsAndSaysSo(t *testing.T) {
	_, body := call(saying(status.Sidecar{Problems: make([]status.Problem, 250)}), "GET /v1/status")
	var got status.Sidecar
	if err := json.Unmarshal([]byte(body), &got); err != nil {
		t.Fatal(err)
	}
	if len(got.Problems) != status.MaxProblems || !strings.Contains(body, "only 100 of 250 problems") {
		t.Errorf("got %d problems and the warnings %q", len(got.Problems), got.Warnings)
	}
}

func TestMetricsMirrorTheStatus(t *testing.T) {
	options := saying(busyLeader)
	options.Registry = prometheus.NewRegistry()
	options.Registry.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{Name: "other_total"}))
	_, body := call(options, "GET /metrics")
	got := ""
	for line := range strings.Lines(body) {
		if line[0] != '#' {
			got += line
		}
	}
	want := `geosync_build_info{goversion="` + runtime.Version() + `",version="v1"} 1
geosync_bypass 0
geosync_config_last_reload_successful 1
geosync_conflicts 4
geosync_gateway_brokers_without_watch 2
geosync_gateway_sessions 5
geosync_holds 3
geosync_keys 7
geosync_leader 1
geosync_link_lag_records{from="dr",to="east"} 0
geosync_link_lag_records{from="west",to="east"} 6
geosync_link_lag_seconds{from="dr",to="east"} 0
geosync_link_lag_seconds{from="west",to="east"} 2.5
geosync_link_last_contact_timestamp_seconds{from="west",to="east"} 1.5
geosync_link_sequence{from="dr",to="east"} 0
geosync_link_sequence{from="west",to="east"} 9
geosync_link_state{from="dr",state="catching-up",to="east"} 0
geosync_link_state{from="dr",state="connecting",to="east"} 1
geosync_link_state{from="dr",state="down",to="east"} 0
geosync_link_state{from="dr",state="observing",to="east"} 0
geosync_link_state{from="dr",state="paused",to="east"} 0
geosync_link_state{from="dr",state="stopped",to="east"} 0
geosync_link_state{from="dr",state="up",to="east"} 0
geosync_link_state{from="west",state="catching-up",to="east"} 1
geosync_link_state{from="west",state="connecting",to="east"} 0
geosync_link_state{from="west",state="down",to="east"} 0
geosync_link_state{from="west",state="observing",to="east"} 0
geosync_link_state{from="west",state="paused",to="east"} 0
geosync_link_state{from="west",state="stopped",to="east"} 0
geosync_link_state{from="west",state="up",to="east"} 0
geosync_link_up{from="dr",to="east"} 0
geosync_link_up{from="west",to="east"} 1
geosync_log_sequence 30
geosync_problems 1
geosync_ready 1
geosync_stale_brokers 0
geosync_warnings 1
other_total 0`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if lint, err := testutil.CollectAndLint(collector(options.Status)); err != nil || len(lint) > 0 {
		t.Errorf("against Prometheus's conventions: %v, %v", lint, err)
	}
	_, body = call(saying(status.Sidecar{Role: status.Standby}), "GET /metrics")
	if !strings.Contains(body, "geosync_leader 0") || strings.Contains(body, "geosync_gateway") {
		t.Errorf("a standby with no gateway gives:\n%s", body)
	}
}

func TestServeStopsDespiteAStuckRequest(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() {
		served <- Serve(ctx, listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			stop()
			<-r.Context().Done()
		}), discard)
	}()
	if _, err := NewClient(nil).Status(t.Context(), "http://"+listener.Addr().String()); err == nil {
		t.Error("the stuck request succeeded")
	}
	if err := <-served; err != nil {
		t.Errorf("a clean stop gives %v", err)
	}
	if Serve(t.Context(), listener, http.NotFoundHandler(), discard) == nil {
		t.Error("serving on a closed listener gives no error")
	}
}
