package canaries

import (
	"context"
	"fmt"
	"slices"

	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

// Remove deletes this cluster's own copy of a canary. It is repeated until it
// succeeds, and the tenant goes last, since it bears the drill's mark.
//
// Every cluster does so while it excludes the canary. Links then join tombstones
// with tombstones, which holds nothing and counts toward no brake.
func (svc *Service) Remove(ctx context.Context, r Removal) (_ Removed, err error) {
	name := r.Canary
	if _, err := name.Expiry(); err != nil {
		return Removed{}, err
	}
	var keys []policy.Key
	if svc.entry(string(name)).Doc != nil {
		if r.DryRun {
			err = svc.own(name)
		} else {
			err = svc.exclude(name) // before the keys are listed, so that no link adds one
		}
		if err != nil {
			return Removed{}, err
		}
		keys = svc.keysOf(name)
	}
	group := groupKey(name)
	removed := Removed{Changes: svc.deletes(append(keys, group))}
	if r.DryRun {
		return removed, nil
	}
	// A topic that loads while its namespace is deleted leaves znodes behind.
	for svc.Busy(string(name)) {
		if !wait.Sleep(ctx, busyPause) {
			return Removed{}, ctx.Err()
		}
	}
	for _, key := range keys {
		if err := svc.removeKey(ctx, name, key); err != nil {
			return Removed{}, fmt.Errorf("%s: %w", keyname.Of(key.Path), err)
		}
	}
	if doc := svc.Replica.Record(group.Path).Entry.Doc; doc != nil {
		maker := svc.Maker
		maker.Writer = svc.Replica // so that no write concern waits for a dead peer
		_, err = maker.Make(ctx, group, doc, nil)
	}
	return removed, err
}

// deletes describes the deletes of those keys that exist here.
func (svc *Service) deletes(keys []policy.Key) []change.Change {
	changes := []change.Change{}
	for _, key := range keys {
		if doc := svc.Replica.Record(key.Path).Entry.Doc; doc != nil {
			deleted, _ := change.Describe(key, doc, nil)
			changes = append(changes, deleted)
		}
	}
	return changes
}

// keysOf returns the keys of a tenant that are shown here, children first.
func (svc *Service) keysOf(name canary.Name) (keys []policy.Key) {
	for _, path := range svc.Replica.Snapshot().Paths(func(_ uint64, shown bool) bool { return shown }) {
		if key, ok := policy.ParseKey(path); ok && key.Tenant == string(name) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b policy.Key) int { return b.Compare(a) })
	return keys
}

func (svc *Service) removeKey(ctx context.Context, name canary.Name, key policy.Key) error {
	e := svc.Replica.Record(key.Path).Entry
	switch {
	case e.Doc == nil:
		return nil
	case len(e.State.Living()) == 0:
		return svc.approve(ctx, key, e)
	case key.Kind == policy.Tenant:
		return svc.Broker.DeleteCanaryTenant(ctx, name)
	}
	namespace, _ := keyname.Parse(key.Namespace) // it is the key's own
	topics, err := svc.Broker.Topics(ctx, namespace)
	if err != nil {
		return err
	}
	before := svc.Replica.Record(namespace.Path).Entry.Doc
	listed, alone := svc.alone(namespace, before)
	if key.Kind == policy.PartitionedTopic && !listed && len(topics) == 0 {
		// Before the namespace lists this cluster, or the reconciler would make its partitions.
		_, err := svc.Maker.Make(ctx, key, e.Doc, nil)
		return err
	}
	if alone != nil && !hold.Clearing(svc.Replica.Record(namespace.Path).Entry.Hold) {
		if _, err := svc.Maker.Make(ctx, namespace, before, alone); err != nil {
			return err
		}
	}
	if key.Kind == policy.PartitionedTopic {
		topic, err := admin.TopicOf(key)
		if err != nil {
			return err
		}
		return svc.Broker.DeletePartitioned(ctx, topic)
	}
	for _, topic := range slices.DeleteFunc(topics, admin.Topic.IsSystem) {
		if err := svc.Broker.DeleteTopic(ctx, topic, true); err != nil {
			return err
		}
	}
	return svc.Broker.DeleteNamespace(ctx, key.Namespace)
}

// approve ends the hold of a peer's delete that came before the exclusion, as
// on a cluster that was down. The reconciler then does the work.
func (svc *Service) approve(ctx context.Context, key policy.Key, e policy.Entry) error {
	if hold.Approvable(e.Hold) {
		if result := svc.Replica.Order(ctx, core.Ordered{Key: key, Action: core.Approve, Seen: core.SeenID(e.State)}); result.Reason != "" {
			return fmt.Errorf("cannot approve its delete: %s", result.Reason)
		}
	}
	if now := svc.Replica.Record(key.Path).Entry; now.Doc != nil {
		return fmt.Errorf("its delete is under way (%s)", now.Hold)
	}
	return nil
}

// alone reports whether a namespace lists this cluster. Unless it lists no other,
// it also returns a document that does not, since a broker deletes only such a one.
func (svc *Service) alone(namespace policy.Key, doc []byte) (listed bool, alone []byte) {
	here := document.Unit(policy.ReplicationList, svc.Cluster.Name)
	edits := merge.Units{}
	settings := namespace.Settings(doc)
	for unit := range settings {
		if path := document.Path(unit); len(path) == 2 && (path[0] == policy.ReplicationList || path[0] == policy.AllowedList) {
			listed = listed || path[1] == svc.Cluster.Name
			if unit != here {
				edits[unit] = ""
			}
		}
	}
	if settings[here] == "" {
		edits[here] = document.Member
	}
	if len(edits) == 0 {
		return listed, nil
	}
	return listed, namespace.Edited(doc, edits)
}
