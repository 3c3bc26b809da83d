package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
)

const orders = "acme/orders"

func namespace(fields string) string {
	return strings.TrimSuffix(`{"replication_clusters":["east","west"],`+fields, ",") + "}"
}

func ttl(seconds int) string { return namespace(fmt.Sprint(`"ttl":`, seconds)) }

// stories runs each on a clock of its own, from clusters that share one namespace.
func stories(t *testing.T, links []string, all map[string]func(*testing.T, *world)) {
	for name, story := range all {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(links...)
				w.east.write(orders, ttl(1), w.west, w.hub)
				story(t, w)
			})
		})
	}
}

var oneWay = []string{"east:west"}

func TestWhatIsNoDifference(t *testing.T) {
	stories(t, oneWay, map[string]func(*testing.T, *world){
		"another spelling": func(t *testing.T, w *world) {
			w.west.put(orders, `{"ttl":1, "properties":{}, "replication_clusters":["west","east"]}`)
			w.expect(t)
		},
		"a filtered key": func(t *testing.T, w *world) {
			w.cfg.Links[0].Filter = cluster.Filter{Exclude: []string{"private"}}
			w.west.link("east", status.Up, 99)
			w.east.write("private", "{}")
			w.expect(t)
		},
		"a field that is local at either end": func(t *testing.T, w *world) {
			w.setScope(w.east, policy.Scope{Local: []policy.Local{{Namespaces: []string{"acme"}, Fields: []string{"a"}}}})
			w.setScope(w.west, policy.Scope{Local: []policy.Local{{Namespaces: []string{"acme"}, Fields: []string{"b"}}}})
			w.east.write(orders, namespace(`"a":1,"b":2`), w.west)
			w.expect(t)
		},
		"a borrowed rate limit": func(t *testing.T, w *world) {
			w.setScope(w.west, policy.Scope{RateLimitsFrom: "east"})
			w.east.write(orders, namespace(`"publishMaxMessageRate":{"east":5}`), w.west)
			w.expect(t)
		},
		"a hold": func(t *testing.T, w *world) {
			w.east.write(orders, "")
			w.west.merge(w.east, orders, policy.Facts{Answer: policy.Answer{AtStake: true}})
			w.expect(t, "east:west 1 held, 0 own, 0 in flight")
		},
		"the target's own keys, edits and deletes": func(t *testing.T, w *world) {
			w.east.write("gone", "{}", w.west)
			w.west.write("gone", "")
			w.west.write("own", "{}")
			w.west.write(orders, ttl(2))
			w.expect(t, "east:west 0 held, 3 own, 0 in flight")
		},
		"a record on its way to the store": func(t *testing.T, w *world) {
			w.east.log(orders, w.east.edited(orders, ttl(2)))
			time.AfterFunc(patience/2, func() { w.east.put(orders, ttl(2)); w.west.merge(w.east, orders, policy.Facts{}) })
			w.expect(t)
		},
		"a backlog": func(t *testing.T, w *world) {
			w.west.link("east", status.CatchingUp, 99) // as after a change of filter
			w.east.write(orders, ttl(2))
			w.expect(t, "east:west 0 held, 0 own, 1 in flight")
		},
		"a key that comes round a paused link": func(t *testing.T, w *world) {
			w.west.link("east", status.Paused, 1)
			w.east.write(orders, ttl(2), w.hub)
			time.AfterFunc(patience/2, func() { w.west.merge(w.hub, orders, policy.Facts{}) })
			w.expect(t)
		},
		"a change that leaves the documents equal, behind a paused link": func(t *testing.T, w *world) {
			w.west.link("east", status.Paused, 1)
			w.east.write("brief", "{}")
			w.east.write("brief", "")
			w.expect(t)
		},
		"a key whose store and target always trail its log": func(t *testing.T, w *world) {
			w.east.log(orders, w.east.edited(orders, ttl(2)))
			done := make(chan bool)
			go func() {
				for i := 2; i < 100; i++ {
					time.Sleep(time.Second + time.Microsecond) // between samples
					w.west.merge(w.east, orders, policy.Facts{})
					w.east.log(orders, w.east.edited(orders, ttl(i+1)))
					w.east.put(orders, ttl(i))
				}
				close(done)
			}()
			w.expect(t)
			<-done
		},
	})
}

func TestAnEditThatCanFlowBackIsNotTheTargetsOwn(t *testing.T) {
	stories(t, []string{"east:west", "west:hub", "hub:east"}, map[string]func(*testing.T, *world){
		"round a ring": func(t *testing.T, w *world) {
			w.west.write(orders, ttl(2), w.hub)
			w.east.link("hub", status.Down, 1)
			w.expect(t, "hub:east acme/orders waiting on east ttl=2/1")
		},
		"unless a filter stops it": func(t *testing.T, w *world) {
			w.cfg.Links[2].Filter = cluster.Filter{Exclude: []string{"acme"}}
			w.west.write(orders, ttl(2), w.hub)
			w.expect(t, "east:west 0 held, 1 own, 0 in flight")
		},
	})
}

func TestDifferencesAndTheirRepairs(t *testing.T) {
	plans := func(t *testing.T, report Report, want string) {
		t.Helper()
		if got := fmt.Sprint(Plan(report)); got != want {
			t.Errorf("the plan is %s, want %s", got, want)
		}
	}
	stories(t, oneWay, map[string]func(*testing.T, *world){
		"an edit past the log": func(t *testing.T, w *world) {
			w.east.put(orders, ttl(2))
			plans(t, w.expect(t, "east:west acme/orders drift on east ttl=1/2"), "[{east true []}]")
		},
		"the same edit past both logs": func(t *testing.T, w *world) {
			w.east.put(orders, ttl(2))
			w.west.put(orders, ttl(2))
			w.expect(t, "east:west acme/orders drift on east ttl=1/2")
		},
		"a missing znode, and one with no record": func(t *testing.T, w *world) {
			w.west.put(orders, "")
			w.west.put("stray", "{}")
			plans(t, w.expect(t, "east:west acme/orders drift on west missing", "east:west stray drift on west extra"), "[{west true []}]")
		},
		"drift in a held key": func(t *testing.T, w *world) {
			w.east.write(orders, "")
			w.west.merge(w.east, orders, policy.Facts{Answer: policy.Answer{AtStake: true}})
			w.west.put(orders, ttl(2))
			w.expect(t, "east:west acme/orders drift on west ttl=1/2")
		},
		"a secret": func(t *testing.T, w *world) {
			w.east.write(orders, namespace(`"password":"hunter2"`), w.west)
			w.west.put(orders, namespace(`"password":"hunter3"`))
			w.expect(t, `east:west acme/orders drift on west password="<redacted>"/"<redacted>"`)
		},
		"a skipped change": func(t *testing.T, w *world) {
			w.east.write(orders, ttl(2))
			w.west.link("east", status.Up, 2)
			plans(t, w.expect(t, "east:west acme/orders skipped on west ttl=2/1"), "[{west false [east]}]")
		},
		"a skipped delete": func(t *testing.T, w *world) {
			w.east.write(orders, "")
			w.east.write("new", "{}")
			w.west.link("east", status.Up, 3)
			plans(t, w.expect(t, "east:west acme/orders skipped on west extra", "east:west new skipped on west missing"), "[]")
			w.west.write(orders, "")
			plans(t, w.expect(t, "east:west acme/orders skipped on west", "east:west new skipped on west missing"), "[{west false [east]}]")
		},
		"a link that does not flow": func(t *testing.T, w *world) {
			w.east.write(orders, ttl(2))
			for _, state := range []status.LinkState{status.Down, status.Stopped, status.Paused} {
				w.west.link("east", state, 1)
				plans(t, w.expect(t, "east:west acme/orders waiting on west ttl=2/1"), "[]")
			}
		},
		"a target with no leader": func(t *testing.T, w *world) {
			w.east.write(orders, ttl(2))
			w.west.role = status.Starting
			w.expect(t, "east:west acme/orders waiting on west ttl=2/1")
		},
		"an adopted edit that cannot cross": func(t *testing.T, w *world) {
			w.west.link("east", status.Paused, 1)
			w.east.put(orders, ttl(2))
			time.AfterFunc(time.Second, func() { w.east.write(orders, ttl(2)) })
			w.expect(t, "east:west acme/orders waiting on west ttl=2/1")
		},
		"one state with two documents": func(t *testing.T, w *world) {
			entry := w.west.entry(orders)
			entry.Doc = []byte(ttl(2))
			w.west.log(orders, entry)
			w.west.put(orders, ttl(2))
			w.expect(t, "east:west acme/orders diverged on west ttl=1/2")
		},
		"an ACL": func(t *testing.T, w *world) {
			w.west.znodes[keyname.Path(orders)] = store.Node{Exists: true, Hidden: true}
			plans(t, w.expect(t, "east:west acme/orders unreadable on west"), "[]")
		},
	})
}

func TestWhatCannotBeCompared(t *testing.T) {
	stories(t, oneWay, map[string]func(*testing.T, *world){
		"a cluster out of reach": func(t *testing.T, w *world) {
			w.hub.down = true // no link needs it
			w.expect(t)
			w.west.down = true
			w.expect(t, "east:west west is unreachable")
		},
		"a sidecar that has read no log": func(t *testing.T, _ *world) {
			w := newWorld(oneWay...)
			w.west.role = status.Starting
			w.expect(t, "east:west cluster west: its sidecar has not read the log: electing")
		},
		"files that disagree": func(t *testing.T, w *world) {
			other := *w.cfg
			w.west.Config = func() *configs.Config { return &other }
			other.Links = cluster.Graph{{From: "east", To: "west", Filter: cluster.Filter{Include: []string{"acme"}}}}
			w.expect(t, "east:west its two ends run different filters or local fields; give every sidecar the same file")
			other.Links = nil
			w.expect(t, "east:west cluster west: "+errNoLink.Error())
		},
	})
}

func TestOnlyUnequalTenantsAndKeysAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(oneWay...)
		for i := range 3 * maxPaths {
			w.east.write(fmt.Sprintf("t%d/n%d", i%3, i), ttl(1), w.west)
		}
		if report := w.expect(t); len(w.east.asked) > 0 || report.Links[0].Keys != 3*maxPaths {
			t.Errorf("equal clusters were asked about %q, and gave %+v", w.east.asked, report)
		}
		w.west.write("t1/n1", ttl(2))
		w.expect(t, "east:west 0 held, 1 own, 0 in flight")
		if want := []string{"t1", "/admin/policies/t1/n1"}; !slices.Equal(w.east.asked, want) {
			t.Errorf("asked about %q, want %q", w.east.asked, want)
		}
		for i := range maxPaths + 1 {
			w.west.write(fmt.Sprint("own", i), "{}")
		}
		w.expect(t, fmt.Sprintf("east:west 0 held, %d own, 0 in flight", maxPaths+2))
	})
}

func TestSharedRoutesRevealNoSetting(t *testing.T) {
	w := newWorld(oneWay...)
	w.east.write(orders, namespace(`"colour":"mauve"`))
	tenants, err1 := w.east.tenants(t.Context(), question{Link: "east:west"})
	keys, err2 := w.east.keys(t.Context(), question{"east:west", []string{"acme"}})
	samples, err3 := w.east.samples(t.Context(), question{"east:west", []string{keyname.Path(orders)}})
	text, _ := json.Marshal([]any{tenants, keys, samples})
	if err1 != nil || err2 != nil || err3 != nil || strings.Contains(string(text), "mauve") || strings.Contains(string(text), "colour") {
		t.Errorf("%s, %v, %v, %v", text, err1, err2, err3)
	}
	if _, err := w.east.samples(t.Context(), question{"east:west", []string{"/geosync/east/election"}}); err == nil {
		t.Error("a znode that is no key was sampled")
	}
	if documentsRoute.Open || documentsRoute.Shared || repairRoute.Open || repairRoute.Shared {
		t.Error("documents and repairs need a caller's credential")
	}
}

func TestADryRunOfARepairReadsNothingAgain(t *testing.T) {
	w := newWorld("east:west")
	w.west.onRescan = func() { t.Error("the store was scanned") }
	plan, err := w.west.repair(t.Context(), repairRequest{Repair: Repair{Rescan: true, Reread: []string{"east", "hub"}}, DryRun: true})
	if err != nil || !plan.Rescan || !slices.Equal(plan.Reread, []string{"east"}) || len(w.west.rereads) > 0 {
		t.Errorf("got %+v, %v, and %v were read again", plan, err, w.west.rereads)
	}
}

func TestAReaderCannotTestAGuessAgainstADigest(t *testing.T) {
	digests := func(secret string) string {
		w := newWorld(oneWay...)
		w.cfg.Access = []configs.Caller{{Name: "ci"}}
		for _, m := range []*member{w.east, w.west} {
			m.Secret = func(context.Context, string, bool) (string, string, error) { return "term", secret, nil }
		}
		w.east.write(orders, namespace(`"password":"guessed"`), w.west)
		if report := w.verifier().Verify(t.Context(), w.cfg.Links); !report.Equal {
			t.Errorf("%+v", report)
		}
		found, err := w.east.documents(t.Context(), question{"east:west", []string{keyname.Path(orders)}})
		if err != nil {
			t.Fatal(err)
		}
		return found[keyname.Path(orders)].Stored["password"].Digest
	}
	if one := digests("one"); one == "" || one == digests("other") {
		t.Errorf("the digest %q does not depend on the secret", one)
	}
}
