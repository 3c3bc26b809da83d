package drill

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"geosync/internal/display"
	"geosync/internal/dr/drill/canaries"
)

// The properties that each side sets while the source is isolated.
const (
	sourceKey = "isolated-source"
	targetKey = "isolated-target"
)

func (r *run) stages() []stage {
	names := strings.NewReplacer("FROM", r.From, "TO", r.To).Replace
	return []stage{
		{"check", "Check the clusters and their links", r.check},
		{"prepare", names("Write the canary's configuration and messages on FROM"), r.prepare},
		{"isolate", names("Isolate the canary on FROM"), r.isolate},
		{stepFailOver, names("Fail over to TO, without FROM"), r.failOver},
		{"serve", names("Prove that TO takes configuration and traffic"), r.serve},
		{stepHeal, "End the isolation, and converge", r.heal},
		{"fail back", names("Fail back to FROM"), r.failBack},
		{"verify", "Verify the canary's messages and settings", r.verify},
		{"readiness", names("Check that TO is ready for the real groups"), r.checkGroups},
	}
}

func (r *run) prepare(ctx context.Context) error {
	r.created = true
	r.report.Canary = string(r.name)
	sent := time.Now()
	if _, err := call(ctx, r, r.From, canaries.CreateRoute, canaries.Ref{Canary: r.name}); err != nil {
		return fmt.Errorf("%s cannot create the canary: %w", r.From, err)
	}
	r.startHeartbeat(ctx, beat{sent, time.Now()})
	r.note("Created the tenant %s, which expires by itself after %v.", r.name, r.Lifetime)
	delivered, err := r.traffic(ctx, r.From, canaries.Traffic{Create: true})
	if err != nil {
		return err
	}
	r.kept = delivered.Kept
	if err := r.decide(ctx, r.From); err != nil {
		return err
	}
	if err := r.answers(ctx, r.From, r.From); err != nil {
		return err
	}
	err = r.await(ctx, r.To, func(v canaries.View) error {
		if arrived(v) == 0 || r.topics && v.Keys[canaries.Topic(r.name).String()] == nil {
			return fmt.Errorf("the canary has not reached %s within %v", r.To, r.Patience)
		}
		return nil
	})
	if err == nil {
		r.note("%s has the canary's configuration from %s.", r.To, r.From)
	}
	return err
}

// isolate cuts the target off first, since that moment is the recovery point's.
// The sources' keys are listed just before it, so that no later write counts.
func (r *run) isolate(ctx context.Context) error {
	unsent, err := r.unsent(ctx)
	if err != nil {
		return err
	}
	target, cut, err := r.exclude(ctx, r.To, true)
	if err != nil {
		return err
	}
	if _, _, err := r.exclude(ctx, r.From, true); err != nil {
		return err
	}
	r.note("%s and %s withhold the canary's changes from all of their sources. Other tenants go on replicating.", r.From, r.To)
	others, oldest, err := r.lacked(ctx, unsent)
	if err != nil {
		return err
	}
	point := recoveryPoint(r.heartbeat.stop(), arrived(target), cut, others)
	// A key that goes another way than the canary can be further behind.
	point.Seconds = max(point.Seconds, seconds(oldest))
	if doubt := r.heartbeat.doubt(cut); doubt != "" {
		r.warn("the recovery point is less exact than usual: %s %s", r.From, doubt)
	}
	r.report.RecoveryPoint = &point
	r.note("%s lacked %s of the canary, and %s.",
		r.To, display.Count(point.CanaryWrites, "write"), display.Count(point.OtherKeys, "other key"))
	if len(point.Keys) > 0 {
		r.note("Among the keys: %s.", strings.Join(point.Keys, ", "))
	}
	return r.write(ctx, r.From, sourceKey)
}

// failOver starts the clock, which so leaves out every wait on the source.
func (r *run) failOver(ctx context.Context) error {
	r.isolated = time.Now()
	if err := r.decide(ctx, r.To, r.From); err != nil {
		return err
	}
	return r.answers(ctx, r.To, r.To)
}

func (r *run) serve(ctx context.Context) error {
	if err := r.write(ctx, r.To, targetKey); err != nil {
		return err
	}
	if _, err := r.traffic(ctx, r.To, canaries.Traffic{Create: !r.topics}); err != nil {
		return err
	}
	r.report.RecoveryTimeSeconds = new(seconds(time.Since(r.isolated)))
	if _, err := r.traffic(ctx, r.To, canaries.Traffic{Fresh: true}); err != nil {
		return err
	}
	for _, side := range [][2]string{{r.To, sourceKey}, {r.From, targetKey}} {
		v, err := callRepeatedly(ctx, r, side[0], canaries.ViewRoute, canaries.Ref{Canary: r.name})
		if err != nil {
			return err
		}
		if v.Properties[side[1]] != "" {
			return fmt.Errorf("the isolation did not last on %s, as after a restart of its sidecar; run the drill again", side[0])
		}
	}
	r.note("Neither cluster has the change that the other made meanwhile.")
	return nil
}

func (r *run) heal(ctx context.Context) error {
	began := time.Now()
	for _, cluster := range []string{r.To, r.From} {
		if _, _, err := r.exclude(ctx, cluster, false); err != nil {
			return err
		}
	}
	if err := r.converge(ctx); err != nil {
		return err
	}
	r.report.ConvergenceSeconds = new(seconds(time.Since(began)))
	r.note("%s has what %s changed meanwhile.", r.To, r.From)
	if len(r.back) > 0 {
		r.note("%s has what %s changed meanwhile.", r.From, r.To)
	}
	return r.answers(ctx, r.From, r.To)
}

func (r *run) failBack(ctx context.Context) error {
	if err := r.decide(ctx, r.From); err != nil {
		return err
	}
	if err := r.answers(ctx, r.From, r.From); err != nil {
		return err
	}
	return r.answers(ctx, r.To, r.From)
}

func (r *run) verify(ctx context.Context) error {
	delivered, err := r.traffic(ctx, r.From, canaries.Traffic{})
	if err != nil {
		return err
	}
	if delivered.Kept <= r.kept {
		return fmt.Errorf("%s has lost messages that the canary's topic held before the failover", r.From)
	}
	r.note("%s still has the %s from before the failover.", r.From, display.Count(r.kept, "message"))
	if err := r.converge(ctx); err != nil {
		return err
	}
	if len(r.back) > 0 {
		r.note("Both clusters have the same settings for the canary, and hold none back.")
	} else {
		r.note("%s has all of the canary's settings on %s, and holds none back.", r.To, r.From)
	}
	return nil
}

// converge waits until both sides' changes are where the links take them.
func (r *run) converge(ctx context.Context) error {
	return r.explain(ctx, r.until(ctx, lookPause, func(ctx context.Context) error {
		source, err := call(ctx, r, r.From, canaries.ViewRoute, canaries.Ref{Canary: r.name})
		if err != nil {
			return err
		}
		target, err := call(ctx, r, r.To, canaries.ViewRoute, canaries.Ref{Canary: r.name})
		if err == nil && (target.Properties[sourceKey] == "" || target.Properties[targetKey] == "") {
			err = fmt.Errorf("%s lacks a change that was made during the isolation", r.To)
		}
		return cmp.Or(held(r.From, source), held(r.To, target), err, r.agree(r.name, source, target))
	}))
}

func (r *run) await(ctx context.Context, cluster string, check func(canaries.View) error) error {
	return r.explain(ctx, r.until(ctx, lookPause, func(ctx context.Context) error {
		v, err := call(ctx, r, cluster, canaries.ViewRoute, canaries.Ref{Canary: r.name})
		return cmp.Or(err, held(cluster, v), check(v))
	}))
}

func (r *run) write(ctx context.Context, cluster, property string) error {
	write := canaries.Write{Canary: r.name, Property: property, Value: cluster}
	if _, err := callRepeatedly(ctx, r, cluster, canaries.WriteRoute, write); err != nil {
		return fmt.Errorf("%s takes no configuration: %w", cluster, err)
	}
	r.note("The broker of %s took a change of the canary's namespace.", cluster)
	return nil
}

func (r *run) traffic(ctx context.Context, cluster string, t canaries.Traffic) (canaries.Delivered, error) {
	t.Canary = r.name
	delivered, err := callRepeatedly(ctx, r, cluster, canaries.TrafficRoute, t)
	switch {
	case err != nil:
		return delivered, fmt.Errorf("%s takes no traffic: %w", cluster, err)
	case t.Fresh:
		r.note("%s made a new topic, and a message was produced and consumed there.", cluster)
	default:
		r.note("A message was produced and consumed on %s, in the canary's topic.", cluster)
	}
	return delivered, nil
}
