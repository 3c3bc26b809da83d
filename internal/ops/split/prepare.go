package split

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"geosync/configs"
	"geosync/internal/ops/direct"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/breakglass"
)

// storeOwner returns the cluster whose sidecars run on the store that a cluster's brokers read.
func storeOwner(ctx context.Context, c configs.Cluster) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	broker := direct.Broker(c)
	if err := broker.CheckName(ctx); err != nil {
		return "", fmt.Errorf("at %s: %w", c.Admin, err)
	}
	return broker.StoreOwner(ctx)
}

// checkStart is for when no split is under way. It changes nothing, unless the last one's end was cut short.
func (r *run) checkStart(ctx context.Context) (isDone bool, err error) {
	nodes, err := r.own.store.Read(ctx, []string{store.Home(r.From), store.CheckpointPath(r.Cluster)})
	if err != nil {
		return false, r.own.explain(err)
	}
	if nodes[0].Exists {
		return false, r.sameStore()
	}
	hasLog := len(nodes[1].Data) > 0
	if err := r.awaitShared(ctx, func(s status.Sidecar) bool { return !s.Checking }); err != nil {
		return false, err
	}
	owner, err := storeOwner(ctx, r.Own)
	switch {
	case err != nil:
		return false, err
	case owner == r.From && r.Undo, owner == r.Cluster && !r.Undo && hasLog:
		return r.checkEnd(ctx)
	case owner == r.Cluster && r.Undo:
		return false, nil
	case owner != r.From:
		return false, fmt.Errorf("the brokers of %s do not read the store of %s, so there is nothing to split", r.Cluster, r.From)
	case hasLog:
		return false, nil
	default:
		return false, r.checkEmpty(ctx)
	}
}

// checkEnd asks every broker, since the one that has answered may be the only one in its place.
func (r *run) checkEnd(ctx context.Context) (isDone bool, err error) {
	leader, err := r.Client.Leader(ctx, r.Own)
	if err != nil && r.Undo { // they were to be stopped
		return true, r.sayDone()
	} else if err != nil {
		return false, err
	}
	err = r.inspect(ctx, leader.API)
	switch {
	case err != nil, len(r.Unmoved) > 0 && r.Undo:
		return false, err
	case len(r.Unmoved) > 0:
		return true, r.sayMove()
	case r.Undo || r.DryRun:
		return true, r.sayDone()
	default:
		return true, r.tidy(ctx)
	}
}

// checkSharedMark notices a shared store that was wiped or restored. Carrying from it would delete what it lacks.
func (r *run) checkSharedMark(ctx context.Context) error {
	marks, err := wait.Within(ctx, answerTime, r.shared.switches.ReadSplit)
	if err != nil {
		return r.shared.explain(err)
	}
	r.isCut = !slices.Contains(marks.With, r.Cluster)
	if r.isCut && r.Undo {
		return r.shared.explain(errors.New("it has lost its mark of the split, so it was wiped or restored; finish the split without --undo"))
	}
	return nil
}

// awaitShared waits until the leader on the shared store passes a test.
func (r *run) awaitShared(ctx context.Context, passes func(status.Sidecar) bool) error {
	err := wait.Retry(ctx, answerTime, pollInterval, func(ctx context.Context) error {
		leader, err := r.Client.Leader(ctx, r.Shared)
		if err == nil && (!leader.Status.Ready || !passes(*leader.Status)) {
			err = fmt.Errorf("the leader of %s is not ready for it; see `geosync status`", r.From)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("a sidecar of %s must run on the shared store: %w", r.From, err)
	}
	return nil
}

func (r *run) checkEmpty(ctx context.Context) error {
	tenants, err := store.List(ctx, r.own.store, "/admin/policies", 1)
	if err != nil {
		return r.own.explain(err)
	}
	if len(tenants) > 0 {
		return r.own.explain(fmt.Errorf("it must be empty, and has the tenant %s; do not initialize it", keyname.Of(tenants[0])))
	}
	return nil
}

// prepare is safe to repeat. The lent namespace comes last, since it lets the cluster's sidecars start.
func (r *run) prepare(ctx context.Context, marks status.Split) error {
	if err := r.own.store.MakeHome(ctx); err != nil {
		return r.own.explain(err)
	}
	sharers := []string{r.Cluster}
	if marks.From == "" {
		sharers = append(sharers, r.otherSharers(ctx)...)
	}
	for _, name := range sharers {
		if err := r.shared.switches.SetMark(ctx, breakglass.With(name), true); err != nil {
			return r.shared.explain(err)
		}
	}
	if err := r.markOwn(ctx, marks); err != nil {
		return err
	}
	if err := r.awaitShared(ctx, func(s status.Sidecar) bool { return slices.Contains(s.Split.With, r.Cluster) }); err != nil {
		return err
	}
	copied, err := r.carryAll(ctx)
	r.Copied += copied
	if err != nil {
		return err
	}
	if err := r.addToList(ctx, admin.LogTenantKey, policy.TenantList); err != nil {
		return err
	}
	return r.addToList(ctx, admin.LogNamespaceKey, policy.AllowedList)
}

func (r *run) markOwn(ctx context.Context, marks status.Split) error {
	var err error
	if marks.From == "" {
		err = r.dropBases(ctx)
	}
	if marks.From == "" && err == nil {
		err = r.own.switches.SetMark(ctx, breakglass.Filling, !r.Undo)
	}
	if err == nil {
		err = r.own.switches.SetMark(ctx, breakglass.Back, r.Undo)
	}
	if err == nil {
		err = r.own.switches.SetMark(ctx, r.own.mark, true)
	}
	return r.own.explain(err)
}

// otherSharers returns the file's other clusters whose brokers read the shared store, or may.
func (r *run) otherSharers(ctx context.Context) (names []string) {
	for _, c := range r.Config.Clusters {
		if c.Name == r.Cluster || c.Name == r.From {
			continue
		}
		owner, err := storeOwner(ctx, c)
		if err != nil {
			_, err = r.Client.Sidecars(ctx, c) // which only run on a store of its own
		}
		if owner == r.From || err != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// addToList adds both clusters to a list of the log's own tenant or namespace, in the shared store.
func (r *run) addToList(ctx context.Context, path, field string) (err error) {
	for range maxRaces {
		var nodes []store.Node
		nodes, err = r.shared.read(ctx, []string{path})
		if err != nil {
			return err
		}
		has := nodes[0].Data
		if len(has) == 0 {
			return r.shared.explain(fmt.Errorf("it lacks %s, which the sidecars of %s make", path, r.From))
		}
		want := keyname.At(path).Edited(has, merge.Units{document.Unit(field, r.From): document.Member, document.Unit(field, r.Cluster): document.Member})
		err = r.shared.write(ctx, opsFor(path, nodes[0], has, want))
		if !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return err
}
