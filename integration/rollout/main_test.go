//go:build integration && slow

// Package rollout_test follows the manual on real clusters under admin traffic: the first day, a split, and the days after.
package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	policies = "/admin/policies/"
)

// estate is clusters that ran before geosync did.
type estate struct {
	expect.Reader
	east, west *lab.Cluster
	admins     *traffic
}

func newEstate(t *testing.T, page string, o lab.FederationOptions) *estate {
	for i := range o.Clusters {
		o.Clusters[i].Settings = lab.NewKey().Settings() // brokers keep grants only with authorization on
	}
	f, err := lab.ForTest(t).NewFederation(t.Context(), o)
	lab.Must(t, err)
	return &estate{Reader: expect.Reader{Federation: f, Page: page, Dir: t.TempDir()}, east: f.Cluster("east"), west: f.Cluster("west")}
}

func (e *estate) boot(t *testing.T) {
	for _, c := range e.Clusters {
		c.UseGateway(false)
		lab.Must(t, c.Init(t.Context()))
		lab.Must(t, c.StartBrokers())
	}
	for _, c := range e.Clusters {
		lab.Must(t, c.WaitReady(t.Context()))
	}
}

// edit changes the file of every sidecar, and the operator's.
func (e *estate) edit(t *testing.T, change func(string) string) {
	t.Helper()
	files := []string{e.OperatorFile()}
	for _, c := range e.Clusters {
		files = append(files, e.ConfigFile(c.Name))
	}
	for _, file := range files {
		expect.Edit(t, file, change)
	}
}

func (e *estate) replace(t *testing.T, pairs ...string) {
	t.Helper()
	e.edit(t, strings.NewReplacer(pairs...).Replace)
}

func (e *estate) reload(t *testing.T) {
	t.Helper()
	for _, c := range e.Clusters {
		sidecar := c.Sidecars[0]
		if !sidecar.Running() {
			continue
		}
		expect.Reload(t, sidecar)
	}
}

// comes waits until a command ends well, and prints these texts.
func (e *estate) comes(t *testing.T, line string, texts ...string) {
	t.Helper()
	expect.Soon(t, line, func() error {
		output, err := e.Shell(t, line)
		for _, text := range texts {
			if err == nil && !strings.Contains(output, text) {
				err = fmt.Errorf("it lacks %q", text)
			}
		}
		if err != nil {
			return fmt.Errorf("%w:\n%s", err, output)
		}
		return nil
	})
}

// move restarts a broker on its cluster's gateway, or off it.
func (e *estate) move(t *testing.T, c *lab.Cluster, broker *lab.Broker, toGateway bool) {
	t.Helper()
	c.UseGateway(toGateway)
	lab.Must(t, broker.Stop())
	lab.Must(t, broker.Start())
	lab.Must(t, broker.WaitReady(t.Context()))
	lab.Must(t, c.Sidecars[0].WaitReady(t.Context()))
	e.admins.awaitRounds(t)
	t.Logf("moved %s: %s", broker.Name, e.admins)
}

// stores waits until a key in a store holds a text or, if that starts with "!", lacks the rest.
func stores(t *testing.T, s *lab.Store, key, text string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s has %s in %s", s.URL(), text, key), func() error {
		data, _ := s.Get(key) // a missing key lacks every text
		if wanted, lacks := strings.CutPrefix(text, "!"); strings.Contains(string(data), wanted) == lacks {
			return fmt.Errorf("it has %q", data)
		}
		return nil
	})
}
