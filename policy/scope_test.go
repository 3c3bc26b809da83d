package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"geosync/policy/document"
	"geosync/policy/hold"
)

// scoped is a namespace that east and west serve, with more fields.
func scoped(fields string) string {
	return `{"replication_clusters":["east","west"]` + strings.TrimSuffix(","+fields, ",") + "}"
}

func localIn(glob string, fields ...string) Scope {
	return Scope{Local: []Local{{Namespaces: []string{glob}, Fields: fields}}}
}

// scopedPair returns east, which created the document, and west, which received it.
func (s *story) scopedPair(doc string, eastScope, westScope Scope) (east, west *site) {
	east, west = s.site("east", ordersPath, ""), s.site("west", ordersPath, "")
	east.Scope, west.Scope = eastScope, westScope
	east.put(doc)
	west.pull(east)
	return east, west
}

// withholds checks that no cell, the template included, holds this text.
func (c *site) withholds(text string) {
	c.Helper()
	if state := fmt.Sprintf("%+v", c.entry.State); strings.Contains(state, text) {
		c.Errorf("%s would send %s in %s", c.Cluster, text, state)
	}
}

func TestScopeKeepsFieldsLocal(t *testing.T) {
	own := localIn("acme/ord*", "persistence")
	tell(t, map[string]func(*story){
		"they enter no cell": func(s *story) {
			east, west := s.scopedPair(scoped(`"persistence":{"e":"first"}`), own, Scope{})
			east.withholds("first")
			east.edit(`{"persistence":{"e":"later"},"message_ttl_in_seconds":5}`)
			east.withholds("later")
			west.pull(east)
			west.shows(scoped(`"message_ttl_in_seconds":5`), "")
		},
		"an edit of them alone sends nothing": func(s *story) {
			east, _ := s.scopedPair(scoped(`"persistence":{"e":1}`), own, own)
			before := east.entry.State.Seen
			east.edit(`{"persistence":{"e":2}}`)
			east.shows(scoped(`"persistence":{"e":2}`), "")
			if !slices.Equal(before, east.entry.State.Seen) {
				s.Error("the state changed")
			}
		},
		"they survive a peer's edits, and its value is relayed": func(s *story) {
			east, west := s.scopedPair(scoped(`"persistence":{"e":3}`), Scope{}, own)
			west.shows(scoped(""), "")
			west.edit(`{"persistence":{"e":1}}`)
			east.edit(`{"persistence":{"e":5},"message_ttl_in_seconds":5}`)
			exchange(east, west)
			west.shows(scoped(`"persistence":{"e":1},"message_ttl_in_seconds":5`), "")
			west.edit(`{"message_ttl_in_seconds":6}`)
			north := s.site("north", ordersPath, "")
			north.pull(west)
			north.shows(scoped(`"persistence":{"e":5},"message_ttl_in_seconds":6`), "")
			north.lost()
		},
		"another namespace's rule does nothing": func(s *story) {
			other := localIn("acme/carts", "persistence")
			_, west := s.scopedPair(scoped(`"persistence":{"e":3}`), other, other)
			west.shows(scoped(`"persistence":{"e":3}`), "")
		},
		"one that stops being local takes the replicated value": func(s *story) {
			east, west := s.scopedPair(scoped(`"persistence":{"e":3}`), Scope{}, own)
			west.edit(`{"persistence":{"e":1}}`)
			west.Scope = Scope{}
			west.pull(east)
			west.shows(scoped(`"persistence":{"e":3}`), "")
		},
		"one that was never replicated is unset": func(s *story) {
			east, west := s.scopedPair(scoped(`"persistence":{"e":3}`), own, own)
			east.Scope = Scope{}
			east.pull(west)
			east.shows(scoped(""), "")
		},
	})
}

func TestScopeKeepsClusterListsLocal(t *testing.T) {
	lists := localIn("acme", clusterLists...)
	const alone = `{"replication_clusters":["west"]}`
	tell(t, map[string]func(*story){
		"geo-replication runs one way": func(s *story) {
			east, west := s.scopedPair(scoped(""), lists, lists)
			east.withholds("west")
			exchange(east, west)
			east.shows(scoped(""), "")
			west.shows(alone, "")
		},
		"a peer cannot drop a cluster": func(s *story) {
			east, west := s.scopedPair(scoped(""), lists, lists)
			east.edit(`{"replication_clusters":["east"],"allowed_clusters":["east"]}`)
			west.pull(east)
			west.shows(alone, "")
		},
		"once shared they are held until one cluster rejects": func(s *story) {
			east, west := s.scopedPair(scoped(""), lists, lists)
			east.Scope, west.Scope = Scope{}, Scope{}
			exchange(east, west)
			east.shows(scoped(""), hold.Invalid)
			west.shows(alone, hold.Invalid)
			east.reject()
			exchange(east, west)
			east.shows(scoped(""), "")
			west.shows(scoped(""), "")
		},
	})
}

func TestScopeBorrowsRateLimits(t *testing.T) {
	standby := Scope{RateLimitsFrom: "east"}
	rates := func(entries string) string { return scoped(`"publishMaxMessageRate":{` + entries + `}`) }
	tell(t, map[string]func(*story){
		"they follow the source": func(s *story) {
			east, west := s.scopedPair(rates(`"east":1`), Scope{}, standby)
			west.shows(rates(`"east":1,"west":1`), "")
			east.put(rates(`"east":2`))
			west.pull(east)
			west.shows(rates(`"east":2,"west":2`), "")
			east.put(rates(""))
			west.pull(east)
			west.shows(rates(""), "")
		},
		"they never travel": func(s *story) {
			east, west := s.scopedPair(rates(`"east":1`), Scope{}, standby)
			west.edit(`{"message_ttl_in_seconds":5}`)
			east.pull(west)
			east.shows(scoped(`"publishMaxMessageRate":{"east":1},"message_ttl_in_seconds":5`), "")
		},
		"a limit of its own wins, and travels": func(s *story) {
			east, west := s.scopedPair(rates(`"east":1`), Scope{}, standby)
			west.put(rates(`"east":1,"west":9`))
			east.put(rates(`"east":2`))
			exchange(east, west)
			east.shows(rates(`"east":2,"west":9`), "")
			west.shows(rates(`"east":2,"west":9`), "")
		},
	})
}

func TestSharesLeavesOutLocalAndBorrowedUnits(t *testing.T) {
	key, _ := ParseKey(ordersPath)
	place := Place{Key: key, Cluster: "west", Scope: localIn("acme", "offload_policies")}
	place.Scope.RateLimitsFrom = "east"
	for unit, want := range map[string]bool{
		document.Unit("offload_policies", "bucket"): false,
		document.Unit("deleted"):                    false,
		document.Unit("topicDispatchRate", "west"):  false,
		document.Unit("topicDispatchRate", "east"):  true,
		document.Unit("properties", "west"):         true,
	} {
		if place.Shares(unit) != want {
			t.Errorf("Shares(%s) is not %t", unit, want)
		}
	}
}

func TestOptionalPathsReplicateOnlyIfOptedIn(t *testing.T) {
	for path, want := range map[string]string{
		clustersRoot + "/east":                            clustersRoot,
		clustersRoot + "/east/namespaceIsolationPolicies": clustersRoot,
		clustersRoot + "/east/failureDomain/rack":         clustersRoot,
		functionsPath: functionsPath,
		topicsRoot + "/public/functions/persistent/t": functionsPath,
		clustersRoot + "/east/failureDomain":          "none",
		policiesRoot + "/geosync":                     "none",
	} {
		for _, optIn := range append(Optional(), "", policiesRoot+"/geosync") {
			if _, ok := ParseKey(path, optIn); ok != (optIn == want) {
				t.Errorf("%s with %q replicates: %t", path, optIn, ok)
			}
		}
	}
}
