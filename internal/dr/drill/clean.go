package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"geosync/internal/api"
	"geosync/internal/dr/drill/canaries"
	"geosync/internal/dr/failover"
)

// exclude tells every sidecar of a cluster, so that a takeover changes nothing.
// It returns the leader's view, and a time just after it.
func (r *run) exclude(ctx context.Context, cluster string, on bool) (v canaries.View, at time.Time, err error) {
	order := canaries.Exclusion{Canary: r.name, On: on}
	v, err = call(ctx, r, cluster, canaries.ExcludeRoute, order)
	if err != nil {
		err = fmt.Errorf("cannot tell %s of the isolation: %w", cluster, err)
	}
	at = time.Now()
	if apis := r.cluster(cluster).APIs; len(apis) > 1 || err != nil {
		// A standby that is down has no exclusion, and one that leads without it is found out.
		brief, cancel := context.WithTimeout(ctx, standbyTimeout)
		defer cancel()
		_ = tryAll(apis, func(url string) error {
			_, err := api.Call(brief, r.Client, url, canaries.ExcludeRoute, order)
			return err
		})
	}
	return v, at, err
}

// standbyTimeout is how long a dead standby may delay a step.
const standbyTimeout = time.Second

// tryAll makes the calls side by side, and one that fails stops no other.
func tryAll(names []string, do func(string) error) []error {
	errs := make([]error, len(names))
	var calls sync.WaitGroup
	for i, name := range names {
		calls.Go(func() { errs[i] = do(name) })
	}
	calls.Wait()
	return errs
}

// cleanUp has each cluster remove its own copy while all exclude the canary,
// so that no peer's delete meets a hold or the brake.
func (r *run) cleanUp(ctx context.Context) error {
	var up []string
	now := r.statuses(ctx, r.reach)
	for _, cluster := range r.reach {
		if cluster == r.From || cluster == r.To || leaderOf(now, cluster) != nil {
			up = append(up, cluster)
		} else {
			r.warn("%s has no leader, so it will remove the canary by itself", cluster)
		}
	}
	// It fails where the canary never came. Any other trouble shows in the removal.
	_ = tryAll(up, func(cluster string) error { _, _, err := r.exclude(ctx, cluster, true); return err })
	removeErrs := tryAll(up, func(cluster string) error {
		return r.until(ctx, retryPause, func(ctx context.Context) error { return r.remove(ctx, cluster) })
	})
	// A cluster that failed keeps its exclusion for its own sweep.
	vacateErrs := tryAll(up, func(cluster string) error {
		if removeErrs[slices.Index(up, cluster)] != nil {
			return nil
		}
		return r.until(ctx, retryPause, func(ctx context.Context) error { return r.vacate(ctx, cluster) })
	})
	var failures []string
	for i, cluster := range up {
		if err := cmp.Or(removeErrs[i], vacateErrs[i]); err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", cluster, err))
		}
	}
	if len(failures) > 0 {
		expiry, _ := r.name.Expiry() // it was made here
		return fmt.Errorf("%s; the sidecars remove the rest by themselves after %s",
			strings.Join(failures, "; "), expiry.Format(time.RFC3339))
	}
	r.note("No tenant, topic, group, hold or exclusion of the canary is left on %s.", strings.Join(up, ", "))
	return nil
}

// vacate ends the exclusion, and removes again what was still on its way.
func (r *run) vacate(ctx context.Context, cluster string) error {
	v, _, err := r.exclude(ctx, cluster, false)
	left := leftovers(v)
	refusals := tryAll(r.cluster(cluster).APIs, func(api string) error {
		_, err := r.directions(ctx, api)
		return err
	})
	if slices.Contains(refusals, nil) {
		left = append(left, "an answer for the group's clients")
	}
	if err != nil || len(left) == 0 {
		return err
	}
	return cmp.Or(r.remove(ctx, cluster), errors.New("it still has "+strings.Join(left, ", ")))
}

func (r *run) remove(ctx context.Context, cluster string) error {
	if err := failover.Forget(ctx, r.Client, r.cluster(cluster), string(r.name)); err != nil {
		return err
	}
	_, err := call(ctx, r, cluster, canaries.RemoveRoute, canaries.Removal{Canary: r.name})
	return err
}
