package topics

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

// shadowProperty marks a topic that reads another's ledgers, which no other cluster has.
const shadowProperty = "PULSAR.SHADOW_SOURCE"

// observe reads the log and then the broker. With an error it has found nothing, so a failed read is never a delete.
func (v *visit) observe(ctx context.Context) (t mirror.Topic, err error) {
	m := v.namespace
	t = mirror.Topic{
		Scope: m.Scope, Cluster: v.options.Cluster, Presence: m.presence, Replicated: m.replicated,
		Taking:   time.Now().Before(m.takingTill) || m.Migration.To == v.options.Cluster,
		Uploaded: v.uploaded, Swept: v.swept, Whole: v.entry(keyname.Path(v.topic.Whole().String())),
	}
	if v.topic.Whole() != v.topic {
		t.Form = mirror.Partition
	} else if t.Whole.Doc != nil {
		t.Form = mirror.Partitioned
	}
	if t.Whole.Doc != nil && going(t.Whole) {
		t.Presence = mirror.Going
	}
	v.addObjects(&t)
	if t.Presence == mirror.Served {
		t.HasPolicies = v.site.HasPolicies
		err = v.read(ctx, &t)
		if m.feed.Omits(v.topic.Whole().Name, t.Cluster) { // so a broker deletes it here
			t.Presence = mirror.Away
		}
	} else {
		t.Kinds = policy.MirroredKinds() // whatever it had has gone
	}
	slices.SortFunc(t.Objects, func(a, b mirror.Object) int { return a.Key.Compare(b.Key) })
	t.Now = time.Now()
	return t, cmp.Or(err, ctx.Err()) // a read of the store that was cut short says "unknown"
}

func (v *visit) addObjects(t *mirror.Topic) {
	add := func(kind policy.Kind, part string) {
		if key, ok := keyname.Mirrored(kind, v.topic.Namespace, v.topic.Name, part); ok {
			t.Objects = append(t.Objects, v.object(key))
		}
	}
	if t.Form != mirror.Partition {
		add(policy.PlainTopic, "")
		add(policy.Schemas, "")
		add(policy.OwnPolicies, policy.LocalScope)
	}
	if t.Form != mirror.Partition && !t.Replicated { // else Pulsar carries them
		add(policy.OwnPolicies, policy.GlobalScope)
	}
	for _, path := range v.log.Under(policy.Subscription.Under(v.topic.Namespace) + v.key.Topic + "/") {
		t.Objects = append(t.Objects, v.object(keyname.At(path)))
	}
}

func (v *visit) object(key policy.Key) mirror.Object {
	return mirror.Object{Key: key, Entry: v.entry(key.Path)}
}

func (v *visit) read(ctx context.Context, t *mirror.Topic) error {
	// Schemas and policies come first, since a topic that is there afterwards has outlived them.
	for i := range t.Objects {
		var err error
		switch o := &t.Objects[i]; o.Key.Kind {
		case policy.Schemas:
			err = v.readSchemas(ctx, o)
		case policy.OwnPolicies:
			err = v.readPolicies(ctx, o)
		default:
		}
		if err != nil {
			return err
		}
	}
	first := v.topic
	if t.Form == mirror.Partitioned {
		first = first.Partition(0)
	}
	// A broker logs a stack trace for each question about the metadata of a missing topic.
	wasSeen := len(v.memory.missed) == 0 && slices.ContainsFunc(t.Objects, func(o mirror.Object) bool { return o.Entry.Has != nil })
	if !wasSeen {
		if exists, err := v.options.Broker.Exists(ctx, first); !exists {
			return err
		}
	}
	state, err := v.options.Broker.StoredState(ctx, first)
	if errors.Is(err, admin.ErrNoTopic) || admin.IsInternal(err) && v.site.lacks(ctx, first) {
		return nil
	} else if err != nil {
		return err
	}
	t.Exists, t.Made = true, max(state.Made.UnixMilli(), 0)
	if state.Properties[shadowProperty] != "" {
		t.Objects = nil
		return nil
	}
	if t.Form == mirror.Plain {
		t.Objects[0].Found = mirror.Document{Properties: state.Properties}.Encode()
	}
	if t.Form == mirror.Partitioned || !slices.Contains(t.Kinds, policy.Subscription) {
		return nil
	}
	return v.readSubscriptions(ctx, t, state)
}

// readSchemas asks only if something says that they may differ, since the answer comes from the bookies.
func (v *visit) readSchemas(ctx context.Context, o *mirror.Object) error {
	o.Found, o.Refused = o.Entry.Has, v.refused
	due := v.look.schemas || v.wrote[o.Key.Path] || o.Entry.Hold != "" || mirror.Lacks(o.Key, o.Entry) || len(v.memory.missed) > 0
	if !due || !slices.Contains(v.namespace.Kinds, policy.Schemas) {
		return nil
	}
	if o.Entry.Has == nil && !v.site.mayHaveSchemas(ctx, v.topic) {
		return nil
	}
	listed, err := v.options.Broker.Schemas(ctx, v.topic)
	o.Found = mirror.SchemasFound(*o, listed, v.memory.accepted)
	return err
}

func (v *visit) readPolicies(ctx context.Context, o *mirror.Object) (err error) {
	if !v.site.HasPolicies {
		return nil
	}
	feed := v.namespace.feed
	synced, _ := feed.State()
	isAbsent := feed.Get(v.topic.Name, o.Key.Part).Document == nil
	if !synced || v.look.ticket != 0 || len(v.wrote)+len(v.memory.missed) > 0 || isAbsent && len(o.Key.Settings(o.Entry.Has)) > 0 || hold.Clearing(o.Entry.Hold) {
		if err := feed.Sync(ctx); err != nil {
			return err
		}
	}
	if _, following := feed.State(); v.site.InStore && !following {
		o.Found, err = v.storedPolicies(ctx, *o)
		return err
	}
	found := feed.Get(v.topic.Name, o.Key.Part)
	o.Found = found.Document
	o.Own = v.wrote[o.Key.Path] && found.Events == v.events[o.Key.Part]
	v.events[o.Key.Part] = found.Events
	return found.Err
}

// storedPolicies finds global ones only for a peer that has sent some, since the configuration store's replicate by themselves.
func (v *visit) storedPolicies(ctx context.Context, o mirror.Object) ([]byte, error) {
	if o.Key.Part == policy.LocalScope {
		return v.site.storedPolicies(ctx, v.topic)
	}
	if len(o.Entry.State.Living()) == 0 && o.Entry.Has == nil {
		return nil, nil
	}
	return mirroredPolicies(v.entry(policy.TopicPolicies.Under(v.topic.Namespace) + v.key.Topic).Doc)
}

func (v *visit) readSubscriptions(ctx context.Context, t *mirror.Topic, state admin.TopicState) (err error) {
	places := map[string]int{}
	for i, o := range t.Objects {
		if o.Key.Kind == policy.Subscription {
			places[keyname.PartOf(o.Key)] = i
		}
	}
	had := func(name string) []byte {
		if at, known := places[name]; known {
			return t.Objects[at].Entry.Has
		}
		return nil
	}
	hasNew := slices.ContainsFunc(state.Subscriptions, func(s admin.Subscription) bool { return had(s.Name) == nil })
	live := map[string]admin.Subscription{}
	// The topic is loaded anyway after the mirror's own call, when it has just got a subscription, and by a migration.
	if v.subscribed || (v.look.hinted || t.Migration.From == t.Cluster) && hasNew || v.look.live && (t.Replicated || state.Replicates) {
		loaded, err := v.options.Broker.LiveState(ctx, v.topic, state)
		if err != nil {
			return err
		}
		for _, s := range loaded.Subscriptions {
			if !loaded.Shut {
				live[s.Name] = s
			}
		}
	}
	if t.Leaves(t.Cluster) {
		state.Subscriptions = moving(state, live, places, v.look.cursors, time.Now())
	}
	for _, s := range state.Subscriptions {
		key, ok := keyname.Mirrored(policy.Subscription, v.topic.Namespace, v.topic.Name, s.Name)
		if !ok || slices.Contains(v.site.SystemCursors, s.Name) {
			continue
		}
		found := v.subscription(ctx, s, had(s.Name), live)
		found.Sent = state.Replicates && !t.Replicated
		if _, known := places[s.Name]; !known {
			places[s.Name] = len(t.Objects)
			t.Objects = append(t.Objects, v.object(key))
		}
		t.Objects[places[s.Name]].Found = found.Encode()
	}
	return nil
}

// subscription keeps what cannot be read without loading the topic as it was. A cursor's stored flag trails the true one.
func (v *visit) subscription(ctx context.Context, stored admin.Subscription, had []byte, live map[string]admin.Subscription) mirror.Document {
	if s, isLive := live[stored.Name]; isLive {
		return mirror.Document{Properties: maps.Clone(s.Properties), Replicated: s.Replicated}
	}
	found := mirror.ReadDocument(had)
	if had == nil {
		found.Replicated = stored.Replicated
	}
	if properties, known := v.site.subscriptionProperties(ctx, v.topic, stored.Name); known {
		found.Properties = properties
	}
	return found
}
