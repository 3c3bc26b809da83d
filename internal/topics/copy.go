package topics

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

// carryOut goes on past a task that fails, unless the others need it.
func (v *visit) carryOut(ctx context.Context, t mirror.Topic, tasks []mirror.Task) (first error) {
	var intents []mirror.Sighting
	v.wrote = map[string]bool{}
	for _, task := range tasks {
		if intent, needed := task.Intent(); needed {
			intents = append(intents, intent)
		}
	}
	if err := v.record(ctx, intents); err != nil {
		return err
	}
	needsPartitions := slices.ContainsFunc(tasks, func(k mirror.Task) bool { return !k.Delete && k.Key.Kind != policy.Schemas })
	if t.Form != mirror.Plain && !t.Exists && needsPartitions {
		if err := v.makePartitions(ctx); err != nil {
			return err
		}
	}
	for _, task := range tasks {
		v.wrote[task.Key.Path] = true
		err := v.do(ctx, t, task)
		if err != nil && task.Key.Kind == policy.PlainTopic {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// makePartitions is for those that a broker has deleted as inactive, or has yet to make.
func (v *visit) makePartitions(ctx context.Context) error {
	if err := v.options.Broker.CreatePartitions(ctx, v.topic.Whole()); err != nil || v.topic.Whole() == v.topic {
		return err
	}
	return v.confirm(ctx)
}

// confirm fails unless the topic is there, since a subscription would make a missing one.
func (v *visit) confirm(ctx context.Context) error {
	exists, err := v.options.Broker.Exists(ctx, v.topic)
	if err == nil && !exists {
		return errors.New("the broker does not show it")
	}
	return err
}

func (v *visit) do(ctx context.Context, t mirror.Topic, task mirror.Task) error {
	if task.Delete {
		return v.deleteCopy(ctx, task)
	}
	// Deduplication and geo-replication have cursors too.
	unlock, err := v.options.Broker.LockCursors(ctx, v.topic)
	if err != nil {
		return err
	}
	defer unlock()
	switch task.Key.Kind {
	case policy.PlainTopic:
		return v.writeTopic(ctx, t, task)
	case policy.OwnPolicies:
		return v.writePolicies(ctx, task)
	case policy.Schemas:
		return v.upload(ctx, task)
	default:
		return v.subscribe(ctx, task)
	}
}

func (v *visit) deleteCopy(ctx context.Context, task mirror.Task) (err error) {
	broker, force := v.options.Broker, task.Entry.Hold == hold.Cleanup
	if !force {
		if used, err := broker.CopyInUse(ctx, task.Key); used || err != nil {
			v.options.Replica.Touch(task.Key.Path) // the core asks the broker again
			return cmp.Or(err, errInUse)
		}
	}
	if v.entry(task.Key.Path).Hold != task.Entry.Hold {
		return errMovedOn
	}
	switch task.Key.Kind {
	case policy.Subscription:
		err = broker.Unsubscribe(ctx, v.topic, keyname.PartOf(task.Key), force)
	case policy.Schemas:
		err = broker.DeleteSchema(ctx, v.topic)
	case policy.OwnPolicies: // they have outlived their topic
		v.swept = true
		err = broker.DeleteTopicPolicies(ctx, v.topic)
	default:
		v.look.schemas = true
		err = broker.DeleteTopic(ctx, v.topic, force)
		if admin.IsGeoReplicated(err) {
			err = broker.DeleteTopic(ctx, v.topic, true)
		}
	}
	if err == nil {
		v.options.Logger.Info("deleted the copy of a deleted key", "key", keyname.Of(task.Key.Path), "approved", force)
	}
	return err
}

func (v *visit) writeTopic(ctx context.Context, t mirror.Topic, task mirror.Task) error {
	has, want := mirror.ReadDocument(task.Found).Properties, mirror.ReadDocument(task.Want).Properties
	switch {
	case t.Form != mirror.Plain:
		return errors.New("a partitioned topic has its name here")
	case task.Found == nil:
		if err := v.options.Broker.CreatePlainTopic(ctx, v.topic, want); err != nil {
			return err
		}
		return v.confirm(ctx) // a conflict may have been with a partitioned one
	}
	removed := slices.DeleteFunc(slices.Collect(maps.Keys(has)), func(name string) bool {
		_, stays := want[name]
		return stays
	})
	// To write the others too could undo an edit that has just been made here.
	maps.DeleteFunc(want, func(name, value string) bool {
		old, isSet := has[name]
		return isSet && old == value
	})
	return v.options.Broker.SetProperties(ctx, v.topic, want, removed)
}

// writePolicies tries a refused one again after the others, since a quota and the retention bound each other.
func (v *visit) writePolicies(ctx context.Context, task mirror.Task) (err error) {
	want := task.Key.Settings(task.Want)
	units := admin.PolicyWrites(task.Key.Settings(task.Found), want)
	for range 2 {
		err = nil
		units = slices.DeleteFunc(units, func(unit string) bool {
			failure := v.options.Broker.SetPolicy(ctx, v.topic, task.Key.Part, unit, want)
			if failure == nil {
				v.events[task.Key.Part]++
				// Pulsar 3.0 builds each write on its cache, and so loses one that it has yet to read back.
				err = cmp.Or(err, v.namespace.feed.Sync(ctx))
			}
			err = cmp.Or(err, failure)
			return failure == nil
		})
	}
	return err
}

// upload stops at a refused version, since the later ones would come out of order.
func (v *visit) upload(ctx context.Context, task mirror.Task) error {
	isApproved := task.Entry.Hold == hold.Upload
	v.uploaded = isApproved
	for _, version := range task.Versions {
		err := v.options.Broker.AddSchema(ctx, v.topic, version)
		if admin.IsIncompatible(err) && isApproved { // the broker may have yet to read its lifted policy
			err = wait.Retry(ctx, liftTime, liftTime/10, func(ctx context.Context) error { return v.options.Broker.AddSchema(ctx, v.topic, version) })
		}
		if admin.IsIncompatible(err) {
			v.refused = true
			return nil
		} else if err != nil {
			return err
		}
		v.memory.accepted = append(v.memory.accepted, mirror.Digest(version))
	}
	return nil
}

func (v *visit) subscribe(ctx context.Context, task mirror.Task) (err error) {
	broker, has, want := v.options.Broker, mirror.ReadDocument(task.Found), mirror.ReadDocument(task.Want)
	s := admin.Subscription{Name: keyname.PartOf(task.Key), Properties: want.Properties, Replicated: want.Replicated}
	v.subscribed = true
	if task.Found == nil {
		err = broker.Subscribe(ctx, v.topic, s)
	} else if !maps.Equal(has.Properties, want.Properties) {
		err = broker.SetSubscriptionProperties(ctx, v.topic, s)
	}
	if err == nil && has.Replicated != want.Replicated {
		err = broker.SetReplicated(ctx, v.topic, s)
	}
	return err
}
