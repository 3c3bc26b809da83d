package policy

import (
	"slices"
	"strings"

	"geosync/policy/document"
)

// Readable is a difference as people write it. That of a set has Members in place of its two values.
type Readable struct {
	document.Difference
	Members string
}

// ReadableField returns a field with its names unescaped, as in .../persistent://acme/orders/invoices/alice.
func ReadableField(field string) string { return strings.Join(document.Path("/"+field), "/") }

// MemberOf splits the field of a set's member, in any kind of document.
func MemberOf(field string) (set, member string, ok bool) {
	path := document.Path("/" + field)
	last := len(path) - 1
	for _, f := range documents {
		for _, name := range path[:last] {
			if f != nil {
				f = f.Part(name)
			}
		}
		if f != nil && f.shape.Form == document.Set {
			return strings.Join(path[:last], "/"), path[last], true
		}
	}
	return "", "", false
}

// ReadableDifferences gives one item for all the members of a set.
func ReadableDifferences(differences []document.Difference) (list []Readable) {
	added, removed := map[string][]string{}, map[string][]string{}
	for _, d := range differences {
		set, member, isMember := MemberOf(d.Field)
		if !isMember {
			d.Field = ReadableField(d.Field)
			list = append(list, Readable{Difference: d})
			continue
		}
		if added[set] == nil && removed[set] == nil {
			list = append(list, Readable{Difference: document.Difference{Field: set}})
		}
		if d.After != "" {
			added[set] = append(added[set], member)
		} else {
			removed[set] = append(removed[set], member)
		}
	}
	for i, item := range list {
		parts := []string{naming("added", added[item.Field]), naming("removed", removed[item.Field])}
		list[i].Members = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
	}
	return list
}

func naming(verb string, members []string) string {
	if len(members) == 0 {
		return ""
	}
	return verb + " " + strings.Join(members, ", ")
}
