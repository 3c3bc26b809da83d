//go:build integration && slow

package graphs_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/status"
)

func init() {
	rounds = 1000
	slowSteps = func(t *testing.T, w trio) {
		t.Run("a pause outlasts a takeover", w.pause)
		t.Run("a live delete is trusted with the log down", w.deleteBetweenTerms)
		t.Run("a direct edit survives an unapplied record", w.editBetweenTerms)
		t.Run("what verify does not count", w.notDifferences)
		t.Run("a leader repairs a skipped change", w.skippedChange)
		t.Run("local fields, opt-in paths and rate limits", w.scopes)
	}
}

func (w trio) pause(t *testing.T) {
	paused := func(s status.Sidecar) bool { return len(s.Links) == 1 && s.Links[0].State == status.Paused }
	w.reload(t, links("east <-> west"))
	newNamespaces(t, w.east, "paused", []string{"orders"}, w.west)
	w.run(t, 0, "pause west:east", "Link west:east is paused.")
	expect.Call(t, w.west, post, "namespaces/paused/orders/messageTTL", "71")

	first := leaderOf(t, w.east)
	first.Kill()
	expect.Status(t, w.east, "the next leader keeps the pause", paused)
	lab.Must(t, first.Start())
	lab.Must(t, first.WaitReady(t.Context()))
	newNamespaces(t, w.east, "other-way", nil, w.west)
	w.run(t, 1, "verify --repair",
		"paused/orders (waiting): link west:east is paused message_ttl_in_seconds: west has 71, east has none", "No repair can mend this.")
	warns := func(s status.Sidecar) bool {
		return slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "differs in paused/orders") })
	}
	expect.Status(t, w.east, "the leader warns of the difference", warns)
	metricIs(t, leaderOf(t, w.east), `geosync_link_differences{from="west",to="east"}`, 1)

	resumed := time.Now()
	w.run(t, 0, "resume west:east", "Link west:east is resumed.")
	expect.Answers(t, w.east, "namespaces/paused/orders/messageTTL", "71")
	proved(t, w.west, w.east, resumed)
	expect.Status(t, w.east, "the warning ends", func(s status.Sidecar) bool { return !warns(s) })
}

// Each broker restart of a roll-out can take the log away for a moment.
func (w trio) deleteBetweenTerms(t *testing.T) {
	w.reload(t, withDrift("east", "{deletes: trust}"))
	newNamespaces(t, w.east, "between", []string{"ends-the-term", "has-no-leader", "unseen"}, w.west)
	log := w.eastsLog.Brokers[0]
	log.Cut()
	t.Cleanup(func() { lab.Must(t, log.Heal()) })
	lab.Must(t, w.east.Store.Delete(policies+"between/ends-the-term"))
	for _, sidecar := range w.east.Sidecars {
		metricIs(t, sidecar, "geosync_leader", 0)
	}
	lab.Must(t, w.east.Store.Delete(policies+"between/has-no-leader"))
	w.taps[w.east].LoseEvents(t, policies+"between/unseen")
	lab.Must(t, w.east.Store.Delete(policies+"between/unseen"))
	lab.Must(t, log.Heal())
	expect.Holds(t, w.east, 1)
	w.run(t, 0, "holds reject between/unseen --cluster east --yes", "would be put back")
	stores(t, w.east, policies+"between/unseen", "replication_clusters")
	expect.Quiet(t, w.east, w.west)
	for _, c := range []*lab.Cluster{w.east, w.west} {
		absent(t, c, policies+"between/ends-the-term")
		absent(t, c, policies+"between/has-no-leader")
	}
}

// A sidecar of a roll-out can end between append and apply, while brokers write on.
func (w trio) editBetweenTerms(t *testing.T) {
	const path, namespace = policies + "unmoved/orders", "namespaces/unmoved/orders"
	w.reload(t, withDrift("west", "{deletes: trust}"))
	newNamespaces(t, w.east, "unmoved", []string{"orders"}, w.west)
	tap, sidecar := w.taps[w.west], w.west.Sidecars[0]
	tap.LoseApplies(t, path)
	expect.Call(t, w.east, post, namespace+"/maxProducersPerTopic", "75")
	tap.AwaitLoss(t)
	sidecar.Kill()
	tap.Heal()
	lab.Must(t, w.west.Store.Put(path, withTTL(read(t, w.west, path), 76)))
	lab.Must(t, sidecar.Start())
	for _, c := range []*lab.Cluster{w.west, w.east} {
		expect.Answers(t, c, namespace+"/maxProducersPerTopic", "75")
		expect.Answers(t, c, namespace+"/messageTTL", "76")
	}
	lab.Must(t, sidecar.WaitReady(t.Context()))
}

func (w trio) notDifferences(t *testing.T) {
	const topic = "persistent://calm/held/kept"
	w.reload(t, links("{link: east <-> west, include: [calm]}", "{link: east -> hub, include: [calm]}"))
	newNamespaces(t, w.east, "calm", []string{"busy", "edited"}, w.west, w.hub)
	expect.Call(t, w.hub, post, "namespaces/calm/edited/messageTTL", "81")
	expect.Call(t, w.hub, put, "namespaces/calm/own", "{}")
	expect.Call(t, w.west, put, "namespaces/calm/held", "{}")
	expect.Store(t, w.west, topic, "precious")
	expect.Answers(t, w.east, "namespaces/calm", "calm/held")
	conn := expect.Gateway(t, w.east) // a broker would leave the delete to the namespace's own cluster
	lab.Must(t, expect.Multi(conn, &zk.DeleteRequest{Path: w.east.Store.Chroot() + policies + "calm/held", Version: -1}))
	expect.Holds(t, w.west, 1)
	expect.Quiet(t, w.Clusters...)
	expect.Holds(t, w.hub, 0) // it sweeps its copy

	report := w.verify(t, 0, "--repair")
	var got []string
	for _, link := range report.Links {
		got = append(got, fmt.Sprintf("%s:%s %d held %d own", link.From, link.To, link.Held, link.Own))
	}
	if want := []string{"east:west 1 held 0 own", "west:east 1 held 0 own", "east:hub 0 held 2 own"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	expect.Stored(t, w.west, topic, "precious")

	// With this delay, some write of the busy key is always on its way.
	w.SetDelay("east", "west", 50*time.Millisecond)
	defer w.SetDelay("east", "west", 0)
	ctx, stop := context.WithTimeout(t.Context(), expect.Patience)
	var traffic errgroup.Group
	defer func() {
		stop()
		lab.Must(t, traffic.Wait())
	}()
	for c, setting := range map[*lab.Cluster]string{w.east: "messageTTL", w.west: "maxProducersPerTopic"} {
		traffic.Go(func() (err error) {
			for i := 1; ctx.Err() == nil && err == nil; i++ {
				err = c.Admin.Call(t.Context(), post, "/admin/v2/namespaces/calm/busy/"+setting, i, nil)
			}
			return err
		})
	}
	stores(t, w.west, policies+"calm/busy", "message_ttl_in_seconds")
	for range 3 {
		w.run(t, 0, "verify", "No differences.")
	}
}

// skippedChange forges a cursor, as if the link had lost a change.
func (w trio) skippedChange(t *testing.T) {
	const checkpoint = "/geosync/west/checkpoint"
	sidecar := w.west.Sidecars[0]
	w.reload(t, links("east -> west"))
	expect.Quiet(t, w.east, w.west)
	w.reload(t, links("{link: east -> west, exclude: [skipped]}"))
	newNamespaces(t, w.east, "skipped", []string{"orders"})
	newNamespaces(t, w.east, "merged", nil, w.west)
	stores(t, w.west, checkpoint, fmt.Sprintf(`"sequence":%d,`, expect.Quiet(t, w.east, w.west)["east"]))
	lab.Must(t, sidecar.Stop())
	lab.Must(t, w.west.Store.Put(checkpoint, regexp.MustCompile(`,"filter":"\w+"`).ReplaceAll([]byte(read(t, w.west, checkpoint)), nil)))
	w.reload(t, links("east -> west"))

	began := time.Now()
	lab.Must(t, sidecar.Start())
	proved(t, w.east, w.west, began)
	expect.Answers(t, w.west, "namespaces/skipped", "skipped/orders")
	if !strings.Contains(sidecar.Log(), "reread=[east]") {
		t.Errorf("the change came, but not by a repair:\n%s", sidecar.Tail())
	}
}
