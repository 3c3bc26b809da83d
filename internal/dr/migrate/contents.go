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
