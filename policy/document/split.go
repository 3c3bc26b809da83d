// Package document splits a JSON document into units that merge one by one,
// and puts it together again. A Shape, never the value, says what a unit is.
package document

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"geosync/policy/merge"
)

// Opaque is the one unit of a znode that is not a JSON object. Every other
// unit is named by a JSON pointer.
const Opaque = "bytes"

// Member is the value of a set element's unit.
const Member = "true"

// Form is how a value splits.
type Form uint8

// The forms.
const (
	Whole   Form = iota // one unit
	Entries             // an object, split by entry
	Set                 // an array of strings, split by element
)

// Shape describes a value. A nil Shape is one plain unit.
type Shape struct {
	Form      Form
	Fields    map[string]*Shape // the entries that have a shape of their own
	Each      *Shape            // all other entries
	Default   string            // JSON that means the same as no value
	Unordered bool              // a Whole array whose order means nothing
	Optional  bool              // it goes when its last unit does
}

var plain = &Shape{}

func (s *Shape) child(name string) *Shape {
	if field := s.Fields[name]; field != nil {
		return field
	}
	if s.Each != nil {
		return s.Each
	}
	return plain
}

var unescaper = strings.NewReplacer("~1", "/", "~0", "~")

// Unit names the unit at a path of fields.
func Unit(path ...string) string {
	unit := make([]byte, 0, 128)
	for _, name := range path {
		unit = appendName(unit, name)
	}
	return string(unit)
}

func appendName(unit []byte, name string) []byte {
	unit = append(unit, '/')
	for i := range len(name) {
		switch name[i] {
		case '~':
			unit = append(unit, "~0"...)
		case '/':
			unit = append(unit, "~1"...)
		default:
			unit = append(unit, name[i])
		}
	}
	return unit
}

// Path is the inverse of Unit. It is empty for a unit that is no JSON pointer.
func Path(unit string) []string {
	if !strings.HasPrefix(unit, "/") {
		return nil
	}
	path := strings.Split(unit[1:], "/")
	for i, name := range path {
		if strings.Contains(name, "~") { // a Replacer allocates even for nothing
			path[i] = unescaper.Replace(name)
		}
	}
	return path
}

// Names returns the sorted names in a document's set or map.
func Names(units merge.Units, field string) []string {
	names := []string{}
	prefix := Unit(field) + "/"
	for unit := range units {
		if name, ok := strings.CutPrefix(unit, prefix); ok && !strings.Contains(name, "/") {
			names = append(names, unescaper.Replace(name))
		}
	}
	slices.Sort(names)
	return names
}

// Split returns the units of a znode. Null, missing, empty and default values
// give none, so a value that a broker fills in never beats an edit.
func (s *Shape) Split(data []byte) merge.Units { return maps.Clone(s.sharedUnits(data)) }

func allStrings(elements []any) bool {
	return !slices.ContainsFunc(elements, func(element any) bool {
		_, ok := element.(string)
		return !ok
	})
}

// essence returns a value without what varies between brokers, or nil if
// nothing is left.
func (s *Shape) essence(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, field := range value {
			field = s.child(name).essence(field)
			if field != nil {
				kept[name] = field
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		if len(value) == 0 {
			return nil
		}
		if s.Unordered {
			return slices.SortedFunc(slices.Values(value), func(a, b any) int { return bytes.Compare(encode(a), encode(b)) })
		}
	}
	if s.Default != "" && string(encode(value)) == s.Default {
		return nil
	}
	return value
}
