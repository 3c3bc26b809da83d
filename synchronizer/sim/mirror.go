package sim

import (
	"encoding/json"
	"reflect"
	"time"

	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/synchronizer/core"
	"geosync/synchronizer/sim/check"
)

const visitInterval = 400 * time.Millisecond

// visitor stands in for the reconciler's visits of the mirrored topic, for one term.
type visitor struct {
	*term
	missed map[string]time.Time
}

func (v *visitor) planVisit() { v.after(visitInterval, v.visit) }

func (v *visitor) visit() {
	if !v.brokerUp() || v.core.Record(orders).Entry.Doc == nil {
		v.planVisit()
		return
	}
	t := v.readTopic()
	sightings, waits := t.Sightings()
	if waits {
		v.stir(0)
	}
	v.record(sightings, func() {
		for i := range t.Objects {
			t.Objects[i].Entry = v.core.Record(t.Objects[i].Key.Path).Entry
		}
		tasks := t.Work()
		var intents []mirror.Sighting
		for _, task := range tasks {
			if intent, needed := task.Intent(); needed && v.bug != intentIsNotLogged {
				intents = append(intents, intent)
			}
		}
		v.record(intents, func() { v.carryOut(tasks) })
	})
}

func (v *visitor) readTopic() mirror.Topic {
	t := mirror.Topic{
		Scope: mirror.Scope{Kinds: policy.MirroredKinds()}, Cluster: v.name, Presence: mirror.Served, HasPolicies: true,
		Exists: v.copy.Made != 0, Made: v.copy.Made, Now: v.clock(v.now),
	}
	parts := map[policy.Kind]string{policy.OwnPolicies: policy.LocalScope, policy.Subscription: "billing"}
	missed := map[string]time.Time{}
	for _, kind := range policy.MirroredKinds() {
		key, _ := keyname.Mirrored(kind, "acme/orders", "jobs", parts[kind])
		o := mirror.Object{Key: key, Entry: v.core.Record(key.Path).Entry}
		o.Found = v.find(o)
		if t.IsLost(o) {
			o.MissedAt = t.Now
			if first, wasMissed := v.missed[key.Path]; wasMissed {
				o.MissedAt = first
			}
			missed[key.Path] = o.MissedAt
		}
		t.Objects = append(t.Objects, o)
	}
	v.missed = missed
	return t
}

// record logs sightings one after another, and goes on only if all are.
func (v *visitor) record(sightings []mirror.Sighting, then func()) {
	if len(sightings) == 0 {
		then()
		return
	}
	v.after(v.latency(), func() {
		order := core.Ordered{Ticket: v.newID(), Key: sightings[0].Key, Action: core.Sight, Sighting: sightings[0].Sighting}
		v.replies[order.Ticket] = func(reply core.Reply) {
			if reply.Result.Reason != "" {
				v.planVisit()
			} else {
				v.after(0, func() { v.record(sightings[1:], then) })
			}
		}
		v.step(order)
	})
}

// carryOut makes the calls one after another. One that has been sent arrives whatever becomes of its sender.
func (v *visitor) carryOut(tasks []mirror.Task) {
	if len(tasks) == 0 {
		v.planVisit()
		return
	}
	v.stir(0)
	v.world.after(v.latency(), func() {
		before := v.copy
		v.do(tasks[0])
		if v.leader() != v.term && !reflect.DeepEqual(before, v.copy) {
			v.monitor.ClientChanged(before, v.copy) // nothing fences a call to the broker
		}
		v.tracef(v.id, "the mirror leaves its copy as %+v", v.copy)
		v.after(v.latency(), func() { v.carryOut(tasks[1:]) })
	})
}

func (v *visitor) do(task mirror.Task) {
	switch c, kind := &v.copy, task.Key.Kind; {
	case task.Delete:
		v.delete(task.Key)
	case kind == policy.PlainTopic && task.Found == nil && c.Made != 0: // a client was quicker
	case kind == policy.PlainTopic && task.Found == nil:
		v.makeCopy()
		c.Owner = mirror.ReadDocument(task.Want).Properties["owner"]
	case kind == policy.Schemas: // which need no topic
		for _, version := range task.Versions {
			v.addSchema(version.Data)
		}
	case c.Made == 0:
	case kind == policy.PlainTopic:
		c.Owner = mirror.ReadDocument(task.Want).Properties["owner"]
	case kind == policy.OwnPolicies:
		v.setPolicies(task)
	default:
		c.IsSubscribed = true
	}
}

func (v *visitor) delete(key policy.Key) {
	v.monitor.MirrorDeletes(key)
	switch {
	case v.copy.InUse:
		v.after(0, func() { v.step(core.Touched{Key: key}) })
	case key.Kind == policy.Subscription:
		v.copy.IsSubscribed = false
	case key.Kind == policy.Schemas:
		v.copy.Schemas = nil
	default:
		v.copy = check.Copy{}
		v.pin = nil
	}
}

// topicPolicies are those that clients and the mirror set.
type topicPolicies struct {
	MaxProducers int             `json:"maxProducerPerTopic,omitempty"`
	Pin          json.RawMessage `json:"inactiveTopicPolicies,omitempty"`
}

func (s *site) policies() []byte {
	if s.copy.MaxProducers == 0 && s.pin == nil {
		return nil
	}
	data, _ := json.Marshal(topicPolicies{s.copy.MaxProducers, s.pin}) // it holds only what JSON does
	return data
}

// setPolicies writes only those that differ, as the mirror does.
func (s *site) setPolicies(task mirror.Task) {
	var found, want topicPolicies
	_ = json.Unmarshal(task.Found, &found) // either may be nil
	_ = json.Unmarshal(task.Want, &want)
	if found.MaxProducers != want.MaxProducers {
		s.copy.MaxProducers = want.MaxProducers
	}
	s.pin = want.Pin
}
