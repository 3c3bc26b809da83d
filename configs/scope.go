package configs

import (
	"path"
	"slices"
	"strings"

	"geosync/internal/display"
	"geosync/policy"
)

var localKeys = []key{
	{name: "namespaces", example: "[acme/*]", required: true},
	{name: "fields", example: "[persistence, offload_policies]", required: true},
	{name: "clusters", example: "[west]"},
}

var namespaceFields = policy.NamespaceFields()

// set sorts names, so that reordering them in the file asks for no restart.
func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func parseOptIn(text string) (string, *mistake) {
	clean := path.Clean("/" + text)
	if slices.Contains(policy.Optional(), clean) {
		return clean, nil
	}
	const remove = "remove it"
	key, replicates := policy.ParseKey(clean)
	_, optional := policy.ParseKey(clean, policy.Optional()...)
	switch {
	case replicates || slices.ContainsFunc(policy.Roots(), func(root policy.Root) bool { return root.Path == clean }):
		return "", &mistake{"replicates by default", remove}
	case optional:
		return "", &mistake{"is only part of an optional path", "use one of: " + strings.Join(policy.Optional(), ", ")}
	case key.Tenant == "geosync":
		return "", &mistake{
			"cannot replicate: the geosync tenant holds each cluster's own log, and a peer's policies could destroy it", remove,
		}
	case key.Tenant == "pulsar" || policy.IsSystemTopic(key.Topic):
		return "", &mistake{"cannot replicate: brokers make it for their own use, and must never wait on the log for it", remove}
	default:
		return "", &mistake{"is not a path that geosync can merge", display.Suggest(clean, policy.Optional())}
	}
}

// local gives each cluster the rules that apply to it.
func (l *loader) local(f field, config *Config) {
	for _, item := range l.rules(f) {
		if l.full() {
			return
		}
		rule, clusters := l.localRule(item, config.Names())
		for i := range config.Clusters {
			if c := &config.Clusters[i]; slices.Contains(clusters, c.Name) {
				c.Scope.Local = append(c.Scope.Local, rule)
			}
		}
	}
}

func (l *loader) localRule(item field, all []string) (policy.Local, []string) {
	before := len(l.problems)
	fields, _ := l.fields(item.value, item.line, "the local rule", localKeys)
	l.refuseEmptyLists(fields, "namespaces", "fields", "clusters")
	rule := policy.Local{
		Namespaces: set(l.globs(fields["namespaces"])),
		Fields:     set(list(l, fields["fields"], parseNamespaceField)),
	}
	clusters := all
	if f, ok := fields["clusters"]; ok && len(all) > 0 {
		clusters = set(list(l, f, oneOf("a cluster in this file", all...)))
	}
	replication := slices.Contains(rule.Fields, "replication_clusters")
	allowed := slices.Contains(rule.Fields, "allowed_clusters")
	switch {
	case len(l.problems) > before: // what is left of a rule with mistakes means little
	case replication != allowed:
		l.report(fields["fields"].line, "fields names only one of replication_clusters and allowed_clusters",
			"name both, since Pulsar checks each against the other")
	case replication && len(clusters) < len(all):
		l.report(fields["clusters"].line, "the cluster lists are local on only some clusters",
			`remove "clusters", since the others would share lists that can drop a cluster and its topics`)
	}
	return rule, clusters
}

func parseNamespaceField(text string) (string, *mistake) {
	if at := strings.IndexAny(text, "./"); at > 0 && slices.Contains(namespaceFields, text[:at]) {
		return "", &mistake{"is only part of a field", "name the whole of " + display.Quote(text[:at])}
	}
	name, wrong := oneOf("a field of a namespace's policies", namespaceFields...)(text)
	if wrong != nil && display.Nearest(text, namespaceFields) == "" {
		wrong.fix = "use a top-level name that `pulsar-admin namespaces policies` prints"
		// The admin commands have shorter names, such as set-retention.
		if long := text + "_policies"; slices.Contains(namespaceFields, long) {
			wrong.fix = display.Suggest(long, namespaceFields)
		}
	}
	return name, wrong
}
