package topics

import (
	"net/url"
	"slices"
	"time"

	"geosync/internal/pulsar/admin"
)

// justTerminated is how long after a topic's termination a hint can be of a subscription from before it.
const justTerminated = 10 * time.Second

// moving returns the subscriptions that a migrated topic's consumers need on the other cluster.
// A broker deletes one as soon as it has sent its consumer on, so a hint can be its only trace.
// And it makes one for each consumer that comes too late, and that it then turns away.
func moving(state admin.TopicState, live map[string]admin.Subscription, logged map[string]int, hinted []string, now time.Time) []admin.Subscription {
	isLogged := func(name string) bool {
		_, is := logged[name]
		return is
	}
	all := slices.DeleteFunc(slices.Clone(state.Subscriptions), func(s admin.Subscription) bool {
		loaded, isLoaded := live[s.Name]
		return !isLogged(s.Name) && state.Terminated && s.Made.After(state.Changed) && isLoaded && loaded.Backlog == 0
	})
	if state.Terminated && now.Sub(state.Changed) > justTerminated {
		return all
	}
	for _, cursor := range slices.Compact(slices.Sorted(slices.Values(hinted))) {
		name, err := url.QueryUnescape(cursor)
		isThere := slices.ContainsFunc(state.Subscriptions, func(s admin.Subscription) bool { return s.Name == name })
		if err == nil && admin.IsSubscription(name) && !isThere && !isLogged(name) {
			all = append(all, admin.Subscription{Name: name})
		}
	}
	return all
}
