package migrate

import (
	"context"
	"slices"
	"time"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// isUntrimmed reports whether a topic is sure to have every message that it has taken since the mark.
// A trim changes its metadata. A new topic's first change is its first ledger.
func isUntrimmed(topic admin.TopicState, m policy.Migration) bool {
	return topic.Changed.UnixMilli() <= m.Marked || topic.Changes <= 1
}

// rewind is for consumers that may have come before their subscription's copy, and so made it at the latest message.
func (l *Local) rewind(ctx context.Context, r Rewinding) (Rewound, error) {
	out := Rewound{Rewound: []Late{}, Trimmed: []Late{}}
	if _, err := movable(r.Namespace); err != nil {
		return out, err
	}
	n, err := l.namespace(ctx, Query{Namespace: r.Namespace, Topics: true})
	if err != nil {
		return out, err
	}
	for _, state := range n.persistent().Topics {
		topic := n.topic(state)
		for _, s := range state.Subscriptions {
			made := s.Made.UnixMilli()
			if made <= r.Migration.Checked || made > r.Until || !r.All && !l.wasOn(r.Migration.From, topic, s.Name) {
				continue
			}
			if err := l.Broker.Rewind(ctx, topic, s.Name); err != nil {
				return out, err
			}
			// Only now does the subscription keep what is left.
			after, err := l.Broker.StoredState(ctx, topic)
			if err != nil {
				return out, err
			}
			if late := (Late{topic.String(), s.Name}); isUntrimmed(after, r.Migration) {
				out.Rewound = append(out.Rewound, late)
			} else {
				out.Trimmed = append(out.Trimmed, late)
			}
		}
	}
	return out, nil
}

// wasOn goes by the log, since blue deletes a subscription once it is drained.
func (l *Local) wasOn(cluster string, topic admin.Topic, subscription string) bool {
	key, _ := keyname.Mirrored(policy.Subscription, topic.Namespace, topic.Name, subscription) // a bad name has no record
	return slices.ContainsFunc(l.Record(key.Path).Entry.State.Seen, func(write merge.Stamp) bool { return write.Cluster() == cluster })
}

// store gives both clusters a namespace's migration, since each may keep its properties to itself.
func (m *Migration) store(ctx context.Context, namespace string, migration policy.Migration) error {
	_, err := m.blue.note(ctx, Note{namespace, migration})
	if err == nil {
		err = m.green.sync(ctx)
	}
	if err == nil {
		_, err = m.green.note(ctx, Note{namespace, migration})
	}
	return err
}

// marking returns the migration of a namespace whose subscriptions are all on green, and whose producers are not.
func (m *Migration) marking(l look) policy.Migration {
	return policy.Migration{From: m.Blue.Name, To: m.Green.Name, Marked: max(l.green.Changed, 1), Checked: l.green.Subscribed, Watched: l.blue.WatchedSince}
}

func (m *Migration) isOurs(migration policy.Migration) bool {
	return migration.From == m.Blue.Name && migration.To == m.Green.Name
}

// checkLate sees to the subscriptions that green has got since the last look. One that may
// have missed messages stays unchecked in the store, so that no later run ends well either.
func (m *Migration) checkLate(ctx context.Context, l look) error {
	name, migration := l.blue.Namespace, l.blue.Migration
	doubted, hasDoubts := m.doubted[name]
	migration.Checked = max(migration.Checked, doubted)
	if err := m.settle(ctx, name); err != nil {
		return err
	}
	hadGap := migration.Watched == 0 || migration.Watched != l.blue.WatchedSince
	late, err := m.green.rewind(ctx, Rewinding{Note: Note{name, migration}, Until: l.green.Subscribed, All: hadGap})
	if err != nil {
		return err
	}
	for _, s := range late.Rewound {
		m.Tell("%s: %s of %s came late to %s, so it starts again at the first message there.", name, s.Subscription, s.Topic, m.Green.Name)
	}
	for _, s := range late.Trimmed {
		m.Report.block("once its consumers have what they need: pulsar-admin namespaces remove-property "+display.ShellWord(name)+" --key "+policy.MigrationProperty,
			"the consumers of %s may have missed messages of %s: it came late to %s, which may have deleted some by then", s.Subscription, s.Topic, m.Green.Name)
	}
	if hasDoubts || len(late.Trimmed) > 0 {
		m.doubted[name] = l.green.Subscribed
		return nil
	}
	migration.Checked = l.green.Subscribed
	return m.store(ctx, name, migration)
}

// end takes a drained namespace out of the mirror's scope, and hands what it has to green.
func (m *Migration) end(ctx context.Context, name string, migration policy.Migration) error {
	if _, hasDoubts := m.doubted[name]; hasDoubts {
		return nil
	}
	migration.Ended = time.Now().UnixMilli()
	return m.store(ctx, name, migration)
}
