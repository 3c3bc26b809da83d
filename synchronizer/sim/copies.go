package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/synchronizer/sim/check"
)

// Copy implements check.Site.
func (s *site) Copy() check.Copy { return s.copy }

// planMirroredTopic has clients, on any cluster, make, furnish, use and delete the mirrored topic.
func (w *world) planMirroredTopic() {
	deletes := w.chance(60)
	w.after(time.Second, func() { w.sites[0].changeCopy(false) })
	for range 2 + w.rand.IntN(8) {
		s := pick(w, w.sites[0], pick(w, w.sites...))
		w.after(time.Second+w.upTo(stormLength-time.Second), func() { s.changeCopy(deletes) })
	}
}

func (s *site) changeCopy(mayDelete bool) {
	if s.Doc(orders) == nil {
		return
	}
	before := s.copy
	c := &s.copy
	number := int(s.newID())
	switch {
	case c.Made == 0:
		s.makeCopy()
	case mayDelete && !c.InUse && s.chance(35):
		*c = check.Copy{}
		s.pin = nil
	default:
		pick(s.world,
			func() { c.Owner = fmt.Sprint("team", number) },
			func() { s.addSchema(fmt.Sprint("schema", number)) },
			func() { c.MaxProducers = number },
			func() { c.IsSubscribed = !c.IsSubscribed || !mayDelete },
			func() { c.InUse = true },
		)()
	}
	s.tracef(s.name, "a client leaves its copy as %+v", s.copy)
	s.monitor.ClientChanged(before, s.copy)
	s.stir(0)
}

func (s *site) makeCopy() { s.copy.Made = epoch.Add(s.now).UnixMilli() }

func (s *site) addSchema(text string) {
	schemas := map[string]bool{text: true}
	maps.Copy(schemas, s.copy.Schemas) // the checker may hold the old one
	s.copy.Schemas = schemas
}

// find returns what the broker has of an object, as the mirror reads it.
func (s *site) find(o mirror.Object) []byte {
	switch c := s.copy; {
	case c.Made == 0 && o.Key.Kind != policy.Schemas:
		return nil
	case o.Key.Kind == policy.PlainTopic && c.Owner != "":
		return mirror.Document{Properties: map[string]string{"owner": c.Owner}}.Encode()
	case o.Key.Kind == policy.PlainTopic, o.Key.Kind == policy.Subscription && c.IsSubscribed:
		return mirror.Document{}.Encode()
	case o.Key.Kind == policy.Schemas:
		var listed []admin.Schema
		for _, text := range slices.Sorted(maps.Keys(c.Schemas)) {
			listed = append(listed, admin.Schema{Type: "AVRO", Data: text})
		}
		return mirror.SchemasFound(o, listed, nil)
	case o.Key.Kind == policy.OwnPolicies:
		return s.policies()
	default:
		return nil
	}
}
