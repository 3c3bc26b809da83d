package mirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// Document is that of a plain topic or of a subscription.
type Document struct {
	Properties map[string]string `json:"properties,omitempty"`
	Replicated bool              `json:"replicated,omitempty"`
	// Sent says that a subscription's topic is geo-replicated by a policy of its own, which its receivers cannot see.
	Sent bool `json:"sent,omitempty"`
}

// ReadDocument takes nil for an empty one.
func ReadDocument(data []byte) (d Document) {
	_ = json.Unmarshal(data, &d) // what does not parse has nothing to copy
	return d
}

// Encode leaves out the properties that brokers keep for themselves.
func (d Document) Encode() []byte {
	d.Properties = maps.Clone(d.Properties)
	maps.DeleteFunc(d.Properties, func(name, _ string) bool {
		return name == "pulsar.topic.epoch" || strings.HasPrefix(name, "#pulsar.internal.")
	})
	data, _ := json.Marshal(d) // strings always encode
	return data
}

// render gives equal units equal bytes.
func render(key policy.Key, units merge.Units) []byte { return key.Edited([]byte("{}"), units) }

func same(key policy.Key, a, b []byte) bool {
	return (a == nil) == (b == nil) && maps.Equal(key.Settings(a), key.Settings(b))
}

// wanted returns the document that the broker is to have. A refused schema is still wanted.
func wanted(key policy.Key, e policy.Entry) []byte {
	if e.Hold == hold.Schema || e.Hold == hold.Upload {
		return policy.Place{Key: key}.View(e)
	}
	return e.Doc
}

// Digest names a version as a broker tells it from others. Its number differs between clusters.
func Digest(s admin.Schema) string {
	sum := sha256.Sum256([]byte(s.Type + "\n" + s.Data))
	return hex.EncodeToString(sum[:10])
}

func versionUnit(digest string) string { return document.Unit(policy.VersionsField, digest) }
func orderUnit(digest string) string   { return document.Unit(policy.OrderField, digest) }

// SchemasFound returns the document of the versions that a broker lists. It takes a
// version that differs only in comments for one that it has, and never lists it. So
// those that it has just accepted count too, and go on counting while the rest stay.
func SchemasFound(o Object, listed []admin.Schema, accepted []string) []byte {
	if len(listed) == 0 {
		return nil
	}
	had := o.Key.Settings(o.Entry.Has)
	known := had.With(o.Key.Settings(wanted(o.Key, o.Entry)))
	found := merge.Units{}
	keep := func(digests ...string) {
		for _, digest := range digests {
			found[versionUnit(digest)], found[orderUnit(digest)] = known[versionUnit(digest)], known[orderUnit(digest)]
		}
	}
	next := 0
	for _, digest := range document.Names(known, policy.OrderField) {
		next = max(next, orderOf(known, digest)+1)
	}
	for _, version := range listed {
		digest := Digest(version)
		if had[versionUnit(digest)] != "" {
			keep(document.Names(had, policy.VersionsField)...)
		}
		if known[versionUnit(digest)] == "" {
			body, _ := json.Marshal(version) // strings always encode
			known[versionUnit(digest)], known[orderUnit(digest)] = string(body), strconv.Itoa(next)
			next++
		}
		keep(digest)
	}
	keep(accepted...)
	return render(o.Key, found)
}

func orderOf(units merge.Units, digest string) int {
	order, _ := strconv.Atoi(units[orderUnit(digest)]) // one with none comes first
	return order
}

// lackingSchemas returns the versions to upload, oldest first.
func lackingSchemas(o Object) []admin.Schema {
	units := o.Key.Settings(wanted(o.Key, o.Entry))
	digests := policy.LackingVersions(o.Key.Settings(o.Found), units)
	slices.SortStableFunc(digests, func(a, b string) int { return cmp.Compare(orderOf(units, a), orderOf(units, b)) })
	versions := make([]admin.Schema, len(digests))
	for i, digest := range digests {
		_ = json.Unmarshal([]byte(units[versionUnit(digest)]), &versions[i]) // the broker refuses an empty one
	}
	return versions
}

// Lacks reports whether an entry wants something that clients need, and that its broker was not seen to have.
func Lacks(key policy.Key, e policy.Entry) bool {
	if e.Apart || !isAlive(e) || e.Doc == nil && e.Hold != hold.Schema && e.Hold != hold.Upload {
		return false
	}
	has, want := key.Settings(e.Has), key.Settings(wanted(key, e))
	differences := has.Diff(want)
	switch key.Kind {
	case policy.Schemas:
		return len(policy.LackingVersions(has, want)) > 0
	case policy.OwnPolicies:
		delete(differences, inactivityUnit) // a pin may stand in its place
		return len(differences) > 0
	default:
		delete(differences, document.Unit(policy.ReplicatedField))
		delete(differences, document.Unit(policy.SentField))
		return e.Has == nil || len(differences) > 0
	}
}
