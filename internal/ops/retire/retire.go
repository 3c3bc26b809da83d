// Package retire removes what still refers to a cluster that is gone for good. The JSON names are a contract with scripts.
package retire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/synchronizer/breakglass"
)

// Route does one cluster's part.
var Route = api.Route[Request, Retired]{
	Path: "/v1/retire", Leader: true, Does: "Removes this cluster's references to one that is gone.",
	Names: func(r Request, _ Retired) []any {
		return []any{"gone", r.Gone, "records", r.Records, "force", r.Force, "dryRun", r.DryRun}
	},
}

// Request names the cluster that is gone.
type Request struct {
	Gone string `json:"gone"`
	// Records goes on to the tenants and the cluster records. Ask for that once every cluster has done the
	// rest, since a topic may not load without the record, and tenants say where to look for topics.
	Records bool `json:"records,omitempty"`
	// Force goes on although something listens at its address.
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dryRun,omitempty"`
}

// Retired is one cluster's changes.
type Retired struct {
	Cluster string          `json:"cluster"`
	Changes []change.Change `json:"changes"`
}

// Service serves Route.
type Service struct {
	Maker    change.Maker
	OptIn    []string
	Switches breakglass.Switches
	Broker   *admin.Client
	Connect  func() (pulsar.Client, error)
}

// documents has those that can name a cluster, local ones included.
type documents map[policy.Key][]byte

// Retire is safe to repeat.
func (svc Service) Retire(ctx context.Context, r Request) (Retired, error) {
	result := Retired{Cluster: svc.Maker.Cluster}
	if r.Gone == "" || r.Gone == result.Cluster {
		return result, errors.New("name another cluster than this one")
	}
	if address, err := svc.Broker.Listening(ctx, r.Gone); err != nil {
		return result, err
	} else if address != "" && !r.Force {
		return result, fmt.Errorf("%s is not gone: %s reaches it at %s; give --force if that address now leads elsewhere", r.Gone, result.Cluster, address)
	}
	docs, err := svc.read(ctx)
	if err != nil {
		return result, fmt.Errorf("cannot read the store: %w", err)
	}
	maker := svc.Maker
	maker.Writer = anyKey{svc}
	result.Changes, _ = maker.Take(ctx, docs.edits(r.Gone, svc.Maker.Cluster, policy.Namespace, policy.TopicPolicies), r.DryRun)
	stillListed := slices.ContainsFunc(result.Changes, change.Change.IsSkipped)
	ofTopics, err := svc.clearTopics(ctx, r, docs.served(result.Cluster, r.Gone), stillListed)
	result.Changes = append(result.Changes, ofTopics...)
	if err != nil || !r.Records {
		return result, err
	}
	steps := append(docs.edits(r.Gone, svc.Maker.Cluster, policy.Tenant, policy.ClusterRecord), docs.deletes(r.Gone)...)
	if at := slices.IndexFunc(result.Changes, change.Change.IsSkipped); at >= 0 {
		refuseAll(steps, result.Changes[at].Key)
	} else if at := slices.IndexFunc(steps, (*change.Step).IsSkipped); at >= 0 {
		refuseAll(steps, steps[at].Key)
	}
	ofRecords, _ := maker.Take(ctx, steps, r.DryRun)
	result.Changes = append(result.Changes, ofRecords...)
	if r.DryRun {
		return result, nil
	}
	return result, cmp.Or(svc.Switches.SetPaused(ctx, r.Gone, false), svc.Switches.SetMark(ctx, breakglass.With(r.Gone), false))
}

func refuseAll(steps []*change.Step, blocker string) {
	for _, s := range steps {
		if !s.IsSkipped() {
			s.Refuse(fmt.Errorf("it waits until %q is mended", blocker))
		}
	}
}

func (svc Service) read(ctx context.Context) (documents, error) {
	docs := documents{}
	for _, root := range policy.Roots(policy.Optional()...) {
		if !policy.MayNameClusters(root) {
			continue
		}
		paths, err := store.List(ctx, svc.Maker.Store, root.Path, root.Depth)
		if err != nil {
			return nil, err
		}
		nodes, err := svc.Maker.Store.Read(ctx, paths)
		if err != nil {
			return nil, err
		}
		for i, node := range nodes {
			if key := keyname.At(paths[i]); key.Kind != 0 && len(node.Data) > 0 {
				docs[key] = node.Data
			}
		}
	}
	return docs, nil
}

func isOf(key policy.Key, cluster string) bool {
	return key.Kind == policy.ClusterRecord && strings.HasPrefix(key.Path+"/", "/admin/clusters/"+cluster+"/")
}

func (d documents) edits(gone, own string, kinds ...policy.Kind) (steps []*change.Step) {
	for _, key := range slices.SortedFunc(maps.Keys(d), policy.Key.Compare) {
		if !slices.Contains(kinds, key.Kind) || isOf(key, gone) {
			continue
		}
		after, err := key.Without(d[key], gone)
		step, differs := change.NewStep(key, d[key], after)
		if err != nil {
			step.Refuse(fmt.Errorf("%w; give it one, or run `geosync delete %s --cluster %s`", err, display.ShellWord(step.Key), own))
		}
		if differs {
			steps = append(steps, step)
		}
	}
	return steps
}

func (d documents) deletes(gone string) (steps []*change.Step) {
	for key, doc := range d {
		if isOf(key, gone) {
			step, _ := change.NewStep(key, doc, nil)
			steps = append(steps, step)
		}
	}
	return steps
}

// served returns the namespaces in which a topic here may name the cluster that is gone.
func (d documents) served(own, gone string) (namespaces []string) {
	for key, doc := range d {
		if key.Kind != policy.Namespace {
			continue
		}
		lists, tenant := policy.ReadPolicies(doc), policy.ReadPolicies(d[keyname.At(key.Parent())])
		if lists.Serves(own) && (lists.Names(gone) || slices.Contains(tenant.TenantClusters, gone)) {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	slices.Sort(namespaces)
	return namespaces
}

// anyKey writes a key that does not replicate straight to the store.
type anyKey struct{ Service }

func (w anyKey) Write(ctx context.Context, ops []store.Op) store.Result {
	if _, replicates := policy.ParseKey(ops[0].Path, w.OptIn...); replicates {
		return w.Maker.Writer.Write(ctx, ops)
	}
	ops, err := w.withEmptyChildren(ctx, ops[0])
	if err != nil {
		return store.Result{Outcome: store.Refused, Reason: err.Error()}
	}
	switch stats, err := w.Switches.Store.ApplyWhile(ctx, store.Home(w.Maker.Cluster), ops); {
	case err == nil:
		return store.Result{Outcome: store.Committed, Stats: stats}
	case errors.Is(err, store.ErrConflict):
		return store.Result{Outcome: store.Impossible, Verdict: store.WrongVersion}
	default:
		return store.Result{Outcome: store.InDoubt, Reason: err.Error()}
	}
}

// withEmptyChildren has a delete take along mere parents, such as that of failure domains, which the store would remove only later.
func (w anyKey) withEmptyChildren(ctx context.Context, op store.Op) (ops []store.Op, err error) {
	if op.Verb != store.Delete {
		return []store.Op{op}, nil
	}
	children, err := store.List(ctx, w.Maker.Store, op.Path, 1)
	if err != nil {
		return nil, err
	}
	nodes, err := w.Maker.Store.Read(ctx, children)
	for i, node := range nodes {
		if node.Exists && len(node.Data) == 0 {
			ops = append(ops, store.Op{Verb: store.Delete, Path: children[i], Version: node.Stat.Version})
		}
	}
	return append(ops, op), err
}
