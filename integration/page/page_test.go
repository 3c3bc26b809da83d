//go:build integration && slow

// Package page_test looks at the status page of real clusters in Chromium, and
// holds the metrics, the alerts and the dashboard up to promtool.
package page_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

var screenshot = flag.String("screenshot", "", "write the manual's picture of the page to this `FILE`; -artifacts keeps all the others")

const (
	token   = "invented-token"
	secret  = "invented-credential"
	hostile = `</code><img src=x onerror=alert(1)><script>alert(2)</script>`
	orders  = "namespaces/acme/orders"
	billing = "namespaces/acme/billing"
)

type world struct {
	*lab.Federation
	east, west *lab.Cluster
	browser    *browser
	url        string // of east's page, so that west's lists come from a peer
}

// The steps share one federation and one browser, and each builds on the last.
func TestThePageAndTheMetrics(t *testing.T) {
	l := lab.ForTest(t)
	lab.Must(t, os.WriteFile(filepath.Join(l.Dir(), "token"), []byte(token), 0o600))
	f, err := l.StartFederation(t.Context(), lab.FederationOptions{
		SessionTimeout: 30 * time.Second,
		Links:          []string{"east <-> west"},
		ExtraConfig:    "operatorTokenFile: token\nfailover: {shop: {clusters: [east, west], namespaces: [acme/billing]}}",
	})
	lab.Must(t, err)
	lab.Must(t, f.RegisterClusters(t.Context()))
	w := world{f, f.Cluster("east"), f.Cluster("west"), newBrowser(t), f.Cluster("east").Sidecars[0].API.URL + "/"}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"it follows the clusters until it is paused", w.refreshes},
		{"documents show after signing in", w.signIn},
		{"hostile text stays text", w.hostileText},
		{"it fits a narrow screen", w.narrow},
		{"a hold's command works", w.holdCommand},
		{"metrics", w.metrics},
		{"a peer hangs, and then dies", w.peerDown},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
		w.browser.complainsOfNothing(t)
	}
}

func (w world) run(t *testing.T, args ...string) {
	t.Helper()
	result, err := w.Run(t.Context(), args...)
	if err != nil || result.Status != 0 {
		t.Fatalf("geosync %v: %v, %v", args, result, err)
	}
}

// apart makes changes while no link carries them between east and west.
func (w world) apart(t *testing.T, changes func()) {
	expect.Quiet(t, w.Clusters...)
	w.Cut("east", "west")
	changes()
	lab.Must(t, w.Heal("east", "west"))
	expect.Quiet(t, w.Clusters...)
}

func (w world) refreshes(t *testing.T) {
	b := w.browser
	b.open(t, w.url)
	b.shows(t, "#verdict", "2 warnings") // the group has no namespace yet
	expect.Call(t, w.east, http.MethodPut, "tenants/acme", `{"allowedClusters":["east","west"]}`)
	expect.Call(t, w.east, http.MethodPut, billing, `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`)
	b.shows(t, "#verdict", "Healthy")
	b.shows(t, "#failover", "shop", "on east", "manual", "never")
	b.is(t, `[".node", ".edge.good", ".label"].map(s => document.querySelectorAll(s).length).join()`, "2,2,2")
	b.is(t, `getComputedStyle(document.querySelector("main")).display`, "grid") // so the policy admits the style

	expect.Call(t, w.east, http.MethodPut, orders, `{"replication_clusters":["east","west"]}`)
	expect.Answers(t, w.west, orders, "west")
	expect.Store(t, w.west, "persistent://acme/orders/invoices", "precious")
	w.apart(t, func() {
		expect.Call(t, w.east, http.MethodPost, billing+"/messageTTL", "600")
		expect.Call(t, w.west, http.MethodPost, billing+"/messageTTL", "3600")
		b.shows(t, "#graph", "✕ down")
	})
	expect.Call(t, w.east, http.MethodPost, orders+"/replication", `["east"]`)
	b.shows(t, "#verdict", "Replicating, with 1 hold")

	b.click(t, "#pause")
	b.shows(t, "header", "paused")
	b.is(t, `String(document.querySelector("meta[http-equiv]"))`, "null")
	b.click(t, "#resume")
	b.shows(t, "header", "refreshes every 5 s")
}

func (w world) signIn(t *testing.T) {
	b := w.browser
	b.shows(t, "#holds", "1 hold on west", "Sign in")
	b.is(t, `String(/acme|>3600</.test(document.documentElement.outerHTML))`, "false")

	// A browser answers the challenge with the credentials in a URL, as it would with those typed.
	b.open(t, strings.Replace(w.url, "://", "://anyone:"+token+"@", 1)+"?sign-in")
	b.open(t, w.url)
	b.shows(t, "#holds", "acme/orders", "leave", "would delete 1 topic", "replication_clusters removed west", "geosync holds approve acme/orders --cluster west --seen")
	b.shows(t, "#conflicts", "acme/billing", "message_ttl_in_seconds", "3600", "600", "east, west")
	b.shows(t, "#verdict", "Replicating, with 1 hold")
	b.open(t, w.url+"?paused")
	if picture := b.picture(t, "light", 1100, "light"); *screenshot != "" {
		lab.Must(t, os.WriteFile(*screenshot, picture, 0o644))
	}
}

func (w world) hostileText(t *testing.T) {
	b := w.browser
	w.apart(t, func() {
		for _, c := range []*lab.Cluster{w.east, w.west} {
			expect.Call(t, c, http.MethodPut, billing+"/properties", map[string]string{hostile: secret + c.Name, "db-password": secret + c.Name})
		}
	})
	w.run(t, "failover", "to", "west", "--yes", "--reason", hostile)
	b.open(t, w.url)
	b.shows(t, "#conflicts", "<img src=x onerror=alert(1)><script>", "db-password", "<redacted>")
	b.shows(t, "#failover", "failed over to west", "by hand", hostile)
	b.is(t, `String(document.querySelectorAll("img, script").length)`, "0")
	b.is(t, fmt.Sprintf(`String(/%s|%s/.test(document.documentElement.outerHTML))`, secret, token), "false")
}

func (w world) narrow(t *testing.T) {
	b := w.browser
	b.open(t, w.url+"?paused")
	b.picture(t, "narrow", 360, "dark")
	b.is(t, `String(document.documentElement.scrollWidth <= 360)`, "true")
	b.is(t, `getComputedStyle(document.body).backgroundColor`, "rgb(16, 20, 27)")
}

func (w world) holdCommand(t *testing.T) {
	b := w.browser
	b.open(t, w.west.Sidecars[0].API.URL)
	b.shows(t, "#holds", "1 hold on west", "Sign in") // it is another site to the browser
	b.open(t, w.url)
	b.shows(t, "#holds", "geosync holds reject")
	words := strings.Fields(b.soon(t, `document.querySelector("pre.reject").textContent`, func(string) bool { return true }))
	w.run(t, append(words[1:], "--yes")...)
	b.shows(t, "#holds", "No change is held")
	expect.Answers(t, w.east, orders+"/replication", "west")
}

func (w world) peerDown(t *testing.T) {
	b, peer := w.browser, w.west.Sidecars[0]
	lab.Must(t, peer.Freeze())
	b.shows(t, "#verdict", "west is unreachable", "link east:west is down")
	b.shows(t, "#warnings", "no answer in time")
	b.shows(t, "#links", "west → east ✓ up") // a link needs only its source's broker
	b.open(t, w.url+"?paused")
	b.picture(t, "peer-down", 1100, "dark")

	lab.Must(t, peer.Thaw())
	b.open(t, w.url)
	b.shows(t, "#clusters", "west ✓ healthy")

	peer.Kill()
	b.shows(t, "#clusters", "east ✓ healthy", "west ✕ unreachable")
	b.shows(t, "#conflicts", "acme/billing", "Not known for west")
	b.shows(t, "#failover", "failed over to west")
}
