package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/verify"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
)

// world is two clusters, as far as the order of a migration's calls matters. A
// marked namespace's topics are terminated at its second look, and its backlogs
// then fall by one a look. It has no schemas, partitions or clients.
type world struct {
	east, west  *site
	cfg         *configs.Config
	differences []verify.Difference
	calls       int
	changes     []string
	trimmed     []Late // what any rewind finds
	refused     string // a call that always fails
	// before runs ahead of each call, and may fail it.
	before func(call string) error
}

type site struct {
	*world
	facts      Cluster
	namespaces map[string]*Namespace
	looks      map[string]int
	held       []holds.Hold
}

func newWorld() *world {
	w := &world{before: func(string) error { return nil }, cfg: &configs.Config{
		Clusters: []configs.Cluster{{Name: "east"}, {Name: "west"}}, Links: cluster.Graph{{From: "east", To: "west"}},
	}}
	newSite := func(name string) *site {
		s := &site{world: w, namespaces: map[string]*Namespace{}, looks: map[string]int{}, facts: Cluster{
			Release: "4.2.4", Brokers: []admin.MigrationSettings{{Broker: name + ":8080", CheckSeconds: 1}}, Records: []string{"east", "west"},
			URLs: admin.ClusterURLs{Broker: "pulsar://" + name + ":6650"}, Namespaces: []string{"acme/a", "acme/b", "other/c"},
		}}
		for _, namespace := range s.facts.Namespaces {
			s.namespaces[namespace] = &Namespace{
				Contents: Contents{Namespace: namespace}, WatchedSince: 1,
				Placement: admin.Placement{Exists: true, Lists: policy.Lists{Replication: []string{"east"}}},
			}
		}
		return s
	}
	w.east, w.west = newSite("east"), newSite("west")
	w.east.add("acme/a", "t", "s")
	w.east.add("acme/b", "t", "s")
	return w
}

func (s *site) add(namespace, topic, subscription string) {
	n := s.namespaces[namespace]
	n.Subscribed++
	n.Topics = append(n.Topics, admin.TopicState{Name: topic, Subscriptions: []admin.Subscription{{Name: subscription, Backlog: 3}}})
}

func (w *world) run(ctx context.Context) (Report, error) {
	m := &Migration{
		Options: Options{Blue: w.cfg.Clusters[0], Green: w.cfg.Clusters[1], Patterns: []string{"acme"}, Tell: func(string, ...any) {}},
		cfg:     w.cfg, blue: w.east, green: w.west,
		verify: func(context.Context, []cluster.Link) []verify.LinkResult {
			return []verify.LinkResult{{Differences: w.differences}}
		},
	}
	err := m.Plan(ctx)
	if err == nil || errors.Is(err, ErrBlocked) && m.Underway() {
		err = m.Run(ctx, 0)
	}
	return m.Report, err
}

func (w *world) call(ctx context.Context, name string) error {
	w.calls++
	if w.calls > 1000 {
		panic("the migration does not end")
	}
	if name == w.refused {
		return errors.New("refused")
	}
	return errors.Join(w.before(name), ctx.Err())
}

func (w *world) change(ctx context.Context, name string, do func()) (none, error) {
	err := w.call(ctx, name)
	if err == nil {
		w.changes = append(w.changes, name)
		do()
	}
	return none{}, err
}

func (s *site) cluster(ctx context.Context, _ none) (Cluster, error) {
	return s.facts, s.call(ctx, "cluster")
}
func (s *site) holds(ctx context.Context) ([]holds.Hold, error) { return s.held, s.call(ctx, "holds") }
func (s *site) sync(ctx context.Context) error                  { return s.call(ctx, "sync") }

func (s *site) namespace(ctx context.Context, q Query) (Namespace, error) {
	if err := s.call(ctx, "namespace"); err != nil {
		return Namespace{}, err
	}
	n := s.namespaces[q.Namespace]
	if n.Placement.Migrated {
		s.looks[q.Namespace]++
	}
	for i := range n.Topics {
		if topic := &n.Topics[i]; s.looks[q.Namespace] > 1 && !topic.Shut {
			topic.Terminated, topic.Subscriptions[0].Backlog = true, max(topic.Subscriptions[0].Backlog-1, 0)
		}
	}
	return *n, nil
}

func (s *site) admit(ctx context.Context, a Admission) (none, error) {
	return s.change(ctx, "admit "+a.Namespace, func() { s.west.namespaces[a.Namespace].Placement.Allowed = []string{"east", a.Cluster} })
}

// create stands for the mirror, which works while a migration is under way.
func (s *site) create(ctx context.Context, c Contents) (none, error) {
	own := s.namespaces[c.Namespace]
	lacking := s.east.namespaces[c.Namespace].without(own.Contents)
	if own.Migration.To == "" || own.Migration.Ended != 0 {
		return none{}, errors.New("it is not mirrored")
	} else if len(lacking.Topics) == 0 {
		return none{}, s.call(ctx, "settle")
	}
	return s.change(ctx, "create "+c.Namespace, func() {
		for _, topic := range lacking.Topics {
			s.add(c.Namespace, topic.Name, topic.Subscriptions[0].Name)
		}
	})
}

func (s *site) note(ctx context.Context, n Note) (none, error) {
	err := s.call(ctx, "note")
	if err == nil {
		s.namespaces[n.Namespace].Migration = n.Migration
	}
	return none{}, err
}

func (s *site) rewind(ctx context.Context, r Rewinding) (out Rewound, err error) {
	_, err = s.change(ctx, "rewind "+map[bool]string{true: "all of "}[r.All]+r.Namespace, func() { out.Trimmed = s.trimmed })
	return out, err
}

func (s *site) mark(ctx context.Context, sw Switch) (Switched, error) {
	first := s.looks[sw.Namespace] == 0 // a lifted mark must not wait
	for _, n := range s.namespaces {
		if first && n.progress().Stage == Switching {
			panic(fmt.Sprintf("%s is marked while %s is switching", sw.Namespace, n.Namespace))
		}
	}
	_, err := s.change(ctx, "mark "+sw.Namespace, func() { s.namespaces[sw.Namespace].Placement.Migrated, s.facts.Redirection.To = true, sw.To })
	return Switched{}, err
}

func (s *site) reopen(ctx context.Context, r Reopening) (Reopened, error) {
	_, err := s.change(ctx, "reopen "+r.Namespace, func() {
		for i, topic := range s.namespaces[r.Namespace].Topics {
			s.namespaces[r.Namespace].Topics[i].Shut = topic.Shut && !slices.Contains(r.Topics, topic.Name)
		}
	})
	return Reopened{}, err
}
