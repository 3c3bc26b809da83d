package configs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"geosync/internal/display"
	"geosync/policy/canary"
)

// MinVoters is the fewest clusters among which a majority can outvote one.
const MinVoters = 3

const (
	defaultHoldDown = 5 * time.Minute
	minProbeTime    = 100 * time.Millisecond
	maxFailoverTime = 24 * time.Hour
)

// The errors take longer than the 30 s for which a dead broker keeps its topics,
// so that the loss of one broker among many moves nobody.
var defaultProbe = Probe{Interval: 5 * time.Second, Timeout: 5 * time.Second, Window: 90 * time.Second, Errors: 9, Share: 0.5}

// Group is client applications that fail over together. Its JSON is what
// commands send to sidecars.
type Group struct {
	Name     string   `json:"name"`
	Clusters []string `json:"clusters"` // in order of preference
	// Namespaces are globs. None means all that a cluster of the group serves.
	Namespaces []string `json:"namespaces,omitempty"`
	// ServiceURLs has, by cluster, what clients use instead of its Pulsar.
	ServiceURLs map[string]string `json:"serviceUrls,omitempty"`
	Automatic   bool              `json:"-"`
	Failback    bool              `json:"-"`
	HoldDown    time.Duration     `json:"-"`
	Probe       Probe             `json:"-"`
}

// Probe says how often a cluster is tried, and when it counts as down: once a
// Window holds Errors failures that are also Share of its probes.
type Probe struct {
	Interval, Timeout, Window time.Duration
	Errors                    int
	Share                     float64
}

// Group returns the failover group of that name.
func (c *Config) Group(name string) (Group, bool) {
	if at := slices.IndexFunc(c.Failover, func(g Group) bool { return g.Name == name }); at >= 0 {
		return c.Failover[at], true
	}
	return Group{}, false
}

// ServiceURL returns where a group's clients find a cluster, or "" for one
// that is not in the file.
func (c *Config) ServiceURL(g Group, cluster string) string {
	member, _ := c.Cluster(cluster)
	return cmp.Or(g.ServiceURLs[cluster], member.Outside().Pulsar)
}

var (
	groupKeys = []key{
		{name: "clusters", example: "[east, west]", required: true},
		{name: "namespaces", example: "[acme/*]"},
		{name: "serviceUrls", example: "{east: pulsar+ssl://east.example:6651}"},
		{name: "automatic", example: "true"},
		{name: "failback", example: "true"},
		{name: "holdDown", example: "5m"},
		{name: "probe", example: "{interval: 5s, timeout: 5s, window: 90s, errors: 9, share: 0.5}"},
	}
	probeKeys = []key{
		{name: "interval", example: "5s"},
		{name: "timeout", example: "5s"},
		{name: "window", example: "90s"},
		{name: "errors", example: "9"},
		{name: "share", example: "0.5"},
	}
)

func (l *loader) groups(f field, clusters []string) (groups []Group) {
	for _, entry := range l.named(f) {
		switch what := "group name " + display.Quote(entry.name); {
		case len(entry.name) > maxNameBytes || !clusterName.MatchString(entry.name):
			l.report(entry.line, what+" cannot be part of a URL and a znode's path",
				fmt.Sprintf(`use at most %d letters and digits, with "-", "_" or "." only between them`, maxNameBytes))
		case canary.Is(entry.name):
			l.report(entry.line, what+" is reserved for drills", "do not start it with "+canary.Prefix)
		}
		groups = append(groups, l.group(entry, clusters))
	}
	return groups
}

func (l *loader) group(f field, clusters []string) Group {
	fields, _ := l.fields(f.value, f.line, "group "+display.Quote(f.name), groupKeys)
	members := fields["clusters"]
	before := len(l.problems)
	g := Group{Name: f.name, Clusters: list(l, members, oneOf("a cluster in this file", clusters...)), HoldDown: defaultHoldDown}
	switch {
	case members.value == nil || len(l.problems) > before:
	case len(set(g.Clusters)) < len(g.Clusters):
		l.report(members.line, "clusters names a cluster twice", "list each once, in order of preference")
	case len(g.Clusters) < 2:
		l.report(members.line, "clusters has none to fail over to", "list two or more, in order of preference")
	}
	if namespaces := fields["namespaces"]; namespaces.isEmptyList() {
		l.report(namespaces.line, "namespaces is an empty list", "leave the key out for all that the group's clusters serve")
	}
	g.Namespaces = set(l.globs(fields["namespaces"]))
	for _, entry := range l.named(fields["serviceUrls"]) {
		if !slices.Contains(g.Clusters, entry.name) {
			l.report(entry.line, "serviceUrls names "+display.Quote(entry.name)+", which is not in the group",
				display.Suggest(entry.name, g.Clusters))
		}
		if g.ServiceURLs == nil {
			g.ServiceURLs = map[string]string{}
		}
		entry.example = "pulsar://broker.example:6650"
		url, ok := scalar(l, entry, parseServiceURL)
		if ok && slices.Contains(slices.Collect(maps.Values(g.ServiceURLs)), url) {
			l.report(entry.line, "serviceUrls gives "+display.Quote(entry.name)+" the URL of another cluster",
				"a failover would move nobody; give each its own")
		}
		g.ServiceURLs[entry.name] = url
	}
	g.Automatic, _ = scalar(l, fields["automatic"], parseBool)
	g.Failback, _ = scalar(l, fields["failback"], parseBool)
	if holdDown, ok := scalar(l, fields["holdDown"], parseFailoverTime); ok {
		g.HoldDown = holdDown
	}
	g.Probe = l.probe(fields["probe"])
	return g
}

func (l *loader) probe(f field) Probe {
	p := defaultProbe
	if f.value == nil {
		return p
	}
	before := len(l.problems)
	fields, _ := l.fields(f.value, f.line, "probe", probeKeys)
	for _, setting := range []struct {
		name string
		into *time.Duration
	}{{"interval", &p.Interval}, {"timeout", &p.Timeout}, {"window", &p.Window}} {
		if value, ok := scalar(l, fields[setting.name], parseFailoverTime); ok {
			*setting.into = value
		}
	}
	if count, ok := scalar(l, fields["errors"], parseErrors); ok {
		p.Errors = count
	}
	if share, ok := scalar(l, fields["share"], parseShare); ok {
		p.Share = share
	}
	if slowest := max(p.Interval, p.Timeout); len(l.problems) == before && int64(p.Errors) > int64(p.Window/slowest) {
		l.report(f.line, fmt.Sprintf("a window of %s cannot hold %d errors, since a probe can take %s", p.Window, p.Errors, slowest),
			"widen window, or lower errors, interval or timeout")
	}
	return p
}

func parseErrors(text string) (int, *mistake) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, &mistake{what: "is not a whole number above 0"}
	}
	return count, nil
}

func parseFailoverTime(text string) (time.Duration, *mistake) {
	d, err := time.ParseDuration(text)
	if err != nil || d < minProbeTime || d > maxFailoverTime {
		return 0, &mistake{what: "is not a duration from 100ms to 24h, with a unit"}
	}
	return d, nil
}

// parseServiceURL takes what Pulsar's clients take. Anyone may read the result.
func parseServiceURL(text string) (string, *mistake) {
	scheme, hosts, _ := strings.Cut(text, "://")
	port, known := map[string]string{"pulsar": "6650", "pulsar+ssl": "6651", "http": "80", "https": "443"}[scheme]
	switch {
	case !known:
		return "", &mistake{what: "does not start with pulsar://, pulsar+ssl://, http:// or https://"}
	case strings.Contains(hosts, "@"):
		return "", &mistake{"holds a user or a password, which anyone could read", "give clients their credentials in another way"}
	}
	_, wrong := parseHosts(strings.TrimSuffix(hosts, "/"), port)
	return text, wrong
}
