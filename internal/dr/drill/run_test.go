package drill

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/dr/drill/canaries"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
	"geosync/policy/keyname"
)

// fakes are the sidecars east, west, standby (west's) and hub. They replicate nothing.
type fakes struct {
	Drill
	mu       sync.Mutex
	statuses map[string]*status.Sidecar
	// answers are by sidecar and last word of the route. One may be an error, or a func() any.
	answers map[string]any
	calls   []string
}

func newFakes(t *testing.T, links string) *fakes {
	f := &fakes{statuses: map[string]*status.Sidecar{}, answers: map[string]any{}}
	urls := map[string]string{}
	for _, name := range []string{"east", "west", "standby", "hub"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.serve(name, w, r) }))
		t.Cleanup(server.Close)
		urls[name] = "'" + server.URL + "'"
		f.statuses[name] = &status.Sidecar{Cluster: name, Role: status.Leader, Ready: true}
		f.answers[name+" status"], f.answers[name+" unsent"] = f.statuses[name], []canaries.Pending{}
	}
	f.statuses["standby"].Cluster, f.statuses["standby"].Role = "west", status.Standby
	urls["west"] = "[" + urls["west"] + ", " + urls["standby"] + "]"
	text := "clusters:\n"
	for i, name := range []string{"east", "west", "hub"} {
		text += fmt.Sprintf("  %s: {store: 'zk:127.0.0.1:100%d', pulsar: 'pulsar://127.0.0.1:200%[2]d', admin: 'http://127.0.0.1:300%[2]d', api: %s}\n", name, i, urls[name])
	}
	cfg, err := configs.Parse("test.yaml", []byte(text+"links: "+links))
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range cfg.Links {
		s := f.statuses[link.To]
		s.Links = append(s.Links, status.Link{From: link.From, To: link.To, State: status.Up})
	}
	for _, s := range f.statuses {
		s.Config = cfg.Fingerprint()
	}
	f.Drill = Drill{Config: cfg, Client: api.NewClient(nil), From: "east", To: "west", Lifetime: time.Hour, Patience: time.Minute, Begin: func(Step) {}, End: func(Step) {}}
	t.Cleanup(f.Client.Close)
	return f
}

func (f *fakes) serve(name string, w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	call := name + " " + path.Base(r.URL.Path)
	f.calls = append(f.calls, call)
	answer := f.answers[call]
	if do, ok := answer.(func() any); ok {
		answer = do()
	}
	if call == "west lacked" {
		var asked canaries.Lacked
		_ = json.NewDecoder(r.Body).Decode(&asked) // the test misses the keys
		answer = slices.DeleteFunc(asked.Keys, func(p canaries.Pending) bool { return strings.HasSuffix(p.Path, "arrived") })
	}
	if err, ok := answer.(error); ok {
		w.WriteHeader(http.StatusConflict)
		answer = map[string]string{"error": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(answer) // the caller reports it
}

// isolated checks, lets the test change the sidecars, and isolates.
func (f *fakes) isolated(t *testing.T, change func()) *run {
	t.Helper()
	r := f.start()
	if !r.perform(t.Context(), r.stages()[0]) {
		t.Fatal(r.step.Error)
	}
	f.mu.Lock()
	change()
	f.calls = nil
	f.mu.Unlock()
	r.startHeartbeat(t.Context(), beat{time.Now(), time.Now()})
	defer r.heartbeat.stop()
	if !r.perform(t.Context(), r.stages()[2]) {
		t.Fatal(r.step.Error)
	}
	return r
}

// agreeToMove has every sidecar answer as it does after that move of the canary's group.
func (f *fakes) agreeToMove(r *run, from, to string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers[to+" move"] = failover.Moved{From: from, To: to, Decision: &status.Decision{}}
	for name := range f.statuses {
		f.answers[name+" state"] = status.Failover{Cluster: to, Decision: &status.Decision{}}
		f.answers[name+" "+string(r.name)] = failover.Directions{ServiceURL: r.cluster(to).Pulsar}
	}
}

func wantText(t *testing.T, got []string, want string) {
	t.Helper()
	if (want == "") != (len(got) == 0) || !strings.Contains(strings.Join(got, "\n"), want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckRefusesOrWarns(t *testing.T) {
	const direct, filtered = "[east -> west]", "[east -> west, {link: west -> hub, include: [acme]}]"
	silent := func(sidecar string) func(*fakes) {
		return func(f *fakes) { f.answers[sidecar+" status"] = errors.New("no") }
	}
	for name, c := range map[string]struct {
		links            string
		edit             func(*fakes)
		failure, warning string
	}{
		"all is well":                 {filtered, func(*fakes) {}, "", ""},
		"a standby is down":           {direct, silent("standby"), "", ""},
		"silent behind a filter":      {filtered, silent("hub"), "", ""},
		"silent and out of reach":     {direct, silent("hub"), "", ""},
		"the target's leader is down": {direct, silent("west"), "cluster west has no leader", ""},
		"a key that is not applied":   {direct, func(f *fakes) { f.statuses["west"].Problems = []status.Problem{{Key: "acme", Reason: "too large"}} }, "", "acme: too large"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFakes(t, c.links)
			c.edit(f)
			report := f.Check(t.Context())
			wantText(t, report.Failures, c.failure)
			wantText(t, report.Warnings, c.warning)
		})
	}
}

func TestADryRunIsNoDrillThatPassed(t *testing.T) {
	report, text := newFakes(t, "[east -> west]").Check(t.Context()), new(strings.Builder)
	if err := report.writeJSON(text); err != nil || len(report.Failures) > 0 || report.Passed || !strings.Contains(text.String(), `"dryRun": true`) {
		t.Errorf("%v: %s", err, text)
	}
}

const twoWays = "[{link: east -> west, include: [geosync-drill-*]}, east <-> hub, {link: hub -> west, exclude: [private]}]"

func TestTheRecoveryPointCoversEveryWayToTheTarget(t *testing.T) {
	f := newFakes(t, twoWays)
	pending := func(key string, age float64) canaries.Pending {
		return canaries.Pending{Path: keyname.Path(key), AgeSeconds: age}
	}
	r := f.isolated(t, func() {
		f.statuses["west"].Links[1].State = status.Paused
		f.answers["hub unsent"] = []canaries.Pending{pending("acme", 7200), pending("arrived", 9000)}
		f.answers["east unsent"] = []canaries.Pending{pending("private", 9000)}
	})
	if p := r.report.RecoveryPoint; p.Seconds != 7200 || !slices.Equal(p.Keys, []string{"acme"}) {
		t.Errorf("got %+v", p)
	}
	wantText(t, r.report.Warnings, "the link hub:west was paused")
}

func TestAWayThatCannotBeMeasuredEarnsAWarning(t *testing.T) {
	f := newFakes(t, twoWays)
	r := f.isolated(t, func() { f.answers["hub unsent"] = errors.New("busy") })
	wantText(t, r.report.Warnings, "leaves out the link hub:west: busy")
}

func TestPositionsAreReadBeforeListsAndListsBeforeTheCut(t *testing.T) {
	f := newFakes(t, "[east -> hub, hub -> west]")
	f.isolated(t, func() {})
	at := func(call string) int { return slices.Index(f.calls, call) }
	if order := []int{0, min(at("hub status"), at("west status")), at("hub unsent"), at("east unsent"), at("west exclude")}; !slices.IsSorted(order) || at("west status") > at("hub unsent") {
		t.Errorf("the calls were %q", f.calls)
	}
}

func TestTheRecoveryTimeLeavesOutASlowSource(t *testing.T) {
	f := newFakes(t, "[east -> west]")
	var lastWrite time.Time
	r := f.isolated(t, func() {
		f.answers["east write"] = func() any { time.Sleep(50 * time.Millisecond); lastWrite = time.Now(); return nil }
	})
	f.mu.Lock()
	since := lastWrite
	f.mu.Unlock()
	f.agreeToMove(r, "east", "west")
	if err := errors.Join(r.failOver(t.Context()), r.serve(t.Context())); err != nil {
		t.Fatal(err)
	}
	if got, most := *r.report.RecoveryTimeSeconds, seconds(time.Since(since)); got > most {
		t.Errorf("the recovery took %vs, though the source's last write ended %vs ago", got, most)
	}
}

func TestAFailedBeatEarnsAWarning(t *testing.T) {
	f := newFakes(t, "[east -> west]")
	r := f.isolated(t, func() {
		f.answers["east write"] = func() any { delete(f.answers, "east write"); return errors.New("the broker says no") }
	})
	wantText(t, r.report.Warnings, "east failed 1 write of the canary")
	wantText(t, r.report.Warnings, "the broker says no")
}

func TestAHeartbeatThatFellSilentIsInDoubt(t *testing.T) {
	at := time.UnixMilli
	p := &heartbeat{beats: []beat{{at(0), at(10)}, {at(100), at(3000)}, {at(3100), at(9000)}}}
	for cut, want := range map[int64]string{3200: "", 5000: "took no write of the canary in the last 2s before the isolation"} {
		if got := p.doubt(at(cut)); got != want {
			t.Errorf("at %d: got %q, want %q", cut, got, want)
		}
	}
}

// A count loads topics, which Pulsar 3.0 can stall for half a minute just after a move.
func TestAFailBackCountsNoBacklog(t *testing.T) {
	f := newFakes(t, "[east <-> west]")
	r := f.isolated(t, func() {})
	f.agreeToMove(r, "west", "east")
	if err := r.failBack(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.Contains(f.calls, "west backlogs") {
		t.Errorf("west was asked for its backlogs: %q", f.calls)
	}
}
