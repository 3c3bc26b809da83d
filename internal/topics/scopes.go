package topics

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/policyfeed"
	"geosync/internal/topics/mirror"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
)

// standing is what a namespace's topics are mirrored under.
type standing struct {
	mirror.Scope
	presence   mirror.Presence
	replicated bool
	shown      bool
	// sole is the only cluster that it lists, if so, and writer the last one to change it.
	sole, writer string
}

func (s standing) equal(other standing) bool {
	return s.Equal(other.Scope) && s.presence == other.presence && s.replicated == other.replicated && s.sole == other.sole
}

// after keeps what only the document said of a namespace that is going, or has gone.
func (s standing) after(before standing) standing {
	isGone := s.presence == mirror.Deleted || !s.shown && before.presence >= mirror.Going // or makes way for a namesake
	if isGone || s.presence == mirror.Going {
		s.sole = before.sole // a clean-up writes lists of its own
	}
	if !isGone {
		return s
	}
	s.Group, s.Active, s.Since = before.Group, before.Active, before.Since
	s.presence = mirror.Deleted
	if s.sole != "" && s.sole == s.writer {
		s.presence = mirror.Abandoned
	}
	return s
}

func (s standing) isMirroring() bool { return len(s.Kinds) > 0 && s.presence == mirror.Served }

// mirrored is a namespace that is in the mirror's scope, or has mirrored keys. The mutex guards it.
type mirrored struct {
	standing
	feed       *policyfeed.Feed // nil unless it is being mirrored
	takingTill time.Time        // until then, its clients are about to come here
	// lacking has the keys that the broker has yet to be given, by the path of their job.
	lacking map[string]map[string]bool
	// loose has the subscriptions that Pulsar does not replicate, by path, and says whether their topic is sent by its own policy.
	loose map[string]bool

	placement func() (admin.Placement, error)
	placedAt  time.Time
}

// looseKeys returns the loose subscriptions of geo-replicated topics, in order.
func (m *mirrored) looseKeys() (keys []policy.Key) {
	for path, isSent := range m.loose {
		if m.replicated || isSent {
			keys = append(keys, keyname.At(path))
		}
	}
	slices.SortFunc(keys, policy.Key.Compare)
	return keys
}

func (t *term) mirrorsAny() bool {
	for _, m := range t.mirrors {
		if m.isMirroring() {
			return true
		}
	}
	return false
}

// Rescope has the leader ask again what is mirrored, as after a reload.
func (r *Reconciler) Rescope() {
	if t := r.current(); t != nil {
		t.rescopeAll()
	}
}

func (r *Reconciler) current() (t *term) {
	r.locked(func() { t = r.term })
	return t
}

func namespaceKey(name string) policy.Key { return keyname.At(keyname.Path(name)) }

func (t *term) rescopeAll() {
	var names []string
	t.locked(func() { names = slices.Collect(maps.Keys(t.namespaces)) })
	for _, name := range names {
		t.rescope(namespaceKey(name))
	}
}

func (t *term) standingOf(key policy.Key) (s standing) {
	var n namespace
	t.locked(func() { n, s.shown = t.namespaces[key.Namespace] })
	if t.options.Scope != nil && !isLegacy(key) {
		s.Scope = t.options.Scope(key, n.lists).During(n.migration, t.options.Cluster)
	}
	s.replicated = len(n.lists.Targets(t.options.Cluster)) > 0
	if listed := n.lists.Listed(); len(listed) == 1 {
		s.sole = listed[0]
	}
	state := t.entry(key.Path).State
	s.writer = state.LastWriter()
	switch {
	case !s.shown && len(state.Living()) == 0:
		s.presence = mirror.Deleted
	case s.shown && n.going:
		s.presence = mirror.Going
	case n.lists.Serves(t.options.Cluster):
		s.presence = mirror.Served
	}
	return s
}

func isLegacy(namespace policy.Key) bool { return strings.Count(namespace.Namespace, "/") > 1 }

// rescope scans a namespace whose standing has changed.
func (t *term) rescope(key policy.Key) { t.enrol(key, false) }

// enrol is rescope, and with hasKeys it also keeps track of a namespace that is out of the scope.
func (t *term) enrol(key policy.Key, hasKeys bool) {
	t.scoping.Lock()
	defer t.scoping.Unlock()
	now := t.standingOf(key)
	t.tell(func(*term) {
		m := t.mirrors[key.Namespace]
		if m != nil {
			now = now.after(m.standing)
		}
		if m == nil && len(now.Kinds) == 0 && !hasKeys || m != nil && m.equal(now) {
			return
		}
		if m == nil {
			m = &mirrored{lacking: map[string]map[string]bool{}, loose: map[string]bool{}}
			t.mirrors[key.Namespace] = m
		}
		if now.Since != m.Since && now.Active != t.options.Cluster {
			m.takingTill = time.Time{}
		}
		m.standing, m.placement = now, nil
		t.keepFeed(key.Namespace, m)
		t.addScan(key.Namespace)
	})
}

// keepFeed follows a namespace's topic policies for as long as it is being mirrored. The caller holds the mutex.
func (t *term) keepFeed(namespace string, m *mirrored) {
	if m.feed != nil && !m.isMirroring() {
		m.feed.Close()
		m.feed = nil
	}
	if m.feed != nil || !m.isMirroring() {
		return
	}
	wait.Signal(t.needed)
	m.feed = policyfeed.New(t.ctx, policyfeed.Options{
		Namespace: namespace, Broker: t.options.Broker.Client, Client: &t.client,
		Changed: func(name string) {
			t.tell(func(*term) { t.addLook(admin.PersistentTopic(namespace, name), look{}) })
		},
	})
}

// jobOf returns the key of the job that sees to all that a topic has.
func jobOf(topic admin.Topic) (policy.Key, bool) {
	return keyname.Mirrored(policy.PlainTopic, topic.Namespace, topic.Name, "")
}

// addLook needs the mutex.
func (t *term) addLook(topic admin.Topic, l look) {
	if m := t.mirrors[topic.Namespace]; m == nil || !m.isMirroring() || topic.Domain != "persistent" {
		return
	}
	if key, ok := jobOf(topic); ok {
		t.queue.addLook(key, l, false)
	}
}

// noteMirrored keeps the indexes up to date, and adds a job unless the record only repeats what one has found.
func (t *term) noteMirrored(key policy.Key, e policy.Entry) {
	topic, err := admin.TopicOf(key)
	job, ok := jobOf(topic)
	if err != nil || !ok {
		return
	}
	var m *mirrored
	t.locked(func() { m = t.mirrors[key.Namespace] })
	if m == nil {
		t.enrol(namespaceKey(key.Namespace), true)
	}
	lacks := mirror.Lacks(key, e)
	var subscription mirror.Document
	if key.Kind == policy.Subscription {
		subscription = mirror.ReadDocument(e.Doc)
	}
	t.locked(func() {
		m = t.mirrors[key.Namespace]
		if m == nil {
			return // the term has ended
		}
		if m.lacking[job.Path] == nil {
			m.lacking[job.Path] = map[string]bool{}
		}
		include(m.lacking[job.Path], key.Path, lacks)
		if len(m.lacking[job.Path]) == 0 {
			delete(m.lacking, job.Path)
		}
		delete(m.loose, key.Path)
		if key.Kind == policy.Subscription && len(e.State.Living()) > 0 && !subscription.Replicated {
			m.loose[key.Path] = subscription.Sent
		}
		underWay := t.queue.jobs[job.Path] != nil && e.Trying != nil && bytes.Equal(e.Trying, e.Doc)
		isDeleted := e.Has != nil && len(e.State.Living()) == 0
		if isDeleted || hold.Clearing(e.Hold) || e.Hold == hold.Upload || !bytes.Equal(e.Doc, e.Has) && !underWay {
			t.addLook(topic, look{})
		}
	})
}

func include(set map[string]bool, member string, is bool) {
	if is {
		set[member] = true
	} else {
		delete(set, member)
	}
}
