// Package canaries is a sidecar's part in drills: it makes, isolates and removes
// canaries, and touches no tenant that a drill did not make.
package canaries

import (
	"geosync/internal/api"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/policy/canary"
	"geosync/policy/merge"
)

// The routes. Exclude is for every sidecar of a cluster, and the rest for its leader.
var (
	CreateRoute = api.Route[Ref, struct{}]{
		Path: "/v1/drill/create", Leader: true, Does: "Makes a drill's canary.",
		Names: Ref.names,
	}
	WriteRoute = api.Route[Write, struct{}]{
		Path: "/v1/drill/write", Leader: true, Quiet: true, Does: "Sets a property of a canary's namespace.",
	}
	TrafficRoute = api.Route[Traffic, Delivered]{
		Path: "/v1/drill/traffic", Leader: true, Does: "Sends a message through a canary's topic.",
		Names: func(t Traffic, _ Delivered) []any { return []any{"canary", t.Canary} },
	}
	ExcludeRoute = api.Route[Exclusion, View]{
		Path: "/v1/drill/exclude", Does: "Withholds a canary's changes from this sidecar, or stops that.",
		Names: func(e Exclusion, _ View) []any { return []any{"canary", e.Canary, "on", e.On} },
	}
	ViewRoute = api.Route[Ref, View]{
		Path: "/v1/drill/view", Leader: true, Reads: true, Does: "Gives what this sidecar has of a canary.",
	}
	UnsentRoute = api.Route[Unsent, []Pending]{
		Path: "/v1/drill/unsent", Leader: true, Reads: true, Does: "Gives the keys that a link has yet to bring to its target.",
	}
	LackedRoute = api.Route[Lacked, []Pending]{
		Path: "/v1/drill/lacked", Leader: true, Reads: true,
		Does: "Gives those of some changes that this sidecar lacked when a canary's exclusion began.",
	}
	RemoveRoute = api.Route[Removal, Removed]{
		Path: "/v1/drill/remove", Leader: true, Does: "Removes a canary.",
		Names: func(r Removal, _ Removed) []any { return []any{"canary", r.Canary, "dryRun", r.DryRun} },
	}
)

// Ref names a canary.
type Ref struct {
	Canary canary.Name `json:"canary"`
}

func (r Ref) names(struct{}) []any { return []any{"canary", r.Canary} }

// Removal asks a cluster to delete its copy of a canary.
type Removal struct {
	Canary canary.Name `json:"canary"`
	DryRun bool        `json:"dryRun,omitempty"`
}

// Removed lists the keys that a Removal deletes, in order. A namespace goes with its topics.
type Removed struct {
	Changes []change.Change `json:"changes"`
}

// Write sets a property of a canary's namespace through the broker.
type Write struct {
	Canary   canary.Name `json:"canary"`
	Property string      `json:"property"`
	Value    string      `json:"value"`
}

// Traffic sends a message through a canary's topic, and receives it.
type Traffic struct {
	Canary canary.Name `json:"canary"`
	// Fresh chooses the second topic, which is made first.
	Fresh bool `json:"fresh,omitempty"`
	// Create makes the first topic too, where links do not bring it.
	Create bool `json:"create,omitempty"`
}

// Delivered is the outcome of Traffic.
type Delivered struct {
	// Kept counts the topic's messages behind a subscription that never reads.
	Kept int `json:"kept"`
}

// Exclusion has a sidecar withhold the canary's changes from all of its sources, or stop that.
type Exclusion struct {
	Canary canary.Name `json:"canary"`
	On     bool        `json:"on"`
}

// Unsent asks which keys a link has yet to bring, of those that this cluster logged after a sequence.
type Unsent struct {
	To    string `json:"to"`
	After uint64 `json:"after"`
}

// Pending is a key that a link has yet to read.
type Pending struct {
	Path string        `json:"path"`
	Seen []merge.Stamp `json:"seen"`
	// AgeSeconds is that of its latest record, by the clock that logged it.
	AgeSeconds float64 `json:"ageSeconds"`
}

// Lacked asks which of these changes a sidecar lacked when its exclusion of a canary began.
type Lacked struct {
	Canary canary.Name `json:"canary"`
	Keys   []Pending   `json:"keys"`
}

// View is what one sidecar has of a canary.
type View struct {
	// Keys has the settings that clusters share, by Pulsar's name of each key.
	Keys       map[string]merge.Units `json:"keys"`
	Properties map[string]string      `json:"properties"`
	Holds      map[string]string      `json:"holds"` // reasons
	Group      bool                   `json:"group"`
	Excluded   bool                   `json:"excluded"`
	Links      []status.Link          `json:"links"`
}

// Topic returns the topic that a canary starts with.
func Topic(name canary.Name) admin.Topic {
	return admin.Topic{Domain: "persistent", Namespace: name.Namespace(), Name: "before"}
}

// FreshTopic returns the topic that the target makes while the source is isolated.
func FreshTopic(name canary.Name) admin.Topic {
	return admin.Topic{Domain: "persistent", Namespace: name.Namespace(), Name: "during"}
}

// Serve adds the routes to a sidecar's API.
func (svc *Service) Serve(routes *api.Routes) {
	api.Handle(routes, CreateRoute, svc.Create)
	api.Handle(routes, WriteRoute, svc.Write)
	api.Handle(routes, TrafficRoute, svc.Traffic)
	api.Handle(routes, ExcludeRoute, svc.Exclude)
	api.Handle(routes, ViewRoute, svc.View)
	api.Handle(routes, UnsentRoute, svc.Unsent)
	api.Handle(routes, LackedRoute, svc.Lacked)
	api.Handle(routes, RemoveRoute, svc.Remove)
}
