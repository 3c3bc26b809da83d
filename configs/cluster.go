package configs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"geosync/internal/display"
	"geosync/internal/store"
)

const (
	maxNameBytes = 128

	defaultSessionTimeout = 5 * time.Second
	minSessionTimeout     = time.Second
	maxSessionTimeout     = 2 * time.Minute

	defaultMaxClockLead = 7 * 24 * time.Hour
)

var clusterKeys = []key{
	{name: "store", example: "zk:10.0.0.1:2181,10.0.0.2:2181/chroot", required: true},
	{name: "pulsar", example: "pulsar://broker.example:6650", required: true},
	{name: "admin", example: "http://broker.example:8080", required: true},
	{name: "gateway", example: "10.0.0.5:2182"},
	{name: "api", example: "http://10.0.0.5:7070", required: true},
	{name: "external", example: "{pulsar: pulsar://proxy.east.example:6650, api: http://ops.east.example/geosync}"},
	{name: "observe", example: "true"},
	{name: "ledgerStore", example: "zk:10.0.0.3:2181,10.0.0.4:2181"},
	{name: "listenerName", example: "external"},
	{name: "sessionTimeout", example: "5s"},
	{name: "maxClockLead", example: "168h"},
	{name: "rateLimitsFrom", example: "east"},
	{name: "drift", example: "{edits: adopt, deletes: restore}"},
	{name: "syncOnMiss", example: "true"},
	{name: "holds", example: "{retention: true}"},
	{name: "security", example: "{pulsar: {token: {file: pulsar.token}}}"},
}

var driftKeys = []key{
	{name: "edits", example: "revert"},
	{name: "deletes", example: "trust"},
}

// A name becomes a topic's name and half of FROM:TO. It cannot start or end
// with "-", so an arrow needs no spaces around it.
var clusterName = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]*\w)?$`)

func (l *loader) clusters(f field) []Cluster {
	if f.value.Kind != yaml.MappingNode {
		l.report(f.line, "clusters is "+describe(f.value), "it must be a mapping by name: "+f.usage())
		return nil
	}
	entries := l.entries(f.value)
	if len(entries) == 0 {
		l.report(f.line, "clusters is empty", f.usage())
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.name
	}
	clusters := make([]Cluster, len(entries))
	for i, entry := range entries {
		l.checkName(entry)
		clusters[i] = l.cluster(entry, names)
	}
	return clusters
}

func (l *loader) checkName(f field) {
	what := "cluster name " + display.Quote(f.name)
	switch {
	case len(f.name) > maxNameBytes:
		l.report(f.line, what+" is too long", fmt.Sprintf("use at most %d characters", maxNameBytes))
	case !clusterName.MatchString(f.name):
		l.report(f.line, what+" cannot name a log topic or a link", `use letters and digits, with "-", "_" or "." only between them`)
	case strings.Contains(f.name, "-partition-"):
		l.report(f.line, what+" would make Pulsar take its log for a partition", `leave out "-partition-"`)
	}
}

func (l *loader) cluster(f field, names []string) Cluster {
	c := Cluster{Name: f.name, SessionTimeout: defaultSessionTimeout, MaxClockLead: defaultMaxClockLead}
	fields, _ := l.fields(f.value, f.line, "cluster "+display.Quote(f.name), clusterKeys)
	c.Store, _ = scalar(l, fields["store"], parseStore)
	c.LedgerStore, _ = scalar(l, fields["ledgerStore"], parseLedgerStore)
	c.Pulsar, _ = scalar(l, fields["pulsar"], parsePulsar)
	c.Admin, _ = scalar(l, fields["admin"], parseAdmin)
	c.External = l.external(fields["external"], c.Name)
	c.Observe, _ = scalar(l, fields["observe"], parseBool)
	c.ListenerName, _ = scalar(l, fields["listenerName"], parseListenerName)
	if timeout, ok := scalar(l, fields["sessionTimeout"], parseSessionTimeout); ok {
		c.SessionTimeout = timeout
	}
	if lead, ok := scalar(l, fields["maxClockLead"], parseClockLead); ok {
		c.MaxClockLead = lead
	}
	source := fields["rateLimitsFrom"]
	c.Scope.RateLimitsFrom, _ = scalar(l, source, oneOf("a cluster in this file", names...))
	if c.Name != "" && c.Scope.RateLimitsFrom == c.Name {
		l.report(source.line, "rateLimitsFrom names this same cluster", "name the cluster that it stands by for")
	}
	c.RevertEdits, c.TrustDeletes = l.drift(fields["drift"], fields["gateway"].value == nil)
	c.MissWait = l.missWait(fields["syncOnMiss"], fields["gateway"].value == nil)
	c.Holds = l.holds(fields["holds"])
	before := len(l.problems)
	c.Gateways = l.gateways(fields["gateway"], c.Store)
	c.APIs = l.apis(fields["api"])
	// The lengths of lists with mistakes in them mean little.
	gateways, apis := len(c.Gateways), len(c.APIs)
	if len(l.problems) == before && gateways > 0 && apis > 0 && gateways != apis {
		l.report(fields["api"].line, fmt.Sprintf("api lists %d and gateway lists %d", apis, gateways),
			"give each sidecar one of each, in the same order")
	}
	c.Security = l.security(fields, c)
	return c
}

// drift: with no gateway, every admin call is a direct write to the store.
func (l *loader) drift(f field, noGateway bool) (revertEdits, trustDeletes bool) {
	if f.value == nil {
		return false, noGateway
	}
	fields, _ := l.fields(f.value, f.line, "drift", driftKeys)
	edits, _ := scalar(l, fields["edits"], oneOf("a choice for direct edits", "adopt", "revert"))
	deletes, _ := scalar(l, fields["deletes"], oneOf("a choice for direct deletes", "restore", "trust"))
	if edits == "revert" && noGateway {
		l.report(fields["edits"].line, "`edits: revert` with no gateway would undo every admin call",
			"use `edits: adopt` until every broker uses a gateway")
	}
	return edits == "revert", deletes == "trust" || deletes == "" && noGateway
}

func (l *loader) gateways(f field, own store.Address) []string {
	if f.isEmptyList() {
		l.report(f.line, "gateway is an empty list", "list an address per sidecar, or leave the key out to only watch the store")
	}
	taken := map[string]bool{}
	for _, host := range own.Hosts {
		taken[canonicalAddress(host)] = true
	}
	var gateways []string
	for _, item := range f.items() {
		gateway, ok := scalar(l, item, parseGateway)
		if ok && taken[canonicalAddress(gateway)] {
			l.report(item.line, "gateway "+display.Quote(gateway)+" is also an address of the store",
				"store names the real "+own.Kind()+", so give the gateway another port")
		}
		gateways = append(gateways, gateway)
	}
	return gateways
}

func (l *loader) apis(f field) []string {
	if f.isEmptyList() {
		l.report(f.line, "api is an empty list", f.usage())
	}
	var apis []string
	for _, item := range f.items() {
		api, ok := scalar(l, item, parseAPI)
		if !ok || l.full() {
			continue
		}
		if slices.Contains(apis, api) {
			l.report(item.line, "api "+display.Quote(api)+" is listed twice", "give each sidecar its own URL")
		}
		apis = append(apis, api)
	}
	return apis
}

func parseListenerName(text string) (string, *mistake) {
	// Pulsar's advertisedListeners is a comma-separated list of name:URL.
	if strings.ContainsAny(text, ":, ") || display.Printable(text) != text {
		return "", &mistake{what: "is not one name from the brokers' advertisedListeners"}
	}
	return text, nil
}

func parseSessionTimeout(text string) (time.Duration, *mistake) {
	timeout, err := time.ParseDuration(text)
	if err != nil {
		return 0, &mistake{what: "is not a duration with a unit"}
	}
	if timeout < minSessionTimeout || timeout > maxSessionTimeout {
		return 0, &mistake{"is out of range", fmt.Sprintf("use %gs to %gs", minSessionTimeout.Seconds(), maxSessionTimeout.Seconds())}
	}
	return timeout, nil
}

func parseClockLead(text string) (time.Duration, *mistake) {
	lead, err := time.ParseDuration(text)
	if err != nil || lead < time.Minute {
		return 0, &mistake{what: "is not a duration of a minute or more, with a unit"}
	}
	return lead, nil
}
