package split

import (
	"context"
	"fmt"
	"slices"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/syncs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/synchronizer/causal"
)

// checkAlike fails while a broker that moved would meet a change that was kept from it, or lose one that it had.
func (r *run) checkAlike(ctx context.Context) error {
	for _, ends := range [][2]configs.Cluster{{r.Own, r.Shared}, {r.Shared, r.Own}} {
		if err := r.checkCaughtUp(ctx, ends[0], ends[1].Name); err != nil {
			return fmt.Errorf("move no broker yet: %w", err)
		}
	}
	return nil
}

func (r *run) checkCaughtUp(ctx context.Context, c configs.Cluster, source string) error {
	leader, err := r.Client.Leader(ctx, c)
	if err != nil {
		return err
	}
	verdict, err := api.Call(ctx, r.Client, leader.API, syncs.HopRoute, syncs.Hop{Wait: causal.Wait{Sources: []string{source}, Seconds: answerTime.Seconds()}})
	if err != nil {
		return err
	} else if !verdict.Done {
		return fmt.Errorf("%s lacks changes of %s: %s", c.Name, source, verdict.Reason)
	}
	held, err := api.Call(ctx, r.Client, leader.API, holds.ListRoute, holds.Query{})
	// A mirrored key is in neither store.
	if at := slices.IndexFunc(held, func(h holds.Hold) bool { return !keyname.At(h.Path).Kind.IsMirrored() }); at >= 0 {
		return fmt.Errorf("the stores differ in %s, which is held for %s on %s; answer `geosync holds`", held[at].Key, held[at].Reason, c.Name)
	}
	return err
}

// checkReturn refuses a shared store on which this cluster's brokers would delete topics or messages.
func (r *run) checkReturn(ctx context.Context) error {
	if err := r.checkAlike(ctx); err != nil {
		return err
	}
	paths, err := store.List(ctx, r.own.store, "/admin/policies", 3)
	if err != nil {
		return r.own.explain(err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return keyname.At(path).Tenant == keyname.At(admin.LogTenantKey).Tenant })
	for chunk := range slices.Chunk(paths, readChunk) {
		own, err := r.own.store.Read(ctx, chunk)
		if err != nil {
			return r.own.explain(err)
		}
		shared, err := r.shared.store.Read(ctx, chunk)
		if err != nil {
			return r.shared.explain(err)
		}
		for i, path := range chunk {
			if err := r.checkReturnOf(path, docOf(path, own[i]), docOf(path, shared[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r Request) checkReturnOf(path string, own, shared []byte) error {
	name, from := r.Own.Name, r.Shared.Name
	if policy.ReadPolicies(own).Names(name) && !policy.ReadPolicies(shared).Names(name) {
		return fmt.Errorf("the brokers of %s would lose the topics of %s, which does not list them on %s; add %[1]s to its clusters there", name, keyname.Of(path), from)
	}
	l, isLocal := localAt(path, r.Own.Scope, r.Shared.Scope)
	if !isLocal || own == nil || shared == nil {
		return nil
	}
	next := l.settle(versions{shared: shared, own: own}, name).own
	if (policy.Place{Key: keyname.At(path), Cluster: name}).ChangesLimits(own, next) {
		return fmt.Errorf("%s has other local limits on %s than on %s, which could destroy messages; make them the same", keyname.Of(path), from, name)
	}
	return nil
}
