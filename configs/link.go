package configs

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"geosync/cluster"
	"geosync/internal/display"
)

var linkKeys = []key{
	{name: "link", example: "east -> west", required: true},
	{name: "include", example: "[acme, shop/orders-*]"},
	{name: "exclude", example: "[acme/scratch-*]"},
	{name: "includeKinds", example: "[namespaces, resourceGroups]"},
	{name: "excludeKinds", example: "[partitionedTopics]"},
}

var (
	arrow = regexp.MustCompile(`<\s*-+\s*>|-+\s*>|<\s*-+`)
	// What word processors and chat programs make of a typed arrow.
	typeset = strings.NewReplacer("↔", "<->", "→", "->", "←", "<-", "–", "-", "—", "-", "‑", "-", "−", "-")
)

func (l *loader) links(f field, clusters, optIn []string) cluster.Graph {
	if f.value.Kind != yaml.SequenceNode {
		l.report(f.line, "links is "+describe(f.value), "it must be a list, like `links: [east <-> west]`, or `links: []` for none")
		return nil
	}
	var graph cluster.Graph
	lines := map[string]int{}
	for _, item := range f.items() {
		if l.full() {
			break
		}
		text, filter := l.link(item)
		filter.OptIn = optIn
		directions, ok := scalar(l, text, parseArrow)
		if !ok || !l.checkEnds(text.line, directions[0], clusters) {
			continue
		}
		for _, link := range directions {
			if first, ok := lines[link.String()]; ok {
				l.report(text.line, fmt.Sprintf("%s -> %s is already linked on line %d", link.From, link.To, first),
					"list each direction once, with all its globs")
				break
			}
			lines[link.String()] = text.line
			link.Filter = filter
			graph = append(graph, link)
		}
	}
	return graph
}

// link returns the field that holds an item's arrow, and the item's filter.
func (l *loader) link(item field) (field, cluster.Filter) {
	if item.value.Kind != yaml.MappingNode {
		item.key = linkKeys[0]
		return item, cluster.Filter{}
	}
	fields, _ := l.fields(item.value, item.line, "the link", linkKeys)
	if include := fields["include"]; include.isEmptyList() {
		l.report(include.line, "include is an empty list", "leave the key out to include everything, or remove the link to send nothing")
	}
	return fields["link"], cluster.Filter{
		Include: l.globs(fields["include"]), Exclude: l.globs(fields["exclude"]),
		Without: l.without(fields["includeKinds"], fields["excludeKinds"]),
	}
}

func (l *loader) checkEnds(line int, link cluster.Link, clusters []string) bool {
	if len(clusters) == 0 {
		return false // already reported, and every name would look unknown
	}
	ok := true
	for _, name := range []string{link.From, link.To} {
		if !slices.Contains(clusters, name) {
			l.report(line, "the link names the unknown cluster "+display.Quote(name), display.Suggest(name, clusters))
			ok = false
		}
	}
	if ok && link.From == link.To {
		l.report(line, "the link joins "+display.Quote(link.From)+" to itself", "name another cluster at one end")
		return false
	}
	return ok
}

// parseArrow returns the one or two directions of a link.
func parseArrow(text string) ([]cluster.Link, *mistake) {
	text = typeset.Replace(text)
	found := arrow.FindAllStringIndex(text, 2)
	if len(found) == 0 {
		return nil, &mistake{"has no arrow", "write `a <-> b`, `a -> b` or `a <- b`"}
	}
	if len(found) > 1 {
		return nil, &mistake{"has several arrows", "write one link for each pair of clusters"}
	}
	start, end := found[0][0], found[0][1]
	left, right := strings.TrimSpace(text[:start]), strings.TrimSpace(text[end:])
	if left == "" || right == "" {
		return nil, &mistake{"lacks a cluster", "name one on each side of the arrow"}
	}
	var links []cluster.Link
	if text[end-1] == '>' {
		links = append(links, cluster.Link{From: left, To: right})
	}
	if text[start] == '<' {
		links = append(links, cluster.Link{From: right, To: left})
	}
	return links, nil
}

func (l *loader) globs(f field) []string {
	var globs []string
	for _, item := range f.items() {
		if glob, ok := scalar(l, item, parseGlob); ok {
			globs = append(globs, glob)
		}
	}
	return globs
}

// Pulsar's alphabet for tenants and namespaces, and the signs of a glob. Any
// other character makes a glob that never matches, so an exclude would leak.
var globPart = regexp.MustCompile(`^[-=:.\w*?\[\]^]+$`)

func parseGlob(text string) (string, *mistake) {
	if strings.ContainsAny(text, ", ") {
		return "", &mistake{"holds several globs", "write them as a list, in [brackets]"}
	}
	parts := strings.Split(text, "/")
	if len(parts) > 2 || slices.Contains(parts, "") {
		return "", &mistake{"is not a tenant or a tenant/namespace", "write `acme` for a whole tenant, or `acme/orders-*`"}
	}
	for _, part := range parts {
		if _, err := path.Match(part, ""); err != nil || !globPart.MatchString(part) {
			return "", &mistake{"is not a valid glob", "use the characters of Pulsar's names, with *, ?, [a-z] or [^a-z]"}
		}
	}
	return text, nil
}
