// Package migrate moves namespaces from a blue cluster to a green one with
// Pulsar's own mechanism. The mirror does the copying, and each run reads how far the
// clusters are. Its JSON names are a contract with scripts.
package migrate

import (
	"context"

	"geosync/internal/api"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
)

// Cluster is what a migration needs to know of either side as a whole.
type Cluster struct {
	Release     string                    `json:"release"` // of the oldest broker
	Brokers     []admin.MigrationSettings `json:"brokers"`
	Records     []string                  `json:"records"`
	URLs        admin.ClusterURLs         `json:"urls"`
	Redirection admin.Redirection         `json:"redirection"`
	Namespaces  []string                  `json:"namespaces"`
}

// Query asks about a namespace. With no flag, it asks only for its placement.
type Query struct {
	Namespace string `json:"namespace"`
	Topics    bool   `json:"topics,omitempty"`
	Schemas   bool   `json:"schemas,omitempty"`
	// Live loads the topics that have subscriptions, and counts their backlogs.
	Live bool `json:"live,omitempty"`
	// Policies asks whether topic policies were ever set.
	Policies bool `json:"policies,omitempty"`
}

// Contents is what lies in a namespace, outside the configuration store.
type Contents struct {
	Namespace string                    `json:"namespace"`
	Topics    []admin.TopicState        `json:"topics"`
	Schemas   map[string][]admin.Schema `json:"schemas,omitempty"` // by whole topic
}

func (c Contents) conceal() {
	for _, topic := range c.Topics {
		document.ConcealProperties(topic.Properties)
		for _, subscription := range topic.Subscriptions {
			document.ConcealProperties(subscription.Properties)
		}
	}
	for _, versions := range c.Schemas {
		for _, schema := range versions {
			document.ConcealProperties(schema.Properties)
		}
	}
}

// Namespace is one cluster's answer to a Query.
type Namespace struct {
	Contents
	Placement     admin.Placement  `json:"placement"`
	TopicPolicies bool             `json:"topicPolicies,omitempty"`
	Migration     policy.Migration `json:"migration,omitzero"`
	// Subscribed is when its newest subscription was made, and Changed when a topic last changed, in Unix milliseconds.
	Subscribed int64 `json:"subscribed,omitempty"`
	Changed    int64 `json:"changed,omitempty"`
	// WatchedSince is since when the mirror has missed no change, or 0.
	WatchedSince int64 `json:"watchedSince,omitempty"`
}

// Note is a namespace's migration.
type Note struct {
	Namespace string           `json:"namespace"`
	Migration policy.Migration `json:"migration"`
}

// Rewound says what became of the subscriptions that blue had, and that green got only after the mark.
type Rewound struct {
	// Rewound start again at their topic's first message. Trimmed may have missed some that are gone.
	Rewound []Late `json:"rewound"`
	Trimmed []Late `json:"trimmed"`
}

// Late is one of those.
type Late struct {
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
}

// Rewinding is of the subscriptions that were made after the migration was last checked, and until a time.
type Rewinding struct {
	Note
	Until int64 `json:"until"`
	// All takes each for one of blue's, whose log may lack some.
	All bool `json:"all,omitempty"`
}

// Admission lets a cluster serve a namespace.
type Admission struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
}

// Switch is the step that cannot be undone.
type Switch struct {
	Namespace string            `json:"namespace"`
	To        admin.ClusterURLs `json:"to"`
	DryRun    bool              `json:"dryRun,omitempty"`
}

// Reopening names shut topics of a migrated namespace.
type Reopening struct {
	Namespace string   `json:"namespace"`
	Topics    []string `json:"topics"`
	DryRun    bool     `json:"dryRun,omitempty"`
}

// Switched is what a Switch does.
type Switched struct {
	// Marks is false if the namespace is marked already.
	Marks bool `json:"marks"`
	// From and To are the cluster's URLs for migrated clients, before and after.
	From admin.ClusterURLs `json:"from"`
	To   admin.ClusterURLs `json:"to"`
}

// Reopened is what a Reopening does.
type Reopened struct {
	// Lifts is false if the namespace has no mark to lift. Then nothing is done.
	Lifts  bool     `json:"lifts"`
	Topics []string `json:"topics"` // to load while the mark is lifted
}

type none = struct{}

// Site is one cluster, here or behind its leader's API. Every change is safe to repeat.
type Site interface {
	cluster(context.Context, none) (Cluster, error)
	namespace(context.Context, Query) (Namespace, error)
	admit(context.Context, Admission) (none, error)
	create(context.Context, Contents) (none, error)
	note(context.Context, Note) (none, error)
	rewind(context.Context, Rewinding) (Rewound, error)
	mark(context.Context, Switch) (Switched, error)
	reopen(context.Context, Reopening) (Reopened, error)
}

var (
	clusterRoute = api.Route[none, Cluster]{
		Path: "/v1/migrate/cluster", Leader: true, Reads: true, Does: "Gives what a migration needs to know of this cluster.",
	}
	namespaceRoute = api.Route[Query, Namespace]{
		Path: "/v1/migrate/namespace", Leader: true, Reads: true, Does: "Gives a namespace's placement, topics and schemas.",
		Conceal: func(n *Namespace) { n.conceal() },
	}
	admitRoute = api.Route[Admission, none]{
		Path: "/v1/migrate/admit", Leader: true, Does: "Lets a cluster serve a namespace, and has it mirrored there.",
		Names: func(a Admission, _ none) []any { return []any{"key", a.Namespace, "to", a.Cluster} },
	}
	createRoute = api.Route[Contents, none]{
		Path: "/v1/migrate/create", Leader: true, Does: "Brings the mirror of a namespace up to date, and fails if one of these topics or subscriptions is then missing.",
		Names: func(c Contents, _ none) []any { return []any{"key", c.Namespace, "topics", len(c.Topics)} },
	}
	noteRoute = api.Route[Note, none]{
		Path: "/v1/migrate/note", Leader: true, Does: "Stores how far a namespace's migration is.",
		Names: func(n Note, _ none) []any { return []any{"key", n.Namespace, "to", n.Migration.To} },
	}
	rewindRoute = api.Route[Rewinding, Rewound]{
		Path: "/v1/migrate/rewind", Leader: true, Does: "Rewinds the subscriptions that came only after the mark.",
		Names: func(r Rewinding, out Rewound) []any { return []any{"key", r.Namespace, "rewound", len(out.Rewound)} },
	}
	switchRoute = api.Route[Switch, Switched]{
		Path: "/v1/migrate/switch", Leader: true, Does: "Marks a namespace as migrated, which cannot be undone.",
		Names: func(s Switch, _ Switched) []any { return []any{"key", s.Namespace, "dryRun", s.DryRun} },
	}
	reopenRoute = api.Route[Reopening, Reopened]{
		Path: "/v1/migrate/reopen", Leader: true, Does: "Reopens shut topics of a migrated namespace.",
		Names: func(r Reopening, _ Reopened) []any {
			return []any{"key", r.Namespace, "topics", len(r.Topics), "dryRun", r.DryRun}
		},
	}
)

// Serve adds a site to a sidecar's API.
func Serve(routes *api.Routes, site *Local) {
	api.Handle(routes, clusterRoute, site.cluster)
	api.Handle(routes, namespaceRoute, site.namespace)
	api.Handle(routes, admitRoute, site.admit)
	api.Handle(routes, createRoute, site.create)
	api.Handle(routes, noteRoute, site.note)
	api.Handle(routes, rewindRoute, site.rewind)
	api.Handle(routes, switchRoute, site.mark)
	api.Handle(routes, reopenRoute, site.reopen)
}
