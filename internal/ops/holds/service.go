package holds

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	// weighingTime bounds a listing's questions to the broker.
	weighingTime      = 20 * time.Second
	briefWeighingTime = 2 * time.Second // for an outline, and for more holds than could be weighed anyway
	maxWeighed        = 1000
	parallelQuestions = 4
	parallelDecisions = 256
)

// Replica is the sidecar's synchronizer.
type Replica interface {
	Snapshot() *compaction.Snapshot
	Record(path string) wal.Record
	Order(context.Context, core.Ordered) store.Result
}

// Service is a leader's part in deciding holds.
type Service struct {
	Cluster string
	Scope   policy.Scope
	Config  func() *configs.Config
	Broker  Broker
	Replica Replica
}

// trial is the author of a write that is only looked at.
func (svc Service) trial() policy.Author {
	return policy.Author{Stamp: merge.Stamp{Actor: svc.Cluster + "/"}}
}

// List describes the held keys that a pattern chooses, parents first.
func (svc Service) List(ctx context.Context, q Query) ([]Hold, error) {
	fold := svc.Replica.Snapshot()
	keys := fold.Held(func(key policy.Key) bool { return Matches(q.Pattern, key) })
	var list []Hold
	if q.Examples > 0 && len(keys) > status.ManyHolds {
		list = svc.outline(ctx, fold, keys, q)
	} else {
		list = svc.describe(ctx, fold, keys, q.Prefer)
	}
	if !q.Separated {
		return list, nil
	}
	for _, path := range fold.Apart() {
		entry := fold.Get(path).Entry
		if clusters := entry.SeparatedOn(); len(clusters) > 0 && Matches(q.Pattern, keyname.At(path)) {
			list = append(list, Hold{
				Key: keyname.Of(path), Path: path, Reason: hold.Separated, SeparatedOn: clusters,
				Seen: core.SeenID(entry.State), Fields: []document.Difference{},
				Effect:    "is kept apart on " + strings.Join(clusters, " and ") + ", with all under it",
				Rejection: "cannot be rejected on " + svc.Cluster,
			})
		}
	}
	return list, nil
}

// outline names every hold, and describes the first of each reason.
func (svc Service) outline(ctx context.Context, fold *compaction.Snapshot, keys []policy.Key, q Query) []Hold {
	list := make([]Hold, len(keys))
	counts := map[string]int{}
	var examples []policy.Key
	var places []int
	for i, key := range keys {
		entry := fold.Get(key.Path).Entry
		list[i] = Hold{Key: keyname.Of(key.Path), Path: key.Path, Reason: entry.Hold, Approvable: hold.Approvable(entry.Hold), Seen: core.SeenID(entry.State)}
		counts[entry.Hold]++
		if counts[entry.Hold] <= q.Examples {
			examples = append(examples, key)
			places = append(places, i)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, briefWeighingTime)
	defer cancel()
	for i, h := range svc.describe(ctx, fold, examples, q.Prefer) {
		list[places[i]] = h
	}
	return list
}

func (svc Service) describe(ctx context.Context, fold *compaction.Snapshot, keys []policy.Key, prefer string) []Hold {
	limit := weighingTime
	if len(keys) > maxWeighed {
		limit = briefWeighingTime
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	list := make([]Hold, len(keys))
	assess := Assessor(ctx, svc.Broker, svc.Config())
	var group errgroup.Group
	group.SetLimit(parallelQuestions)
	for i, key := range keys {
		group.Go(func() error {
			place := fold.Place(key, svc.Cluster, svc.Scope)
			entry := fold.Get(key.Path).Entry
			seen := core.SeenID(entry.State)
			if prefer != "" {
				entry, _ = place.Approve(entry, prefer, svc.trial()) // where that is refused, it is as it was
			}
			list[i] = Describe(place, entry, assess(place, entry))
			list[i].Seen = seen
			return nil
		})
	}
	_ = group.Wait() // none fails
	return list
}

// Decide approves or rejects holds.
func (svc Service) Decide(ctx context.Context, decision Decision) ([]Outcome, error) {
	order := core.Ordered{Action: core.Reject, Prefer: decision.Prefer}
	if decision.Approve {
		order.Action = core.Approve
	} else if decision.Prefer != "" {
		return nil, errors.New("prefer goes only with approve")
	}
	return svc.carryOut(ctx, order, decision.Seen, decision.DryRun)
}

// Separate answers first joins, or undoes that.
func (svc Service) Separate(ctx context.Context, s Separation) ([]Outcome, error) {
	order := core.Ordered{Action: core.Separate}
	if s.Undo {
		order.Action = core.Rejoin
	}
	return svc.carryOut(ctx, order, s.Seen, s.DryRun)
}

// carryOut goes parents first, so that a child that waited only for its parent needs no decision.
func (svc Service) carryOut(ctx context.Context, order core.Ordered, seen map[string]string, dryRun bool) ([]Outcome, error) {
	var orders []core.Ordered
	for path, id := range seen {
		key, err := keyname.Parse(path, svc.Scope.OptIn...)
		if err != nil {
			return nil, err
		}
		order.Key = key
		order.Seen = id
		orders = append(orders, order)
	}
	slices.SortFunc(orders, func(a, b core.Ordered) int { return a.Key.Compare(b.Key) })
	if dryRun {
		return svc.rehearse(ctx, orders), nil
	}
	outcomes := make([]Outcome, len(orders))
	var group errgroup.Group
	group.SetLimit(parallelDecisions)
	for i, order := range orders {
		if i > 0 && orders[i-1].Key.Kind != order.Key.Kind {
			_ = group.Wait() // none fails
		}
		group.Go(func() error {
			outcomes[i] = Outcome{Key: keyname.Of(order.Key.Path), Path: order.Key.Path, Error: svc.Replica.Order(ctx, order).Reason}
			if isDone(order, svc.Replica.Record(order.Key.Path).Entry) {
				outcomes[i].Error = ""
			}
			return nil
		})
	}
	_ = group.Wait()
	for i, order := range orders {
		outcomes[i].Hold = svc.Replica.Record(order.Key.Path).Entry.Hold
	}
	return outcomes, nil
}

// isDone reports whether a hold has ended by itself or with its parent, just as the order would have ended it.
func isDone(order core.Ordered, now policy.Entry) bool {
	if order.Action == core.Separate {
		return now.Apart
	}
	ended := !now.Apart && (now.Hold == "" || now.Hold == hold.Cleanup || now.Hold == hold.Upload)
	return order.Action == core.Approve && order.Prefer == "" && ended && core.SeenID(now.State) == order.Seen
}

// rehearse makes the checks of a real call, on a copy of the log's fold.
func (svc Service) rehearse(ctx context.Context, orders []core.Ordered) []Outcome {
	fold := svc.Replica.Snapshot()
	outcomes := make([]Outcome, len(orders))
	var approved []policy.Key
	var places []int
	for i, order := range orders {
		place := fold.Place(order.Key, svc.Cluster, svc.Scope)
		entry := fold.Get(order.Key.Path).Entry
		outcomes[i] = Outcome{Key: keyname.Of(order.Key.Path), Path: order.Key.Path, Hold: entry.Hold}
		switch _, err := order.Carry(place, entry, svc.trial()); {
		case isDone(order, entry):
		case err != nil:
			outcomes[i].Error = err.Error()
		case order.Action == core.Approve:
			approved = append(approved, order.Key)
			places = append(places, i)
		case order.Action == core.Reject:
			outcomes[i].Effect = rejection(place, entry, place.View(entry))
		default:
			outcomes[i].Effect = SeparationEffect(svc.Cluster, order.Action == core.Rejoin)
		}
	}
	if len(approved) > 0 {
		for i, h := range svc.describe(ctx, fold, approved, orders[0].Prefer) {
			outcomes[places[i]].Effect = h.Effect
		}
	}
	return outcomes
}

// SeparationEffect says what separating a key does, or undoing that.
func SeparationEffect(cluster string, undo bool) string {
	if undo {
		return "would meet the peers' key of the same name again, as in a first join"
	}
	return "would stay as " + cluster + " has it, with all under it; none of that would leave " +
		cluster + ", and nothing from the peers enter"
}
