package page

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"geosync/internal/display"
	"geosync/internal/status"
	"geosync/internal/status/report"
)

const (
	maxLinks    = 20
	maxFailures = 8
	maxWarnings = 20
	maxGroups   = 50
)

// tone is how well something is doing, the worst first.
type tone int

const (
	bad tone = iota
	warn
	good
)

// String is a class in the style sheet.
func (t tone) String() string { return [...]string{"bad", "warn", "good"}[t] }

// Mark says the same without colour.
func (t tone) Mark() string { return [...]string{"✕", "!", "✓"}[t] }

// state is a word or two, and what to think of it.
type state struct {
	Tone tone
	Word string
}

// view is what the template shows.
type view struct {
	Cluster, Version string // of the sidecar that serves it
	MayRead          bool
	RefreshSeconds   int // 0 while paused
	Time             time.Time

	Verdict            state
	Failures, Warnings bounded[string]
	Graph              graph
	Clusters           []clusterView
	Links              bounded[linkView]
	Failover           bounded[groupView]
	Holds              []heldView
	Conflicts          conflictsView
	Changes            []changeView
	// Silent names the clusters of whose holds and conflicts nothing is known.
	Silent []string
}

type clusterView struct {
	Name     string
	State    state
	Status   *status.Sidecar // of its informant
	Sidecars []sidecarView
}

type sidecarView struct {
	API   string
	State state
}

type linkView struct {
	From, To, Error string
	State           state
	// Each of these is empty if it is not known.
	Lag, Records, Contact string
}

type groupView struct {
	status.Failover
	State state
	Ago   string
	Voted []string // the clusters that some vote down
}

func newView(f facts, now time.Time) view {
	v := view{Time: now, Failures: first(maxFailures, f.Failures), Warnings: first(maxWarnings, f.Warnings)}
	statuses := map[string]*status.Sidecar{}
	for _, c := range f.Clusters {
		_, statuses[c.Name] = informant(c)
		outside, _ := f.outside.Cluster(c.Name)
		v.Clusters = append(v.Clusters, viewCluster(c, outside.APIs))
		if c.Up() == 0 || c.Leader == "" && statuses[c.Name].Log.Sequence == 0 {
			v.Silent = append(v.Silent, c.Name)
		}
	}
	var links []linkView
	for _, link := range f.Links {
		links = append(links, viewLink(link, statuses[link.From], statuses[link.To]))
	}
	slices.SortStableFunc(links, func(a, b linkView) int { return cmp.Compare(a.State.Tone, b.State.Tone) })
	var groups []groupView
	for _, group := range f.Failover {
		groups = append(groups, viewGroup(group, now))
	}
	v.Graph = draw(v.Clusters, links)
	v.Links = first(maxLinks, links)
	v.Failover = first(maxGroups, groups)
	v.Holds = viewHolds(f)
	v.Conflicts = viewConflicts(f)
	v.Verdict = verdict(f)
	return v
}

func verdict(f facts) state {
	held := 0
	for _, l := range f.holds {
		held += l.keys
	}
	switch {
	case !f.Healthy:
		return state{bad, display.Count(len(f.Failures), "failure")}
	case held > 0:
		return state{warn, "Replicating, with " + display.Count(held, "hold")}
	case len(f.Warnings) > 0:
		return state{warn, "Replicating, with " + display.Count(len(f.Warnings), "warning")}
	default:
		return state{good, "Healthy"}
	}
}

func viewCluster(c report.Cluster, apis []string) clusterView {
	v := clusterView{Name: c.Name}
	_, v.Status = informant(c)
	degraded, bypassed := false, false
	for replica, a := range c.Sidecars {
		s := state{bad, "no answer"}
		if a.Status != nil {
			s = state{good, string(a.Status.Role)}
			bypassed = bypassed || a.Status.Bypass
			if !a.Status.Ready {
				s = state{warn, s.Word + ", not ready"}
			}
		}
		v.Sidecars = append(v.Sidecars, sidecarView{apis[replica], s})
		degraded = degraded || s.Tone != good
	}
	switch {
	case v.Status == nil:
		v.State = state{bad, "unreachable"}
	case bypassed:
		v.State = state{bad, "bypassed"}
	case c.Leader == "":
		v.State = state{bad, "no leader"}
	case !v.Status.Ready:
		v.State = state{bad, "not ready"}
	case degraded:
		v.State = state{warn, "degraded"}
	default:
		v.State = state{good, "healthy"}
	}
	return v
}

// viewLink takes the statuses of the link's two ends, which may be nil.
func viewLink(link status.Link, source, target *status.Sidecar) linkView {
	v := linkView{From: link.From, To: link.To, Error: link.Error, State: state{bad, string(link.State)}}
	switch link.State {
	case status.Up:
		v.State.Tone = good
	case status.CatchingUp, status.Connecting, status.Paused, status.Observing:
		v.State.Tone = warn
	default:
	}
	// A link out of contact cannot know that it is not behind.
	if link.Flowing() || link.LagSeconds > 0 {
		v.Lag = span(link.LagSeconds)
	}
	if target == nil || !slices.ContainsFunc(target.Links, func(l status.Link) bool { return l.From == link.From }) {
		return v
	}
	if !link.LastContact.IsZero() {
		v.Contact = span(target.Time.Sub(link.LastContact).Seconds()) + " ago" // both are by the target's clock
	}
	// The source knows of records that the link has yet to read.
	if source != nil && source.Role == status.Leader {
		v.Records = strconv.FormatUint(max(link.LagRecords, source.Log.Sequence-min(source.Log.Sequence, link.Sequence)), 10)
	} else if link.Flowing() {
		v.Records = strconv.FormatUint(link.LagRecords, 10)
	}
	return v
}

func viewGroup(f status.Failover, now time.Time) groupView {
	v := groupView{Failover: f, State: state{good, "on " + f.Cluster}, Voted: slices.Sorted(maps.Keys(f.Down))}
	if f.Cluster == "" {
		v.State = state{bad, "unknown"}
	} else if !f.Preferred {
		v.State = state{warn, "failed over to " + f.Cluster}
	}
	if f.Decision != nil {
		v.Ago = span(now.Sub(f.Decision.Time).Seconds()) + " ago"
	}
	return v
}
