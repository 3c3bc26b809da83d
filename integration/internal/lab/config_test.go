//go:build integration

package lab

import (
	"slices"
	"strings"
	"testing"

	"geosync/configs"
)

func TestSidecarsKnowTheirPeersOnlyThroughProxies(t *testing.T) {
	f, err := ForTest(t).NewFederation(t.Context(), FederationOptions{
		Clusters:  []ClusterOptions{{Name: "east"}, {Name: "west", Brokers: 2, Sidecars: 2, Ensemble: 3}, {Name: "dr"}},
		WatchOnly: []string{"dr"},
	})
	Must(t, err)
	Must(t, f.SetLinks("east <-> west", "link: east -> dr\ninclude: [acme/*]"))

	file, err := configs.Load(f.ConfigFile("east"))
	Must(t, err)
	west, _ := file.Cluster("west")
	route := f.Route("east", "west")
	got := append([]string{west.Pulsar, west.ListenerName, west.Admin}, west.APIs...)
	want := []string{route.ServiceURL(), route.ListenerName, route.AdminURL(), "http://" + route.APIs[0].Addr, "http://" + route.APIs[1].Addr}
	if !slices.Equal(got, want) {
		t.Errorf("east knows west as %q, want %q", got, want)
	}
	if dr, _ := file.Cluster("dr"); len(dr.Gateways) != 0 {
		t.Errorf("a cluster that only watches has the gateways %q", dr.Gateways)
	}

	result, err := f.Run(t.Context(), "check")
	Must(t, err)
	if result.Status != 0 || !strings.Contains(result.Stdout, "dr") {
		t.Errorf("check of the operator's file: %s", result)
	}
}
