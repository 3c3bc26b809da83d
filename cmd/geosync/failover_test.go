package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"geosync/internal/dr/failover"
	"geosync/internal/status"
)

func withGroups(t *testing.T, east, west status.Sidecar, groups string) {
	cluster := func(name, api string) string {
		return "  " + name + ": {store: " + name + ", pulsar: 'pulsar://" + name + "', admin: 'http://" + name + "', api: '" + api + "'}\n"
	}
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, "clusters:\n"+cluster("east", answering(t, east))+cluster("west", answering(t, west))+"links: []\n"+groups))
}

func TestFailoverNamesWrongUsage(t *testing.T) {
	withGroups(t, leading("east"), leading("west"), "")
	invoke(t, "failover", "to", "west").expect(t, exitUsage, "no failover group")
	withGroups(t, leading("east"), leading("west"), "failover: {orders: {clusters: [east, west]}, mail: {clusters: [west, east]}}")
	for line, want := range map[string]string{
		"failover":                           "needs a command",
		"failover to":                        "takes one cluster",
		"failover to west":                   "--group is required",
		"failover check west --group ordres": `did you mean "orders"?`,
		"failover to wset --group mail":      `did you mean "west"?`,
	} {
		invoke(t, strings.Fields(line)...).expect(t, exitUsage, want)
	}
}

func TestStatusShowsTheNewestDecisionAndWhoLacksIt(t *testing.T) {
	east, west := leading("east"), leading("west")
	east.Failover = []status.Failover{{Group: "orders", Cluster: "east"}}
	west.Failover = []status.Failover{{
		Group: "orders", Cluster: "west", Decision: &status.Decision{Cluster: "west", Time: time.Now(), Reason: "fire\x1b[2J"},
		Overruled: []status.Decision{{Cluster: "dr"}}, Down: map[string][]string{"east": {"west"}},
	}}
	withGroups(t, east, west, "")
	invoke(t, "status").expect(t, exitOK, "orders west manual", `by hand fire\x1b[2J`, "sends group orders to east, though the newest decision is for west",
		"the decision for dr", "east is voted down by west")
}

func TestAMoveToAClusterThatCannotServeFails(t *testing.T) {
	for check, exit := range map[string]int{"holds": exitOK, "cluster-records": exitFailed} {
		moved := failover.Moved{Group: "orders", To: "west", Decision: &status.Decision{}, Blockers: []status.Finding{{Check: check}}}
		west := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewEncoder(w).Encode(map[string]any{
				"/v1/status": leading("west"), "/v1/failover/move": moved, "/v1/failover/state": status.Failover{Cluster: "west", Decision: moved.Decision},
			}[r.URL.Path])
		}))
		t.Cleanup(west.Close)
		t.Setenv("GEOSYNC_CONFIG", writeConfig(t, "clusters:\n"+
			"  east: {store: east, pulsar: 'pulsar://east', admin: 'http://east', api: '"+answering(t, leading("east"))+"'}\n"+
			"  west: {store: west, pulsar: 'pulsar://west', admin: 'http://west', api: '"+west.URL+"'}\n"+
			"links: []\nfailover: {orders: {clusters: [east, west]}}"))
		want := map[int]string{exitOK: "are sent to west", exitFailed: "may not find all that they need on west"}[exit]
		invoke(t, "failover", "to", "west", "--yes").expect(t, exit, want)
	}
}
