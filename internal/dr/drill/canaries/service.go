package canaries

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/cluster"
	"geosync/compaction"
	"geosync/configs"
	"geosync/internal/dr/failover"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const (
	// clockSlack is how far the clock that chose an expiry may be from this one.
	clockSlack = time.Minute
	// exclusionSlack lets an exclusion outlast its canary, until the sweep renews it.
	exclusionSlack = 30 * time.Second
	trafficTimeout = 20 * time.Second
	busyPause      = 20 * time.Millisecond
)

// Replica is the sidecar's synchronizer.
type Replica interface {
	store.Writer
	Status() status.Sidecar
	Record(path string) wal.Record
	Snapshot() *compaction.Snapshot
	Exclude(source, tenant string, until time.Time)
	Order(context.Context, core.Ordered) store.Result
}

// Broker is the cluster's admin API.
type Broker interface {
	CreateCanary(context.Context, canary.Name) error
	CreateCanaryTopic(context.Context, admin.Topic) error
	KeepCanaryMessages(context.Context, admin.Topic) error
	KeptCanaryMessages(context.Context, admin.Topic) (int, error)
	SetCanaryProperty(ctx context.Context, name canary.Name, key, value string) error
	Topics(context.Context, policy.Key) ([]admin.Topic, error)
	DeleteTopic(ctx context.Context, t admin.Topic, force bool) error
	DeletePartitioned(context.Context, admin.Topic) error
	DeleteNamespace(ctx context.Context, namespace string) error
	DeleteCanaryTenant(context.Context, canary.Name) error
}

// Service looks after the canaries of one sidecar.
type Service struct {
	Cluster configs.Cluster
	Links   func() cluster.Graph
	Replica Replica
	Broker  Broker
	Maker   change.Maker
	// Busy reports whether the reconciler is at work on a tenant's topics.
	Busy func(tenant string) bool
	// RoundTrip sends a message through a topic, and receives it.
	RoundTrip func(context.Context, admin.Topic) error
	Now       func() time.Time
	Logger    *slog.Logger

	mu       sync.Mutex
	excluded map[canary.Name]exclusion
	leftover map[canary.Name]string // why the sweep has not removed it
}

type exclusion struct {
	sources []string
	until   time.Time
	had     *compaction.Snapshot // as it began; nil if the sweep began it
}

func (svc *Service) entry(name string) policy.Entry {
	return svc.Replica.Record(keyname.Path(name)).Entry
}

// groupKey takes a name that has an expiry, or the bare prefix.
func groupKey(name canary.Name) policy.Key {
	key, _ := failover.Key(string(name))
	return key
}

// own is the guard of all that changes a tenant.
func (svc *Service) own(name canary.Name) error {
	if _, err := name.Expiry(); err != nil {
		return err
	}
	switch doc := svc.entry(string(name)).Doc; {
	case doc == nil:
		return fmt.Errorf("%s does not exist on %s", name, svc.Cluster.Name)
	case !name.Made(doc):
		return fmt.Errorf("no drill made the tenant %s, so it is left alone", name)
	default:
		return nil
	}
}

// unexpired keeps a slow drill from working against the sweep.
func (svc *Service) unexpired(name canary.Name) error {
	expiry, err := name.Expiry()
	switch left := expiry.Sub(svc.Now()); {
	case err != nil:
		return err
	case left <= 0:
		return fmt.Errorf("the canary has expired, by the clock of %s", svc.Cluster.Name)
	case left > canary.MaxLifetime+clockSlack:
		return fmt.Errorf("the canary would live for more than %v, by the clock of %s", canary.MaxLifetime, svc.Cluster.Name)
	default:
		return nil
	}
}

// Create makes a canary's tenant and namespace.
func (svc *Service) Create(ctx context.Context, ref Ref) (none struct{}, err error) {
	if err := svc.unexpired(ref.Canary); err != nil {
		return none, err
	}
	return none, svc.Broker.CreateCanary(ctx, ref.Canary)
}

// Write changes a canary's configuration.
func (svc *Service) Write(ctx context.Context, w Write) (none struct{}, err error) {
	if err := cmp.Or(svc.unexpired(w.Canary), svc.own(w.Canary)); err != nil {
		return none, err
	}
	return none, svc.Broker.SetCanaryProperty(ctx, w.Canary, w.Property, w.Value)
}

// Traffic proves that a canary's topic serves clients.
func (svc *Service) Traffic(ctx context.Context, t Traffic) (none Delivered, err error) {
	if err := cmp.Or(svc.unexpired(t.Canary), svc.own(t.Canary)); err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(ctx, trafficTimeout)
	defer cancel()
	topic := Topic(t.Canary)
	if t.Fresh {
		topic = FreshTopic(t.Canary)
	}
	if t.Fresh || t.Create {
		if err := svc.Broker.CreateCanaryTopic(ctx, topic); err != nil {
			return none, err
		}
	}
	if err := svc.Broker.KeepCanaryMessages(ctx, topic); err != nil {
		return none, err
	}
	if err := svc.RoundTrip(ctx, topic); err != nil {
		return none, err
	}
	kept, err := svc.Broker.KeptCanaryMessages(ctx, topic)
	return Delivered{kept}, err
}

// Exclude returns what the sidecar had as the exclusion began or ended.
func (svc *Service) Exclude(ctx context.Context, e Exclusion) (View, error) {
	if !e.On {
		svc.heal(e.Canary)
	} else if err := svc.exclude(e.Canary); err != nil {
		return View{}, err
	} else {
		svc.remember(e.Canary)
	}
	return svc.View(ctx, Ref{e.Canary})
}

func (svc *Service) exclude(name canary.Name) error {
	if err := svc.own(name); err != nil {
		return err
	}
	expiry, _ := name.Expiry() // own has read it
	e := exclusion{until: svc.Now().Add(min(max(expiry.Sub(svc.Now()), 0), canary.MaxLifetime) + exclusionSlack)}
	svc.mu.Lock()
	defer svc.mu.Unlock()
	e.sources, e.had = svc.excluded[name].sources, svc.excluded[name].had
	for _, link := range svc.Links().Into(svc.Cluster.Name) {
		svc.Replica.Exclude(link.From, string(name), e.until)
		if !slices.Contains(e.sources, link.From) {
			e.sources = append(e.sources, link.From)
		}
	}
	if svc.excluded == nil {
		svc.excluded = map[canary.Name]exclusion{}
	}
	svc.excluded[name] = e
	return nil
}

// heal needs no guard, since it ends only what exclude began.
func (svc *Service) heal(name canary.Name) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	for _, source := range svc.excluded[name].sources {
		svc.Replica.Exclude(source, string(name), time.Time{})
	}
	delete(svc.excluded, name)
}

// View reads the sidecar's memory, and waits on nothing.
func (svc *Service) View(_ context.Context, ref Ref) (View, error) {
	name := ref.Canary
	if _, err := name.Expiry(); err != nil {
		return View{}, err
	}
	v := View{Keys: map[string]merge.Units{}, Holds: map[string]string{}, Links: svc.Replica.Status().Links}
	for _, keyName := range []string{string(name), name.Namespace(), Topic(name).String(), FreshTopic(name).String()} {
		key, _ := keyname.Parse(keyName) // a canary's names are well formed
		place := policy.Place{Key: key, Cluster: svc.Cluster.Name, Scope: svc.Cluster.Scope}
		e := svc.entry(keyName)
		if e.Hold != "" {
			v.Holds[keyName] = e.Hold
		}
		if e.Doc == nil {
			continue
		}
		v.Keys[keyName] = key.Settings(e.Doc)
		maps.DeleteFunc(v.Keys[keyName], func(unit, _ string) bool { return !place.Shares(unit) })
		if key.Kind == policy.Namespace {
			var fields struct{ Properties map[string]string }
			_ = json.Unmarshal(e.Doc, &fields) // what does not parse has not arrived
			v.Properties = fields.Properties
		}
	}
	v.Group = svc.Replica.Record(groupKey(name).Path).Entry.Doc != nil
	svc.mu.Lock()
	defer svc.mu.Unlock()
	v.Excluded = svc.Now().Before(svc.excluded[name].until)
	return v, nil
}
