package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
)

// readerStart is the time for a broker to connect its reader of topic policies, as it does when a schema's
// delete loads a bundle. No route waits for that. An unload cannot stop one that is still connecting,
// which would make its topic again while the namespace is deleted, out of reach of any later call.
const readerStart = time.Second

var errMovedOn = errors.New("its hold has changed")

// clearing is one round of deleting the topics under a key.
type clearing struct {
	*attempt
	force bool
	// allowed says whether the key's record still calls for this.
	allowed func(policy.Entry) bool
}

// guard comes right before each deletion.
func (c clearing) guard() error {
	if c.ctx.Err() != nil || !c.allowed(c.entry(c.key.Path)) {
		return errMovedOn
	}
	return nil
}

// clear fails for as long as the key is held, so that its job comes again.
func (a *attempt) clear(ctx context.Context, reason string) error {
	c := clearing{a, reason == hold.Cleanup, func(e policy.Entry) bool { return e.Hold == reason }}
	if a.memory.schemas == nil {
		a.memory.schemas = map[admin.Topic]bool{}
	}
	release := a.options.Broker.claim(a.key)
	var err error
	if a.key.Kind == policy.Namespace {
		err = c.namespace(ctx)
	} else {
		err = c.partitioned(ctx)
	}
	release()
	if a.memory.deleting && a.entry(a.key.Path).Doc == nil {
		return err // so that the job comes again, for the late schemas
	}
	if !hold.Clearing(a.entry(a.key.Path).Hold) {
		return nil
	}
	a.options.Replica.Touch(a.key.Path) // the core asks the broker again
	return cmp.Or(err, errors.New("its topics come back after they are deleted; stop its clients"))
}

// deleteStrays takes back the partitions that a delete overtook.
func (a *attempt) deleteStrays(ctx context.Context) error {
	c := clearing{a, false, func(e policy.Entry) bool { return e.Doc == nil }}
	topics, err := a.options.Broker.Topics(ctx, a.key)
	if err != nil {
		return err
	}
	if err = c.deleteAll(ctx, topics); errors.Is(err, errInUse) {
		return nil // a client has made it its own
	}
	return err
}

// partitioned deletes partitions one by one, since that writes no document.
func (c clearing) partitioned(ctx context.Context) error {
	broker := c.options.Broker
	whole, err := admin.TopicOf(c.key)
	if err != nil {
		return err
	}
	topics, err := broker.Topics(ctx, c.key)
	if err != nil {
		return err
	}
	// Clients make partitions again for as long as the znode is not marked.
	if c.force && c.repeated && len(topics) > 0 && c.guard() == nil && broker.DeletePartitioned(ctx, whole) == nil {
		return nil
	}
	if err := c.deleteAll(ctx, topics); err != nil {
		return err
	}
	if err := c.deleteSettings(ctx, whole); err != nil {
		return err
	}
	broker.cleared.Store(c.key.Path, nil)
	return nil
}

// deleteSettings deletes a partitioned topic's policies and schemas, unless another topic shares them.
func (c clearing) deleteSettings(ctx context.Context, whole admin.Topic) error {
	broker := c.options.Broker
	others, err := broker.Topics(ctx, keyname.At(c.key.Parent()))
	// A plain topic of the same name needs both, and so does a partition that has come back.
	if err != nil || slices.ContainsFunc(others, func(t admin.Topic) bool { return t.Whole() == whole }) {
		return err
	}
	if err := c.deletePolicies(ctx, whole); err != nil {
		return err
	}
	// One in another domain shares the schemas.
	if slices.ContainsFunc(others, func(t admin.Topic) bool { return t.Whole().Name == whole.Name && t.Domain != whole.Domain }) {
		return nil
	}
	c.memory.schemas[whole] = true
	return c.deleteSchemas(ctx, func(admin.Topic, bool) bool { return true })
}

// deletePolicies works only once, since it can take long enough for a
// geo-replicator to make a partition again after every attempt.
func (c clearing) deletePolicies(ctx context.Context, whole admin.Topic) error {
	if c.memory.noPolicies {
		return nil
	}
	if err := c.guard(); err != nil {
		return err
	}
	err := c.options.Broker.DeleteTopicPolicies(ctx, whole)
	c.memory.noPolicies = err == nil
	return err
}

func (c clearing) namespace(ctx context.Context) error {
	broker := c.options.Broker
	keyed, waiting := c.settleChildren(ctx)
	topics, err := broker.Topics(ctx, c.key)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		c.memory.schemas[topic.Whole()] = true
	}
	c.noteFormerTopics()
	// Deleting a topic can have the broker make this one after the listing. With no
	// topic to delete, the call would only make it own a bundle of a deleted namespace.
	if len(c.memory.schemas) > 0 {
		c.memory.schemas[admin.PersistentTopic(c.key.Namespace, policy.PolicyTopic)] = true
	}
	topics = slices.DeleteFunc(topics, func(t admin.Topic) bool { return t.IsSystem() || t != t.Whole() && keyed[t.Whole()] })
	if c.force && c.repeated && len(topics) > 0 && c.guard() == nil {
		c.memory.contested = true
		waiting = cmp.Or(waiting, broker.StopAutoCreation(ctx, c.key.Namespace))
	}
	if err := cmp.Or(c.deleteAll(ctx, topics), waiting); err != nil {
		return err
	}
	if err := c.seenAlone(ctx); err != nil {
		return err
	}
	if err := c.deleteSchemas(ctx, func(t admin.Topic, pending bool) bool { return pending && !t.IsSystem() }); err != nil {
		return err
	}
	if len(c.memory.schemas) > 0 && !c.memory.paused {
		return c.pauseAndRepeat(ctx)
	}
	// Only this keeps a broker from making the system topics again.
	if err := c.guard(); err != nil {
		return err
	}
	c.memory.deleting = true
	if err := broker.DeleteNamespace(ctx, c.key.Namespace); err != nil {
		return err
	}
	return c.deleteLateSchemas(ctx, c.force)
}

// deleteLateSchemas follows a namespace's delete. A client that reconnects registers its schema
// even on a topic that is going, and the broker's own clients of system topics always can.
func (a *attempt) deleteLateSchemas(ctx context.Context, force bool) error {
	a.memory.deleting = false
	c := clearing{a, force, func(e policy.Entry) bool { return e.Doc == nil || e.Hold == hold.Cleanup }}
	return c.deleteSchemas(ctx, func(t admin.Topic, _ bool) bool { return c.memory.contested || t.IsSystem() })
}

// pauseAndRepeat starts over, since a client may come in the pause. A job pauses
// only once, or a topic that keeps coming back would do so in every pause.
func (c clearing) pauseAndRepeat(ctx context.Context) error {
	if !wait.Sleep(ctx, readerStart) {
		return ctx.Err()
	}
	c.memory.paused = true
	c.repeated = true
	return c.namespace(ctx)
}

// noteFormerTopics adds the schemas of a namespace's deleted partitioned topics.
// One that went while the broker did not serve the namespace has left its own.
func (c clearing) noteFormerTopics() {
	for _, key := range c.topicsOf(c.key) {
		e := c.entry(key.Path)
		topic, err := admin.TopicOf(key)
		if _, known := c.memory.schemas[topic]; !known && err == nil && e.WasShown && fateOf(e) == gone {
			c.memory.schemas[topic] = true
		}
	}
}

// seenAlone fails while the broker has the namespace's old lists. It would stall on a
// schema, and redirect the delete to the cluster that they name, which a proxy would follow.
func (c clearing) seenAlone(ctx context.Context) error {
	placement, err := c.options.Broker.Placement(ctx, c.key.Namespace)
	if err == nil && placement.Exists && !slices.Equal(placement.Replication, []string{c.options.Cluster}) {
		return errors.New("the broker has yet to see that it lists this cluster alone")
	}
	return err
}

// deleteSchemas leaves those of topics that have appeared since their deletion,
// unless it is by force.
func (c clearing) deleteSchemas(ctx context.Context, chosen func(t admin.Topic, pending bool) bool) error {
	var left []admin.Topic
	if !c.force && len(c.memory.schemas) > 0 {
		var err error
		left, err = c.options.Broker.Topics(ctx, c.key)
		if err != nil {
			return err
		}
	}
	for topic, pending := range c.memory.schemas {
		if !chosen(topic, pending) || slices.ContainsFunc(left, func(t admin.Topic) bool { return t.Whole().Name == topic.Name }) {
			continue
		}
		if err := c.guard(); err != nil {
			return err
		}
		if err := c.options.Broker.DeleteSchema(ctx, topic); err != nil {
			return err
		}
		c.memory.schemas[topic] = false
	}
	return nil
}

// settleChildren starts the end of a namespace's partitioned topics. It returns
// those that are left, and an error unless there are none.
func (c clearing) settleChildren(ctx context.Context) (left map[admin.Topic]bool, waiting error) {
	left = map[admin.Topic]bool{}
	for _, key := range c.topicsOf(c.key) {
		e := c.entry(key.Path)
		fate := fateOf(e)
		if fate == gone {
			continue
		}
		topic, err := admin.TopicOf(key)
		if err == nil {
			c.memory.schemas[topic] = true
		}
		switch {
		case err != nil || !c.force || c.guard() != nil:
		case fate == approve:
			if result := c.options.Replica.Order(ctx, core.Ordered{Key: key, Action: core.Approve, Seen: core.SeenID(e.State)}); result.Reason != "" {
				err = errors.New(result.Reason)
			}
		case fate == remove:
			if err = c.options.Broker.DeletePartitioned(ctx, topic); err == nil {
				continue
			}
		}
		left[topic] = true
		waiting = cmp.Or(waiting, fmt.Errorf("%s: %w", keyname.Of(key.Path), cmp.Or(err, errors.New("it has to go first"))))
	}
	return left, waiting
}

var errInUse = errors.New("it is in use")

// deleteAll goes on past a topic that the broker refuses to delete.
func (c clearing) deleteAll(ctx context.Context, topics []admin.Topic) (first error) {
	for _, topic := range topics {
		err := c.delete(ctx, topic, c.force)
		if admin.IsGeoReplicated(err) {
			err = c.delete(ctx, topic, true)
		}
		if err == nil {
			continue
		}
		first = cmp.Or(first, fmt.Errorf("%s: %w", topic, err))
		if _, refused := errors.AsType[*admin.Error](err); !refused {
			break
		}
	}
	return first
}

func (c clearing) delete(ctx context.Context, topic admin.Topic, force bool) error {
	if !c.force {
		if used, err := c.options.Broker.InUse(ctx, topic); used || err != nil {
			return cmp.Or(err, errInUse)
		}
	}
	if err := c.guard(); err != nil {
		return err
	}
	err := c.options.Broker.DeleteTopic(ctx, topic, force)
	if err == nil {
		c.options.Logger.Info("deleted a topic of a deleted key", "topic", topic.String(), "approved", c.force)
	}
	return err
}
