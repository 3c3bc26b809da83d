package drill

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"geosync/internal/dr/drill/canaries"
	"geosync/policy/canary"
	"geosync/policy/document"
)

// held names the first of a canary's keys that a cluster holds.
func held(cluster string, v canaries.View) error {
	if keys := slices.Sorted(maps.Keys(v.Holds)); len(keys) > 0 {
		return fmt.Errorf("%s holds %s for %s", cluster, keys[0], v.Holds[keys[0]])
	}
	return nil
}

// agree returns an error unless the target has every key and setting that it
// should. With a way back, it must also have no other.
func (p plan) agree(name canary.Name, source, target canaries.View) error {
	from := p.route[0]
	to := p.route[len(p.route)-1]
	for _, key := range []string{string(name), name.Namespace(), canaries.Topic(name).String(), canaries.FreshTopic(name).String()} {
		ours, theirs := source.Keys[key], target.Keys[key]
		isTopic := strings.Contains(key, "://")
		there := p.topics || !isTopic
		back := len(p.back) > 0 && (p.topicsBack || !isTopic)
		switch {
		case there && ours != nil && theirs == nil:
			return fmt.Errorf("%s lacks %s", to, key)
		case back && theirs != nil && ours == nil:
			return fmt.Errorf("%s lacks %s", from, key)
		}
		for _, unit := range slices.Sorted(maps.Keys(ours.Diff(theirs))) {
			// With no way back, the lists that the failover set on the target stay its own.
			own := !back && strings.Contains(document.Field(unit), "_clusters/")
			if there && ours[unit] != "" && !own || back && theirs[unit] != "" {
				return fmt.Errorf("%s differs in %s between %s and %s", key, document.Field(unit), from, to)
			}
		}
	}
	return nil
}

// leftovers names what a sidecar still has of a canary.
func leftovers(v canaries.View) (left []string) {
	left = slices.Sorted(maps.Keys(v.Keys))
	for _, key := range slices.Sorted(maps.Keys(v.Holds)) {
		left = append(left, "a hold of "+key)
	}
	if v.Group {
		left = append(left, "its group")
	}
	if v.Excluded {
		left = append(left, "its exclusion")
	}
	return left
}
