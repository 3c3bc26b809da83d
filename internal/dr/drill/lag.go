package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"geosync/cluster"
	"geosync/internal/dr/drill/canaries"
	"geosync/internal/status"
	"geosync/policy/keyname"
)

// keysPerCall keeps a request small under any backlog.
const keysPerCall = 500

// ways returns every link that can lie on some key's way from one cluster to another.
func ways(graph cluster.Graph, from, to string) cluster.Graph {
	graph = slices.DeleteFunc(slices.Clone(graph), func(l cluster.Link) bool { return l.From == to || l.To == from })
	reached := append(graph.Downstream(from), from)
	return slices.DeleteFunc(slices.Clone(graph), func(l cluster.Link) bool {
		return !slices.Contains(reached, l.From) || l.To != to && !slices.Contains(graph.Downstream(l.To), to)
	})
}

// unsent returns the other keys that the target may lack. Every position is read
// before any list, so that a key which crosses a link meanwhile is still in one.
func (r *run) unsent(ctx context.Context) (keys []canaries.Pending, err error) {
	links := ways(r.Config.Links, r.From, r.To)
	clusters := []string{r.From}
	for _, link := range links {
		if !slices.Contains(clusters, link.To) {
			clusters = append(clusters, link.To)
		}
	}
	now := r.statuses(ctx, clusters)
	// The source comes last, and so nearest to the cut.
	for _, name := range slices.Backward(clusters) {
		for _, link := range links {
			if link.From != name {
				continue
			}
			more, err := r.behind(ctx, link, leaderOf(now, link.From), leaderOf(now, link.To))
			if at := slices.Index(r.route, link.To); err != nil && at > 0 && r.route[at-1] == link.From {
				return nil, fmt.Errorf("cannot measure the lag of the link %s: %w", link, err)
			} else if err != nil {
				r.warn("the recovery point leaves out the link %s: %v", link, err)
			}
			keys = append(keys, more...)
		}
	}
	return keys, nil
}

// behind returns the keys that a link has yet to read, of those that flow from the source to the target.
func (r *run) behind(ctx context.Context, link cluster.Link, source, target *status.Sidecar) ([]canaries.Pending, error) {
	for name, leader := range map[string]*status.Sidecar{link.From: source, link.To: target} {
		if leader == nil {
			return nil, fmt.Errorf("no leader of %s answers", name)
		}
	}
	state := linkOf(target.Links, link.From, link.To)
	keys, err := call(ctx, r, link.From, canaries.UnsentRoute, canaries.Unsent{To: link.To, After: state.Sequence})
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("The link %s was %s, at record %d", link, state.State, state.Sequence)
	if !state.CurrentAsOf.IsZero() {
		text += ", and last confirmed as current at " + state.CurrentAsOf.UTC().Format("15:04:05.000 UTC")
	}
	r.note("%s.", text)
	if !state.Flowing() {
		r.warn("the link %s was %s at the isolation", link, state.State)
	}
	return slices.DeleteFunc(keys, func(p canaries.Pending) bool {
		key := keyname.At(p.Path)
		flows := func(from string) bool { return from == r.To || r.Config.Links.Carrying(key).Between(from, r.To) != nil }
		return !flows(r.From) || !flows(link.To)
	}), nil
}

// lacked names the keys whose changes the target did not have at the cut, and gives the age of the oldest.
func (r *run) lacked(ctx context.Context, keys []canaries.Pending) (names []string, oldest time.Duration, err error) {
	for some := range slices.Chunk(keys, keysPerCall) {
		missing, err := call(ctx, r, r.To, canaries.LackedRoute, canaries.Lacked{Canary: r.name, Keys: some})
		if err != nil {
			return nil, 0, fmt.Errorf("cannot measure what %s lacked: %w", r.To, err)
		}
		for _, p := range missing {
			names = append(names, keyname.Of(p.Path))
			oldest = max(oldest, time.Duration(p.AgeSeconds*float64(time.Second)))
		}
	}
	return names, oldest, nil
}
