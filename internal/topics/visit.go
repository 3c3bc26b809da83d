package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
)

const (
	// maxWrites of one key allow for an approved upload, which lifts a policy and puts it back.
	maxWrites = 3
	liftTime  = 2 * time.Second
)

var (
	errHeld    = errors.New("a schema is held")
	errWaiting = errors.New("something has gone from it, and it is too early to say what that means")
)

// visit is one attempt at a mirrored topic: look, log what is new, write what is lacking, and look again.
type visit struct {
	*attempt
	topic     admin.Topic
	namespace mirrored
	site      *site

	wrote  map[string]bool // the keys of the last pass's tasks
	events map[string]int  // by scope, what the feed counts if only the mirror has written
	// What the passes so far have done or met.
	subscribed, refused, uploaded, swept bool
}

func (a *attempt) visit(ctx context.Context, m mirrored, s *site) error {
	topic, err := admin.TopicOf(a.key)
	if err != nil {
		return err
	}
	v := &visit{attempt: a, topic: topic, namespace: m, site: s, events: map[string]int{}}
	switch {
	case m.presence == mirror.Going, m.presence == mirror.Served && !m.isMirroring():
		return nil
	case m.presence == mirror.Served && v.site == nil:
		return errNoSite
	}
	var failure error
	writes := map[string]int{}
	for {
		t, waits, err := v.sight(ctx)
		if err != nil {
			return cmp.Or(failure, err)
		}
		v.memory.sighted = !waits
		tasks, err := v.work(t)
		switch {
		case err != nil:
			return err
		case len(tasks) == 0:
			return v.outcome(t, waits)
		case failure != nil && !v.uploaded:
			return failure
		}
		for _, task := range tasks {
			if writes[task.Key.Path] == maxWrites {
				return cmp.Or(failure, fmt.Errorf("the broker does not show what it was given of %s", keyname.Of(task.Key.Path)))
			}
			writes[task.Key.Path]++
		}
		failure = v.carryOut(ctx, t, tasks)
	}
}

func (v *visit) outcome(t mirror.Topic, waits bool) error {
	switch {
	case waits:
		return errWaiting
	case slices.ContainsFunc(t.Objects, func(o mirror.Object) bool { return o.Entry.Hold == hold.Schema }):
		return errHeld // the strategy may change, which no hint says
	default:
		return nil
	}
}

// sight logs what the broker has, and returns the topic with the entries that this gives.
func (v *visit) sight(ctx context.Context) (t mirror.Topic, waits bool, err error) {
	t, err = v.observe(ctx)
	if err == nil && !v.look.schemas && slices.ContainsFunc(t.Objects, t.IsLost) {
		v.look.schemas = true // they may have gone too
		t, err = v.observe(ctx)
	}
	if err != nil || t.Presence == mirror.Going {
		return t, false, err
	}
	missed := map[string]time.Time{}
	var lastLoss time.Time
	for i := range t.Objects {
		if o := &t.Objects[i]; t.IsLost(*o) {
			o.MissedAt = cmp.Or(v.memory.missed[o.Key.Path], t.Now)
			missed[o.Key.Path] = o.MissedAt
			if o.MissedAt.After(lastLoss) {
				lastLoss = o.MissedAt
			}
		}
	}
	v.memory.missed = missed
	if len(missed) > 0 && t.Presence == mirror.Served {
		if t.Presence, err = v.presence(lastLoss); err != nil {
			return t, false, err
		}
	}
	sightings, waits := t.Sightings()
	if err := v.record(ctx, sightings); err != nil {
		return t, false, err
	}
	v.memory.accepted = nil
	for i := range t.Objects {
		t.Objects[i].Entry = v.entry(t.Objects[i].Key.Path)
	}
	return t, waits, nil
}

// presence is by the broker's word. One that migrates a namespace deletes each topic once it is drained.
func (v *visit) presence(after time.Time) (mirror.Presence, error) {
	if v.namespace.Leaves(v.options.Cluster) { // also while the mark is lifted for a moment
		return mirror.Away, nil
	}
	placement, err := v.placement(after)
	switch {
	case err != nil:
		return mirror.Away, err
	case placement.Migrated:
		return mirror.Away, nil
	case !placement.Exists || !placement.Serves(v.options.Cluster):
		v.locked(func() { v.mirrors[v.key.Namespace].placement = nil })
		return mirror.Away, errors.New("the broker does not serve its namespace")
	default:
		return mirror.Served, nil
	}
}

func (v *visit) work(t mirror.Topic) (tasks []mirror.Task, err error) {
	if len(t.Work()) > 0 {
		t.Presence, err = v.presence(time.Time{})
	}
	return t.Work(), err
}

// record logs all at once, but for ends, which keep their order.
func (v *visit) record(ctx context.Context, sightings []mirror.Sighting) error {
	var group errgroup.Group
	for i, s := range sightings {
		if i > 0 && len(s.Ends) > 0 && s.Rank() > sightings[i-1].Rank() {
			if err := group.Wait(); err != nil {
				return err
			}
		}
		group.Go(func() error {
			if result := v.options.Replica.Order(ctx, core.Ordered{Key: s.Key, Action: core.Sight, Sighting: s.Sighting}); result.Reason != "" {
				return errors.New(result.Reason)
			}
			return nil
		})
	}
	return group.Wait()
}
