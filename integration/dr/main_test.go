//go:build integration

// Package dr_test proves failovers and drills on real clusters, with real clients.
package dr_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/configs"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/api"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
)

const (
	probes = "{interval: 1s, timeout: 3s, window: 6s, errors: 2, share: 0.5}"
	// debate is longer than a majority must last under those probes.
	debate = 6 * time.Second
)

func TestTheJavaClientPassesLint(t *testing.T) {
	expect.SideBySide(t, map[string]func(*testing.T){"Producers": compiles("Producers.java"), "Shop": compiles("../mirror/Shop.java")})
}

func compiles(source string) func(*testing.T) {
	return func(t *testing.T) {
		_, err := lab.ForTest(t).JavaClient(t.Context(), source, nil)
		lab.Must(t, err)
	}
}

// world is a federation in which east serves the tenant acme. The group "manual"
// has the namespace acme/manual, and "voted" has acme/voted.
type world struct {
	*lab.Federation
	lab            *lab.Lab
	east, west, dr *lab.Cluster
}

func newWorld(t *testing.T, links ...string) world {
	w := world{lab: lab.ForTest(t)}
	var err error
	w.Federation, err = w.lab.NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east"}, {Name: "west"}, {Name: "dr"}}, Links: links, ClusterConfig: brakes,
	})
	lab.Must(t, err)
	w.east, w.west, w.dr = w.Cluster("east"), w.Cluster("west"), w.Cluster("dr")
	w.configure(t, "automatic: false") // or the slower cluster to boot would be voted down
	return w
}

// start brings up what is not running. Of dr that is only the sidecar, which is all that a vote takes.
func (w world) start(t *testing.T) {
	var boot errgroup.Group
	boot.Go(func() error { return w.east.Init(t.Context()) })
	boot.Go(func() error { return w.west.Init(t.Context()) })
	lab.Must(t, boot.Wait())
	lab.Must(t, w.StartSidecars())
	lab.Must(t, lab.StartClusters(t.Context(), w.east, w.west))
	for _, c := range []*lab.Cluster{w.east, w.west} {
		lab.Must(t, c.Sidecars[0].WaitReady(t.Context()))
	}
}

// register gives east and west a record of each other.
func (w world) register(t *testing.T) {
	lab.Must(t, w.Register(t.Context(), w.east, w.west))
	lab.Must(t, w.Register(t.Context(), w.west, w.east))
}

func (w world) configure(t *testing.T, voted string) {
	urls := fmt.Sprintf("clusters: [east, west], serviceUrls: {east: %q, west: %q}", w.east.ServiceURL(), w.west.ServiceURL())
	w.reload(t, fmt.Sprintf("failover:\n  manual: {%s, namespaces: [acme/manual]}\n  voted: {%[1]s, namespaces: [acme/voted], probe: %s, %s}", urls, probes, voted))
}

func (w world) reload(t *testing.T, extra string) {
	lab.Must(t, w.SetExtraConfig(extra))
	for _, c := range w.Clusters {
		if s := c.Sidecars[0]; s.Running() {
			lab.Must(t, syscall.Kill(s.PID(), syscall.SIGHUP))
		}
	}
}

func (w world) populate(t *testing.T) {
	expect.Call(t, w.east, http.MethodPut, "tenants/acme", `{"allowedClusters":["east"]}`)
	for _, namespace := range []string{"acme/manual", "acme/voted"} {
		expect.Call(t, w.east, http.MethodPut, "namespaces/"+namespace, `{"replication_clusters":["east"]}`)
	}
	expect.Call(t, w.east, http.MethodPut, "persistent/acme/manual/events/partitions", 2)
	expect.Call(t, w.east, http.MethodPut, "persistent/acme/manual/events/subscription/billing", nil)
	expect.Quiet(t, w.east, w.west)
	for _, c := range []*lab.Cluster{w.east, w.west} {
		// Until a link's second poll, its lag is not known.
		expect.Status(t, c, "its link is current", func(s status.Sidecar) bool { return len(s.Links) == 0 || !s.Links[0].CurrentAsOf.IsZero() })
	}
}

// produce starts a Java application for each group, which asks this cluster's sidecar.
func (w world) produce(t *testing.T, asking *lab.Cluster) {
	client, err := w.lab.JavaClient(t.Context(), "Producers.java", func() []string {
		url := asking.Sidecars[0].API.URL + "/v1/failover/"
		return []string{w.east.ServiceURL(), "persistent://acme/manual/events", url + "manual", "persistent://acme/voted/events", url + "voted"}
	})
	lab.Must(t, err)
	lab.Must(t, client.Start())
}

// receives waits until a cluster takes new messages from a group's application.
func receives(t *testing.T, c *lab.Cluster, group string) {
	t.Helper()
	path, first := "/admin/v2/persistent/acme/voted/events/stats", -1
	if group == "manual" {
		path = "/admin/v2/persistent/acme/manual/events/partitioned-stats"
	}
	expect.Soon(t, c.Name+" takes the messages of "+group, func() error {
		var stats struct{ MsgInCounter int }
		if err := c.Admin.Call(t.Context(), http.MethodGet, path, nil, &stats); err != nil {
			return err
		}
		if first < 0 {
			first = stats.MsgInCounter
		}
		if stats.MsgInCounter < first+3 {
			return fmt.Errorf("it has taken %d", stats.MsgInCounter-first)
		}
		return nil
	})
}

func ask(t *testing.T, c *lab.Cluster, group string) (serviceURL string, err error) {
	var answer failover.Directions
	err = c.Sidecars[0].API.Call(t.Context(), http.MethodGet, "/v1/failover/"+group, nil, &answer)
	return answer.ServiceURL, err
}

// sent waits until the sidecars of these clusters send a group to another.
func sent(t *testing.T, group string, to *lab.Cluster, by ...*lab.Cluster) {
	t.Helper()
	for _, c := range by {
		expect.Soon(t, fmt.Sprintf("%s sends %s to %s", c.Name, group, to.Name), func() error {
			url, err := ask(t, c, group)
			if err == nil && url != to.ServiceURL() {
				err = fmt.Errorf("it answers %s", url)
			}
			return err
		})
	}
}

func refuses(t *testing.T, c *lab.Cluster, group string, code int) {
	t.Helper()
	expect.Soon(t, c.Name+" refuses "+group, func() error {
		url, err := ask(t, c, group)
		if refusal, ok := errors.AsType[*lab.StatusError](err); ok && refusal.Status == code {
			return nil
		}
		return errors.Join(err, errors.New("it answers "+url))
	})
}

// state waits until a sidecar's status of a group passes a test.
func state(t *testing.T, c *lab.Cluster, group, what string, ok func(status.Failover) bool) {
	t.Helper()
	expect.Soon(t, c.Name+": "+what, func() error {
		s, err := c.Sidecars[0].Status(t.Context())
		if err == nil && !slices.ContainsFunc(s.Failover, func(f status.Failover) bool { return f.Group == group && ok(f) }) {
			err = fmt.Errorf("%+v", s.Failover)
		}
		return err
	})
}

// run returns the output of a command that must end with this status.
func (w world) run(t *testing.T, exit int, command string) string {
	t.Helper()
	result, err := w.Run(t.Context(), strings.Fields(command)...)
	lab.Must(t, err)
	if result.Status != exit {
		t.Fatalf("%s: %s", command, result)
	}
	t.Logf("%s\n%s%s", command, result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func runJSON[T any](t *testing.T, w world, exit int, command string) (document T) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(w.run(t, exit, command+" --output json")), &document))
	return document
}

func (w world) operator(t *testing.T) (*api.Client, *configs.Config) {
	cfg, err := configs.Load(w.OperatorFile())
	lab.Must(t, err)
	client := api.NewClient(nil)
	t.Cleanup(client.Close)
	return client, cfg
}

// decide moves a group as an operator who cannot reach the dead would.
func (w world) decide(t *testing.T, group, to string, dead ...string) {
	t.Helper()
	client, cfg := w.operator(t)
	g, _ := cfg.Group(group)
	_, err := failover.To(t.Context(), client, cfg, failover.Move{Group: g, To: to, Dead: dead})
	lab.Must(t, err)
}
