package document

import (
	"maps"
	"slices"

	"geosync/policy/merge"
)

// Doc is a znode together with its units. The zero Doc is no znode.
type Doc struct {
	Data  []byte
	Units merge.Units
}

// Exists tells a znode, even an empty one, from none.
func (d Doc) Exists() bool { return d.Data != nil }

// IsOpaque reports whether the znode is not a JSON object.
func (d Doc) IsOpaque() bool { return d.Units[Opaque] != "" }

// Read splits data, which is nil for no znode.
func (s *Shape) Read(data []byte) Doc {
	if data == nil {
		return Doc{}
	}
	return Doc{data, s.Split(data)}
}

// Render returns the template, edited no more than it takes to hold exactly
// these units. So the template gives the order of sets and the fields that
// have no unit. Units that no one document can hold are dropped the same way
// everywhere, and the result's Units say what remains.
func (s *Shape) Render(units merge.Units, template []byte) Doc {
	if raw := units[Opaque]; raw != "" {
		return s.Read([]byte(raw[1:]))
	}
	had := s.sharedUnits(template)
	if had[Opaque] != "" {
		template = []byte("{}")
		had = nil
	}
	edits := had.Diff(units)
	if len(edits) == 0 {
		return Doc{template, units}
	}
	object, _ := parseObject(template)
	order := slices.Sorted(maps.Keys(edits))
	// Additions come first, so that an optional object is not dropped on the way.
	for _, unit := range order {
		if value, ok := parse([]byte(edits[unit])); ok && len(Path(unit)) > 0 {
			s.put(object, Path(unit), value)
		}
	}
	for _, unit := range order {
		if edits[unit] == "" && s.holds(object, Path(unit)) {
			s.remove(object, Path(unit))
		}
	}
	return s.Read(encode(object))
}

// put returns the container with a unit set in it. A value of the wrong form
// gives way to a container.
func (s *Shape) put(container any, path []string, value any) any {
	switch {
	case len(path) == 0:
		return value
	case s.Form == Set:
		elements, _ := container.([]any)
		if !allStrings(elements) {
			elements = nil
		}
		if slices.Contains(elements, any(path[0])) {
			return elements
		}
		return append(elements, path[0])
	}
	object, ok := container.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	object[path[0]] = s.child(path[0]).put(object[path[0]], path[1:], value)
	return object
}

// holds reports whether the container still holds a unit at exactly this
// path. An addition may have replaced it by one above or below.
func (s *Shape) holds(container any, path []string) bool {
	if len(path) == 0 {
		_, whole := s.units(container)[""]
		return whole
	}
	if elements, ok := container.([]any); ok {
		return s.Form == Set && allStrings(elements)
	}
	object, ok := container.(map[string]any)
	return ok && s.Form == Entries && s.child(path[0]).holds(object[path[0]], path[1:])
}

// remove returns the container without a unit that it holds.
func (s *Shape) remove(container any, path []string) any {
	if elements, ok := container.([]any); ok {
		return slices.DeleteFunc(elements, func(element any) bool { return element == any(path[0]) })
	}
	object, name := container.(map[string]any), path[0]
	child := s.child(name)
	switch {
	case len(path) > 1:
		object[name] = child.remove(object[name], path[1:])
		if child.Optional && len(child.units(object[name])) == 0 {
			delete(object, name)
		}
	case child.Default != "":
		object[name], _ = parse([]byte(child.Default))
	default:
		delete(object, name)
	}
	return object
}
