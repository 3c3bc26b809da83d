package migrate

import (
	"slices"

	"geosync/internal/pulsar/admin"
)

func (c Contents) topic(state admin.TopicState) admin.Topic {
	if state.Scalable {
		return admin.ScalableTopic(c.Namespace, state.Name)
	}
	return admin.PersistentTopic(c.Namespace, state.Name)
}

// persistent leaves out the scalable topics, which are neither copied nor moved.
func (c Contents) persistent() Contents {
	c.Topics = slices.DeleteFunc(slices.Clone(c.Topics), func(t admin.TopicState) bool { return t.Scalable })
	return c
}

// awaited leaves out the subscriptions that a terminated topic is about to delete, since the mirror answers for those.
func (c Contents) awaited() Contents {
	c.Topics = slices.Clone(c.Topics)
	for i, topic := range c.Topics {
		if topic.Terminated {
			c.Topics[i].Subscriptions = slices.DeleteFunc(slices.Clone(topic.Subscriptions), func(s admin.Subscription) bool { return s.Backlog == 0 })
		}
	}
	return c
}

// wholeTopics names a partitioned topic once.
func (c Contents) wholeTopics() []string {
	names := make([]string, len(c.Topics))
	for i, topic := range c.Topics {
		names[i] = c.topic(topic).Whole().Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// without returns what must be created beside other, for it to have all of c.
func (c Contents) without(other Contents) Contents {
	lacking := Contents{Namespace: c.Namespace, Schemas: map[string][]admin.Schema{}}
	theirs := map[string][]admin.Subscription{}
	for _, topic := range other.persistent().Topics {
		theirs[topic.Name] = topic.Subscriptions
	}
	for _, topic := range c.persistent().Topics {
		subscriptions, exists := theirs[topic.Name]
		topic.Subscriptions = slices.DeleteFunc(slices.Clone(topic.Subscriptions), func(s admin.Subscription) bool {
			return slices.ContainsFunc(subscriptions, func(their admin.Subscription) bool { return their.Name == s.Name })
		})
		if !exists || len(topic.Subscriptions) > 0 {
			lacking.Topics = append(lacking.Topics, topic)
		}
	}
	for name, versions := range c.Schemas {
		has := func(s admin.Schema) bool {
			return slices.ContainsFunc(other.Schemas[name], func(their admin.Schema) bool {
				return their.Type == s.Type && their.Data == s.Data
			})
		}
		// An older version added after a newer one would become the latest.
		next := len(versions)
		for next > 0 && !has(versions[next-1]) {
			next--
		}
		if next < len(versions) {
			lacking.Schemas[name] = versions[next:]
		}
	}
	return lacking
}

// first names something in c, or is empty.
func (c Contents) first() string {
	if len(c.Topics) > 0 {
		topic := c.Topics[0]
		if len(topic.Subscriptions) > 0 {
			return "the topic " + topic.Name + " with its subscription " + topic.Subscriptions[0].Name
		}
		return "the topic " + topic.Name
	}
	for name := range c.Schemas {
		return "the schema of " + name
	}
	return ""
}

// stranded names the shut topics that may have a backlog.
func (c Contents) stranded() (names []string) {
	for _, topic := range c.persistent().Topics {
		if topic.Shut && topic.HasCursors() {
			names = append(names, topic.Name)
		}
	}
	return names
}

// The stages of a namespace, in order.
const (
	Pending   = "pending"
	Prepared  = "prepared"  // green has all that it needs
	Switching = "switching" // it is marked, and a topic on blue still takes messages
	Draining  = "draining"
	Drained   = "drained"
)

// Progress is how far one namespace is. The counts are blue's.
type Progress struct {
	Namespace     string    `json:"namespace"`
	Stage         string    `json:"stage"`
	Topics        int       `json:"topics"`
	Subscriptions int       `json:"subscriptions"`
	Backlog       int64     `json:"backlog"` // in entries, once it is marked
	Waiting       []Backlog `json:"waiting"`
}

// Backlog is what one subscription has yet to acknowledge on blue. That of
// geo-replication has no subscription.
type Backlog struct {
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
	Entries      int64  `json:"entries"`
}

// onlyScalableLeft reports whether a marked namespace has drained all that it ever will by itself.
func (n Namespace) onlyScalableLeft() bool {
	all := len(n.Topics)
	n.Contents = n.persistent()
	return len(n.Topics) < all && n.progress().Stage == Drained
}

// progress needs a live answer if the namespace is marked.
func (n Namespace) progress() Progress {
	p := Progress{Namespace: n.Namespace, Stage: Pending, Topics: len(n.wholeTopics()), Waiting: []Backlog{}}
	subscriptions := map[[2]string]bool{}
	open := false
	scalable := false
	for _, state := range n.Topics {
		topic := n.topic(state)
		wait := func(subscription string, entries int64) {
			if entries > 0 && n.Placement.Migrated {
				p.Backlog += entries
				p.Waiting = append(p.Waiting, Backlog{topic.String(), subscription, entries})
			}
		}
		for _, s := range state.Subscriptions {
			subscriptions[[2]string{topic.Whole().Name, s.Name}] = true
			wait(s.Name, s.Backlog)
		}
		wait("", state.Unreplicated)
		if state.Scalable {
			scalable = true // it stays, with whatever it holds
			continue
		}
		open = open || !state.Terminated && (!state.Shut || state.HasCursors()) // or about to be reopened
	}
	p.Subscriptions = len(subscriptions)
	switch {
	case !n.Placement.Migrated:
	case open:
		p.Stage = Switching
	case p.Backlog > 0 || len(n.stranded()) > 0 || scalable:
		p.Stage = Draining
	default:
		p.Stage = Drained
	}
	return p
}
