package failover

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/merge"
)

var orders, _ = Key("orders")

// file has these clusters, and the group "orders" of east and west.
func file(t *testing.T, settings string, clusters ...string) (*configs.Config, configs.Group) {
	t.Helper()
	text := "clusters:\n"
	for _, name := range clusters {
		text += fmt.Sprintf("  %s: {store: %[1]s, pulsar: 'pulsar://%[1]s:1', admin: 'http://%[1]s', api: 'http://%[1]s:2'}\n", name)
	}
	cfg, err := configs.Parse("f.yaml", []byte(text+"links: [east <-> west]\nfailover: {orders: {clusters: [east, west], "+settings+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return cfg, cfg.Failover[0]
}

// written returns the entry after a cluster decided for itself.
func written(e policy.Entry, cluster string, at int64) policy.Entry {
	d := decision{Version: formatVersion, Cluster: cluster, Time: at, ServiceURL: "pulsar://carried"}
	e, _ = policy.Place{Key: orders, Cluster: cluster}.Write(e, d.encode(), policy.Author{Stamp: merge.Stamp{Time: at, Actor: cluster + "/a"}})
	return e
}

func TestTheFormatsAreFrozen(t *testing.T) {
	const znode = `{"decision":{"version":1,"cluster":"west","time":1700000000000,"from":"east","automatic":true,"reason":"r","serviceUrl":"pulsar://w"}}`
	d := decision{1, "west", 1700000000000, "east", true, "r", "pulsar://w"}
	if string(d.encode()) != znode || decode([]byte(znode)) != d {
		t.Errorf("encoded %s, decoded %+v", d.encode(), decode([]byte(znode)))
	}
	const wire = `{"cluster":"west","groups":{"g":{"state":{"Seen":[{"Time":1,"Actor":"a"}],"Cells":[{"Unit":"","Value":"1","Stamp":{"Time":1,"Actor":"a"},"Lives":[{"Time":1,"Actor":"a"}]}]},` +
		`"newest":{"version":1,"cluster":"west","time":1}}},"consulted":["west"],"hears":["dr"],"declines":["g"],"leads":true,"votes":{"g":{"east":"down"}}}`
	var said gossip
	err := json.Unmarshal([]byte(wire), &said)
	if again, _ := json.Marshal(said); err != nil || string(again) != wire {
		t.Errorf("gossip became %s, %v", again, err)
	}
	for _, junk := range []string{"", "west", "{}", `{"decision":{"version":1,"time":5}}`, `{"decision":"west"}`} {
		if decode([]byte(junk)) != (decision{}) {
			t.Errorf("%q is a decision", junk)
		}
	}
}

func TestWhatASidecarOfEastAnswers(t *testing.T) {
	cfg, _ := file(t, "serviceUrls: {west: 'pulsar+ssl://public'}", "east", "west", "dr")
	toWest := written(policy.Entry{}, "west", 10)
	back := written(toWest, "east", 20)
	logged := func(e policy.Entry) knowledge { return knowledge{State: e.State} }
	stored := func(e policy.Entry) knowledge { return knowledge{Newest: decode(e.Doc)} }
	gone := knowledge{State: toWest.State.Delete(toWest.State.Living(), merge.Stamp{Time: 11, Actor: "west/a"})}
	const drill = canary.Prefix + "1"
	for name, c := range map[string]struct {
		group, consulted string
		heard            []knowledge
		fresh, working   bool
		want             string
	}{
		"the default, once the other store is known":  {"orders", "west", nil, false, false, "pulsar://east:1"},
		"no default while it is not":                  {"orders", "east dr", nil, false, true, "may have moved to west"},
		"nothing before its peers were tried":         {"orders", "east west", []knowledge{logged(back)}, true, true, "just started"},
		"the clients' own URL":                        {"orders", "west", []knowledge{logged(toWest)}, false, false, "pulsar+ssl://public"},
		"a znode with no log":                         {"orders", "west", []knowledge{stored(toWest)}, false, false, "pulsar+ssl://public"},
		"a znode that is ahead of the log":            {"orders", "west", []knowledge{stored(back), logged(toWest)}, false, false, "pulsar://east:1"},
		"never an older decision":                     {"orders", "west", []knowledge{logged(back), logged(toWest), stored(toWest)}, false, false, "pulsar://east:1"},
		"its own decision, with a live log":           {"orders", "east dr", []knowledge{logged(back)}, false, true, "pulsar://east:1"},
		"not that, if it could not have logged later": {"orders", "east dr", []knowledge{stored(back)}, false, false, "east is not seen to work"},
		"no default after a delete":                   {"orders", "west", []knowledge{logged(toWest), gone}, false, true, "was deleted"},
		"no cluster that the file lacks":              {"orders", "west", []knowledge{logged(written(back, "moon", 30))}, false, true, `"moon"`},
		"no state that breaks the invariants":         {"orders", "west", []knowledge{{State: merge.State{Seen: []merge.Stamp{{Time: 1, Actor: "z"}}, Cells: toWest.State.Cells}}}, false, true, "pulsar://east:1"},
		"no group that left the file":                 {"old", "west", []knowledge{logged(toWest)}, false, true, "not found"},
		"a drill's group by its key":                  {drill, "west", []knowledge{logged(toWest)}, false, true, "pulsar://carried"},
		"not after its delete, whatever a znode says": {drill, "west", []knowledge{gone, stored(toWest), logged(toWest)}, false, true, "not found"},
	} {
		now := time.Now()
		kg := newKnownGroups("east", now)
		kg.polled = !c.fresh
		for cluster := range strings.FieldsSeq(c.consulted) {
			kg.hear(now, gossip{Cluster: cluster, Consulted: []string{cluster}, Leads: c.working})
		}
		for _, k := range c.heard {
			kg.learn(now, map[string]knowledge{c.group: k})
		}
		_, got, err := kg.steer(cfg, c.group, now)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || errors.Is(err, api.ErrNotFound) != (c.want == "not found") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOfTwoSidesOneWinsAndTheOtherIsReported(t *testing.T) {
	east, west := knowledge{State: written(policy.Entry{}, "east", 10).State}, knowledge{State: written(policy.Entry{}, "west", 20).State}
	for _, k := range []knowledge{(knowledge{}).join(orders, east).join(orders, west), (knowledge{}).join(orders, west).join(orders, east)} {
		if lost := k.overruled(orders); k.current(orders).Cluster != "west" || len(lost) != 1 || lost[0].Cluster != "east" {
			t.Errorf("%+v won over %+v", k.current(orders), lost)
		}
		if next := k.nextTime(time.UnixMilli(5)); next != 21 {
			t.Errorf("a slow clock decides at %d", next)
		}
	}
}

func TestWhatASidecarAnswersOnceOthersFallSilent(t *testing.T) {
	start := time.Unix(1000, 0)
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	// East started at second 0, heard all at 10, and is asked at 60. A "+" marks a cluster that works.
	for name, c := range map[string]struct {
		clusters, hears, decision string
		decided                   int
		restarted                 bool
		want                      string
	}{
		"its only peer is down":              {"east west", "east+", "", 0, false, "pulsar://east"},
		"the survivor of two":                {"east west", "east+", "east", 20, false, "pulsar://east"},
		"the survivor of two, restarted":     {"east west", "east+", "east", -5, true, "pulsar://east"},
		"cut off, with a dead broker":        {"east west", "", "", 0, false, "east is not seen to work"},
		"a dead broker, and a peer":          {"east west", "west+", "west", 20, false, "pulsar://west"},
		"only itself could have taken them":  {"east west dr", "", "west", 5, false, "pulsar://west"},
		"in a minority":                      {"east west dr", "east+", "", 0, false, "cut off from most"},
		"in a minority, after a failback":    {"east west dr", "east+", "east", 5, false, "cut off from most"},
		"in a minority, restarted":           {"east west dr", "east+", "east", -5, true, "cut off from most"},
		"in a minority that has decided":     {"east west dr", "east+", "east", 20, false, "pulsar://east"},
		"in a majority":                      {"east west dr", "east+ dr", "", 0, false, "pulsar://east"},
		"a dead broker, and only a stranger": {"east west dr", "dr+", "", 0, false, "east is not seen to work"},
		"the rival is heard through a peer":  {"east west dr", "dr>west", "", 0, false, "pulsar://east"},
	} {
		cfg, _ := file(t, "", strings.Fields(c.clusters)...)
		kg := newKnownGroups("east", start)
		kg.polled = true
		if !c.restarted {
			for _, cluster := range cfg.Names() {
				kg.hear(at(10), gossip{Cluster: cluster, Consulted: []string{cluster}, Leads: true})
			}
		}
		if c.decision != "" {
			kg.learn(at(30), map[string]knowledge{"orders": {State: written(policy.Entry{}, c.decision, at(c.decided).UnixMilli()).State}})
		}
		for word := range strings.FieldsSeq(c.hears) {
			word, works := strings.CutSuffix(word, "+")
			chain := strings.Split(word, ">")
			kg.hear(at(59), gossip{Cluster: chain[0], Hears: chain[1:], Leads: works})
		}
		_, got, err := kg.steer(cfg, "orders", at(60))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if c.hears == "dr>west" && !slices.Equal(kg.hears(at(60)), []string{"dr"}) {
			t.Errorf("it passes on %v", kg.hears(at(60)))
		}
	}
}

func TestAClockThatIsAheadStretchesNoHoldDown(t *testing.T) {
	now := time.Unix(1000, 0)
	kg, later := newKnownGroups("east", now), written(policy.Entry{}, "west", now.Add(time.Hour).UnixMilli())
	for _, when := range []time.Time{now, now.Add(time.Minute)} {
		kg.hear(when, gossip{Groups: map[string]knowledge{"orders": {State: later.State}}})
	}
	if !kg.decided["orders"].Equal(now) {
		t.Errorf("the hold-down starts at %s", kg.decided["orders"])
	}
}

func TestADrillsGroupLeavesTheGossipLongAfterItsExpiry(t *testing.T) {
	now := time.Unix(1000, 0)
	kg, k := newKnownGroups("east", now), knowledge{State: written(policy.Entry{}, "west", 10).State}
	said := map[string]knowledge{"orders": k, string(canary.New(now)): k}
	kg.learn(now.Add(time.Hour), said)
	if len(kg.groups) != 2 {
		t.Errorf("dropped too soon: %v", kg.groups)
	}
	kg.learn(now.Add(2*canaryRetention), said)
	if len(kg.groups) != 1 || !kg.groups["orders"].Newest.made() {
		t.Errorf("kept %v", kg.groups)
	}
}

func TestAReloadMovesNobody(t *testing.T) {
	running, _ := file(t, "", "east", "west", "dr")
	for _, c := range []struct{ decision, clusters, want string }{
		{"", "west east", "changes the first cluster"}, {"", "east dr", ""},
		{"east", "west east", ""}, {"west", "east dr", "takes west out"}, {"west", "dr west", ""},
	} {
		kg := newKnownGroups("east", time.Now())
		if c.decision != "" {
			kg.learn(time.Now(), map[string]knowledge{"orders": {State: written(policy.Entry{}, c.decision, 10).State}})
		}
		err := kg.vet(running, &configs.Config{Failover: []configs.Group{{Name: "orders", Clusters: strings.Fields(c.clusters)}}})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestNoDateOfAPeersKeepsTheNextDecisionOut(t *testing.T) {
	for _, at := range []int64{time.Now().AddDate(0, 0, 400).UnixMilli(), merge.MaxTime / 2, 260_000_000_000_000, merge.MaxTime, math.MaxInt64} {
		kg := newKnownGroups("east", time.Now())
		kg.hear(time.Now(), gossip{Groups: map[string]knowledge{"orders": {Newest: decision{Version: 1, Cluster: "west", Time: at}}}})
		known := kg.groups["orders"]
		next := decision{Version: 1, Cluster: "east", Time: known.nextTime(time.Now())}
		if _, err := json.Marshal(known.Newest.shown()); err != nil || newest(known.Newest, decode(next.encode())).Cluster != "east" {
			t.Errorf("after one at %d: %v", at, err)
		}
	}
}
