package failover

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/api"
	"geosync/internal/canary"
	"geosync/internal/config"
	"geosync/internal/lattice"
	"geosync/policy"
)

var orders, _ = Key("orders")

// file has these clusters, and the group "orders" of east and west.
func file(t *testing.T, settings string, clusters ...string) (*config.Config, config.Group) {
	t.Helper()
	text := "clusters:\n"
	for _, name := range clusters {
		text += fmt.Sprintf("  %s: {store: %[1]s, pulsar: 'pulsar://%[1]s:1', admin: 'http://%[1]s', api: 'http://%[1]s:2'}\n", name)
	}
	cfg, err := config.Parse("f.yaml", []byte(text+"links: [east <-> west]\nfailover: {orders: {clusters: [east, west], "+settings+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return cfg, cfg.Failover[0]
}

// written returns the entry after a cluster decided for itself.
func written(e policy.Entry, cluster string, at int64) policy.Entry {
	d := decision{Version: formatVersion, Cluster: cluster, Time: at, ServiceURL: "pulsar://carried"}
	e, _ = policy.Place{Key: orders, Cluster: cluster}.Write(e, d.encode(), policy.Author{Stamp: lattice.Stamp{Time: at, Actor: cluster + "/a"}})
	return e
}

func TestTheFormatsAreFrozen(t *testing.T) {
	const znode = `{"decision":{"version":1,"cluster":"west","time":1700000000000,"from":"east","automatic":true,"reason":"r","serviceUrl":"pulsar://w"}}`
	d := decision{1, "west", 1700000000000, "east", true, "r", "pulsar://w"}
	if string(d.encode()) != znode || decode([]byte(znode)) != d {
		t.Errorf("encoded %s, decoded %+v", d.encode(), decode([]byte(znode)))
	}
	const wire = `{"cluster":"west","groups":{"g":{"state":{"Seen":[{"Time":1,"Actor":"a"}],"Cells":[{"Unit":"","Value":"1","Stamp":{"Time":1,"Actor":"a"},"Lives":[{"Time":1,"Actor":"a"}]}]},` +
		`"newest":{"version":1,"cluster":"west","time":1}}},"consulted":["west"],"leads":true,"votes":{"g":{"east":"down"}}}`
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
	gone := knowledge{State: toWest.State.Delete(lattice.Stamp{Time: 11, Actor: "west/a"})}
	const drill = canary.Prefix + "1"
	for name, c := range map[string]struct {
		group, consulted string
		heard            []knowledge
		fresh, logged    bool
		want             string
	}{
		"the default, once the other store is known":  {"orders", "west", nil, false, false, "pulsar://east:1"},
		"no default while it is not":                  {"orders", "east dr", nil, false, true, "may have moved to west"},
		"nothing before its peers were tried":         {"orders", "east west", []knowledge{logged(back)}, true, true, "just started"},
		"the clients' own URL":                        {"orders", "west", []knowledge{logged(toWest)}, false, false, "pulsar+ssl://public"},
		"a znode with no log":                         {"orders", "west", []knowledge{stored(toWest)}, false, false, "pulsar+ssl://public"},
		"a znode that is ahead of the log":            {"orders", "west", []knowledge{stored(back), logged(toWest)}, false, false, "pulsar://east:1"},
		"never an older decision":                     {"orders", "west", []knowledge{logged(back), logged(toWest), stored(toWest)}, false, false, "pulsar://east:1"},
		"its own decision, cut off with a live log":   {"orders", "east", []knowledge{logged(back)}, false, true, "pulsar://east:1"},
		"not that, if it could not have logged later": {"orders", "east dr", []knowledge{stored(back)}, false, false, "neither its log"},
		"no default after a delete":                   {"orders", "west", []knowledge{logged(toWest), gone}, false, true, "was deleted"},
		"no cluster that the file lacks":              {"orders", "west", []knowledge{logged(written(back, "moon", 30))}, false, true, `"moon"`},
		"no state that breaks the invariants":         {"orders", "west", []knowledge{{State: lattice.State{Seen: []lattice.Stamp{{Time: 1, Actor: "z"}}, Cells: toWest.State.Cells}}}, false, true, "pulsar://east:1"},
		"no group that left the file":                 {"old", "west", []knowledge{logged(toWest)}, false, true, "not found"},
		"a drill's group by its key":                  {drill, "west", []knowledge{logged(toWest)}, false, true, "pulsar://carried"},
		"not after its delete, whatever a znode says": {drill, "west", []knowledge{gone, stored(toWest), logged(toWest)}, false, true, "not found"},
	} {
		b := newBoard("east")
		b.polled, b.logged = !c.fresh, c.logged
		b.learn(nil, strings.Fields(c.consulted)...)
		for _, k := range c.heard {
			b.learn(map[string]knowledge{c.group: k})
		}
		_, got, err := b.steer(cfg, c.group)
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
