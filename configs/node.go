package configs

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"geosync/internal/display"

	"gopkg.in/yaml.v3"
)

// key is one that a mapping may have.
type key struct {
	name     string
	example  string // of a value, for fixes
	required bool
}

// field is a key as the file has it, or one item of that key's list.
type field struct {
	key
	line  int
	value *yaml.Node // never an alias
}

func (f field) usage() string { return fmt.Sprintf("write it like `%s: %s`", f.name, f.example) }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(node):
		return "empty"
	}
	return display.Quote(node.Value)
}

// entries lists a mapping's own keys in order, then those that "<<" merges in.
func (l *loader) entries(mapping *yaml.Node) []field {
	var own, merged []field
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name := resolve(pair[0])
		value := resolve(pair[1])
		line := pair[0].Line
		if name.Kind != yaml.ScalarNode {
			l.report(line, "a key is "+describe(name), "use a plain word; if this is a template, fill it in first")
			continue
		}
		if first, ok := lines[name.Value]; ok {
			l.report(line, fmt.Sprintf("key %s is already on line %d", display.Quote(name.Value), first), "keep one of the two")
			continue
		}
		lines[name.Value] = line
		if name.ShortTag() == "!!merge" {
			merged = l.merge(value, line)
		} else {
			own = append(own, field{key{name: name.Value}, line, value})
		}
	}
	for _, entry := range merged {
		if _, ok := lines[entry.name]; !ok {
			lines[entry.name] = entry.line
			own = append(own, entry)
		}
	}
	return own
}

func (l *loader) merge(value *yaml.Node, line int) []field {
	var merged []field
	for _, source := range (field{value: value}).items() {
		if source.value.Kind != yaml.MappingNode {
			l.report(line, `"<<" cannot merge `+describe(source.value), "give it the alias of a mapping")
			continue
		}
		merged = append(merged, l.entries(source.value)...)
	}
	return merged
}

// fields checks a mapping against the keys it may have. The owner, which
// starts on the given line, names the mapping in messages.
func (l *loader) fields(node *yaml.Node, line int, owner string, keys []key) (map[string]field, bool) {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	if node.Kind != yaml.MappingNode {
		l.report(line, owner+" is "+describe(node), "it must be a mapping with the keys "+strings.Join(names, ", "))
		return nil, false
	}
	fields := map[string]field{}
	misspelt := map[string]bool{}
	for _, entry := range l.entries(node) {
		at := slices.Index(names, entry.name)
		if at < 0 {
			misspelt[display.Nearest(entry.name, names)] = true
			l.report(entry.line, "unknown key "+display.Quote(entry.name)+" in "+owner, display.Suggest(entry.name, names))
			continue
		}
		entry.key = keys[at]
		fields[entry.name] = entry
	}
	for _, k := range keys {
		if _, ok := fields[k.name]; !ok && k.required && !misspelt[k.name] {
			l.report(line, owner+" has no "+display.Quote(k.name), fmt.Sprintf("add it, like `%s: %s`", k.name, k.example))
		}
	}
	return fields, true
}

// items returns the items of a list. Any other value is a list of itself, and
// a field that the file lacks is a list of nothing.
func (f field) items() []field {
	if f.value == nil {
		return nil
	}
	if f.value.Kind != yaml.SequenceNode {
		return []field{f}
	}
	items := make([]field, len(f.value.Content))
	for i, item := range f.value.Content {
		items[i] = field{f.key, item.Line, resolve(item)}
	}
	return items
}

func (f field) isEmptyList() bool { return f.value != nil && len(f.items()) == 0 }

// refuseEmptyLists reports each of the named fields that is an empty list.
func (l *loader) refuseEmptyLists(fields map[string]field, names ...string) {
	for _, name := range names {
		if f := fields[name]; f.isEmptyList() {
			l.report(f.line, f.name+" is an empty list", f.usage())
		}
	}
}

// rules returns the items of a field that takes no single value in place of a list.
func (l *loader) rules(f field) []field {
	if f.value != nil && f.value.Kind != yaml.SequenceNode {
		l.report(f.line, f.name+" is "+describe(f.value), "it must be a list: "+f.usage())
		return nil
	}
	return f.items()
}

// scalar parses a field that holds one value. It returns false for a field
// that the file lacks, or after reporting a mistake.
func scalar[T any](l *loader, f field, parse func(string) (T, *mistake)) (T, bool) {
	var zero T
	if f.value == nil {
		return zero, false
	}
	text := strings.TrimSpace(f.value.Value)
	switch {
	case f.value.Kind != yaml.ScalarNode:
		l.report(f.line, f.name+" has "+describe(f.value)+" where one value belongs", f.usage())
	case isNull(f.value) || text == "":
		l.report(f.line, f.name+" is empty", f.usage())
	case strings.ContainsRune(text, utf8.RuneError):
		l.report(f.line, f.name+" is not valid UTF-8", "save the file as UTF-8")
	default:
		value, wrong := parse(text)
		if wrong == nil {
			return value, true
		}
		if wrong.fix == "" {
			wrong.fix = f.usage()
		}
		l.report(f.line, f.name+" "+display.Quote(redact(text))+" "+wrong.what, wrong.fix)
	}
	return zero, false
}

// list parses a field that holds one value or several, and drops the mistakes.
func list(l *loader, f field, parse func(string) (string, *mistake)) []string {
	var values []string
	for _, item := range f.items() {
		if l.full() {
			break
		}
		if item.value.Kind == yaml.ScalarNode && strings.Contains(item.value.Value, ",") {
			l.report(item.line, f.name+" "+display.Quote(redact(item.value.Value))+" holds several values",
				"write them as a list, in [brackets]")
		} else if value, ok := scalar(l, item, parse); ok {
			values = append(values, value)
		}
	}
	return values
}

// oneOf returns a parser that accepts only these words.
func oneOf(what string, choices ...string) func(string) (string, *mistake) {
	return func(text string) (string, *mistake) {
		if slices.Contains(choices, text) {
			return text, nil
		}
		return "", &mistake{"is not " + what, display.Suggest(text, choices)}
	}
}

// parseBool takes the spellings of YAML 1.1 too, such as yes and off, in any case.
func parseBool(text string) (bool, *mistake) {
	var value *bool
	node := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}
	if node.Decode(&value) != nil || value == nil {
		return false, &mistake{"is not true or false", display.Suggest(text, []string{"true", "false"})}
	}
	return *value, nil
}

// redact keeps a password that was put in a URL out of logs.
func redact(text string) string {
	at := strings.LastIndex(text, "@")
	if scheme, _, ok := strings.Cut(text[:max(at, 0)], "://"); ok {
		return scheme + "://..." + text[at:]
	}
	return text
}

// named returns the entries of a mapping by name.
func (l *loader) named(f field) []field {
	if f.value == nil {
		return nil
	}
	if f.value.Kind != yaml.MappingNode {
		l.report(f.line, f.name+" is "+describe(f.value), "it must be a mapping by name: "+f.usage())
		return nil
	}
	return l.entries(f.value)
}

// part returns the keys of a mapping that the file may lack.
func (l *loader) part(f field, path string, keys []key) map[string]field {
	if f.value == nil {
		return nil
	}
	if f.value.Kind != yaml.MappingNode { // not shown, since it may be a secret in the wrong place
		l.report(f.line, path+" is not a mapping", f.usage())
		return nil
	}
	fields, _ := l.fields(f.value, f.line, path, keys)
	return fields
}

func parseText(text string) (string, *mistake) {
	if display.Printable(text) != text {
		return "", &mistake{what: "has a control character"}
	}
	return text, nil
}
