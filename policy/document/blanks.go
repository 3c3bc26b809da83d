package document

import (
	"maps"
	"slices"
)

// A blank is an entry whose value is an empty object. It has no unit.

func objectAt(root map[string]any, path []string) map[string]any {
	for _, name := range path {
		root, _ = root[name].(map[string]any)
	}
	return root
}

// EntryNames returns the names in the object at a path, blanks included.
func EntryNames(data []byte, path ...string) map[string]bool {
	root, _ := parseObject(data)
	names := map[string]bool{}
	for name := range objectAt(root, path) {
		names[name] = true
	}
	return names
}

// WithBlanks returns a znode whose object at a path has an entry for each of the names, and no other blank.
func WithBlanks(data []byte, names []string, path ...string) []byte {
	root, ok := parseObject(data)
	if !ok {
		return data
	}
	entries := objectAt(root, path)
	count := len(entries)
	maps.DeleteFunc(entries, func(name string, value any) bool {
		object, isObject := value.(map[string]any)
		return isObject && len(object) == 0 && !slices.Contains(names, name)
	})
	changed := len(entries) != count
	for _, name := range names {
		if entries[name] == nil {
			plain.put(root, append(slices.Clone(path), name), map[string]any{})
			changed = true
		}
	}
	if !changed {
		return data
	}
	return encode(root)
}
