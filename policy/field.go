package policy

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// Type is what a broker reads a field as.
type Type uint8

// The types.
const (
	Anything Type = iota
	Text
	Flag
	Int   // of 32 bits
	Count // an Int that is never negative
	Long
	Real
	List
	Object
)

// role is what the rules must know of a field, as a set of these.
type role uint16

const (
	// local never leaves its cluster.
	local role = 1 << iota
	// clusterList says where a namespace's topics may be.
	clusterList
	// byCluster is keyed by cluster name.
	byCluster
	// access says who may do what.
	access
	// unbounded has entries that users name, so their removals must be forgotten in time.
	unbounded
	// incidental is written by brokers on their own.
	incidental
	// joint makes sense only with the other joint fields as one write left them.
	joint
)

// Field is a document, or a part of one.
type Field struct {
	Type Type
	// Words lists the values of an enumeration. A broker reads any other as unset.
	Words []string
	// Fields has an object's named fields. Each describes any other entry, or a list's elements.
	Fields map[string]*Field
	Each   *Field
	// Open objects may have fields of any name, though only these are known.
	Open bool

	since Release // the first supported line that has it
	roles role
	shape document.Shape
}

type fields = map[string]*Field

func of(t Type) *Field                   { return &Field{Type: t} }
func oneOf(words ...string) *Field       { return &Field{Type: Text, Words: words} }
func object(named fields) *Field         { return &Field{Type: Object, Fields: named} }
func mapOf(each *Field) *Field           { return &Field{Type: Object, Each: each} }
func listOf(each *Field) *Field          { return &Field{Type: List, Each: each} }
func (f *Field) is(r role) *Field        { f.roles |= r; return f }
func (f *Field) open() *Field            { f.Open = true; return f }
func (f *Field) unordered() *Field       { f.shape.Unordered = true; return f }
func (f *Field) optional() *Field        { f.shape.Optional = true; return f }
func (f *Field) unsetAs(v string) *Field { f.shape.Default = v; return f }

func (f *Field) from(major, minor int) *Field {
	f.since = Release{Major: major, Minor: minor}
	return f
}

// split has each entry or element merge on its own.
func (f *Field) split() *Field {
	f.shape.Form = document.Entries
	if f.Type == List {
		f.shape.Form = document.Set
	}
	return f
}

// shaped links the shapes of a whole table.
func (f *Field) shaped() *Field {
	f.shape.Fields = map[string]*document.Shape{}
	for name, part := range f.Fields {
		f.shape.Fields[name] = &part.shaped().shape
	}
	if f.Each != nil && f.Type == Object {
		f.shape.Each = &f.Each.shaped().shape
	}
	return f
}

// Part returns a field, an entry or an element, or nil if the table lacks it.
func (f *Field) Part(name string) *Field {
	if part := f.Fields[name]; part != nil || f.Type == Anything {
		return part
	}
	return f.Each
}

// Names lists an object's named fields in order.
func (f *Field) Names() []string { return slices.Sorted(maps.Keys(f.Fields)) }

func (f *Field) namesOf(r role) []string {
	return slices.DeleteFunc(f.Names(), func(name string) bool { return f.Fields[name].roles&r == 0 })
}

// Document describes the key's znode.
func (k Key) Document() *Field {
	switch {
	case k.Kind != ClusterRecord || k.Parent() == "":
		return cmp.Or(documents[k.Kind], freeForm) // the zero Key has no kind
	case strings.HasSuffix(k.Path, "/"+isolationPolicies):
		return freeForm
	default:
		return failureDomain
	}
}

func (k Key) shape() *document.Shape { return &k.Document().shape }

// has reports whether a unit lies in a top-level field with that role.
func (k Key) has(r role, unit string) bool {
	f := k.Document().Fields[field(unit)]
	return f != nil && f.roles&r != 0
}

// IsJoint implements merge.Rules. In an object that is joint, so is every field that the table lacks.
func (k Key) IsJoint(unit string) bool {
	whole, name := k.Document(), field(unit)
	if k.has(joint, unit) && whole.Fields[name].shape.Form == document.Entries {
		whole = whole.Fields[name]
		name = field(unit[1+len(name):])
	}
	part := whole.Fields[name]
	return whole.roles&joint != 0 && name != "" && (part == nil || part.roles&joint != 0)
}

// Safety implements merge.Rules. It prefers the largest partition count, and a
// listed cluster to a removed one: the other choice loses messages. Of failover
// decisions it prefers the newest, even between two creates.
func (k Key) Safety(unit, value string) int64 {
	switch {
	case k.Kind.IsControl():
		var dated struct {
			Time     int64
			Decision struct{ Time int64 } // in the template
		}
		_ = json.Unmarshal([]byte(value), &dated) // what has no time ranks last
		return max(dated.Time, dated.Decision.Time)
	case k.Kind == PartitionedTopic && field(unit) == partitions:
		count, _ := strconv.ParseInt(value, 10, 64)
		return count
	case value != "" && k.has(clusterList, unit):
		return 1
	default:
		return 0
	}
}

// field returns the top-level field that a unit lies in.
func field(unit string) string {
	rest, ok := strings.CutPrefix(unit, "/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// keepFields returns next, but with these fields as old has them.
func keepFields(next, old merge.Units, names ...string) merge.Units {
	kept := maps.Clone(next)
	if kept == nil {
		kept = merge.Units{}
	}
	maps.DeleteFunc(kept, func(unit, _ string) bool { return slices.Contains(names, field(unit)) })
	for unit, value := range old {
		if slices.Contains(names, field(unit)) {
			kept[unit] = value
		}
	}
	return kept
}

// differIn reports whether two documents differ in any of these fields.
func differIn(before, after document.Doc, names ...string) bool {
	for unit := range before.Units.Diff(after.Units) {
		if slices.Contains(names, field(unit)) {
			return true
		}
	}
	return false
}
