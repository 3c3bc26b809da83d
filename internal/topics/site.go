package topics

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/policy/keyname"
)

const (
	// pollInterval spaces the looks at the brokers' settings, and the scans of a store that cannot be watched.
	pollInterval = time.Minute
	watchTime    = 3 * time.Second

	ledgersRoot  = "/managed-ledgers"
	schemasRoot  = "/schemas"
	policiesRoot = "/admin/topic-policies/local"

	unwatched = "the brokers' local store cannot be watched, so the mirror takes minutes to notice a change; " +
		"set ledgerStore to it, spelt as the brokers do"
)

var errNoSite = errors.New("the brokers have yet to give their settings")

// LocalRoots lists the subtrees of the local store that the mirror learns of changes from.
func LocalRoots() []string { return []string{ledgersRoot, schemasRoot, policiesRoot} }

// site is this cluster's brokers, as the mirror needs to know them. It is never changed in place.
type site struct {
	admin.TopicSettings
	local   store.Watched // or nil
	watched bool
}

// watchLocal starts once something is mirrored.
func (t *term) watchLocal() {
	select {
	case <-t.needed:
	case <-t.ctx.Done():
		return
	}
	defer t.client.Close()
	var now site
	stop := func() {}
	for pause := time.Duration(0); wait.Sleep(t.ctx, pause); {
		settings, err := t.options.Broker.TopicSettings(t.ctx)
		pause = pollInterval
		if err != nil {
			pause = time.Second
			continue
		}
		if settings.Local != now.Local {
			stop()
			now.local, stop = t.openLocal(settings.Stores)
		}
		now.TopicSettings = settings
		now.watched = now.local != nil && now.local.Flush(t.ctx)
		t.tell(func(*term) {
			t.site = new(now)
			if !now.watched {
				t.scanAll()
			}
		})
		if !now.watched && now.local != nil {
			pause = pollInterval / 4
		}
	}
}

// openLocal waits briefly for the watch, so that no scan has to be repeated.
func (t *term) openLocal(stores admin.Stores) (_ store.Watched, stop func()) {
	local := t.options.OpenLocal(stores)
	if local == nil {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(t.ctx)
	set := make(chan struct{}, 1)
	t.workers.Go(func() {
		local.Run(ctx, store.Listener{Changed: t.hint, Gap: func() {
			t.tell(func(*term) {
				t.watchedSince = time.Now()
				t.scanAll()
			})
			wait.Signal(set)
		}})
	})
	wait.Until(ctx, watchTime, set)
	return local, cancel
}

// WatchedSince returns since when the leader has heard of every change in the local store, in Unix milliseconds, or 0 if it does not.
func (r *Reconciler) WatchedSince(ctx context.Context) (since int64) {
	var s *site
	r.locked(func() {
		if r.term != nil {
			s, since = r.term.site, r.term.watchedSince.UnixMilli()
		}
	})
	if s == nil || s.local == nil || !s.local.Flush(ctx) {
		return 0
	}
	return since
}

// hint has a topic looked at. What a store says is no more than that, since only a broker knows its meaning.
func (t *term) hint(path string, _ bool) {
	var parts []string
	for _, root := range LocalRoots() {
		if rest, ok := strings.CutPrefix(path, root+"/"); ok {
			parts = strings.Split(rest, "/")
		}
	}
	l := look{hinted: true, schemas: strings.HasPrefix(path, schemasRoot+"/")}
	at := 3
	if l.schemas {
		at = 2
	}
	if len(parts) <= at || !l.schemas && parts[2] != "persistent" {
		return
	}
	name, _ := url.QueryUnescape(parts[at]) // what is not encoded is no topic
	topic := admin.PersistentTopic(parts[0]+"/"+parts[1], name)
	t.tell(func(*term) {
		m := t.mirrors[topic.Namespace]
		if m != nil && m.Leaves(t.options.Cluster) && !l.schemas && len(parts) == at+2 {
			l.cursors = parts[at+1:]
		}
		t.addLook(topic, l)
		if m != nil && m.feed != nil && topic.HoldsPolicies() {
			if _, following := m.feed.State(); !following {
				t.addScan(topic.Namespace)
			}
		}
	})
}

func (s *site) read(ctx context.Context, path string) ([]byte, error) {
	if s.local == nil {
		return nil, errors.New(unwatched)
	}
	return s.local.Read(ctx, path)
}

// schemas names a namespace's schemas, as far as the store says.
func (s *site) schemas(ctx context.Context, namespace string) (names []string) {
	if s.local == nil {
		return nil
	}
	children, _ := s.local.Children(ctx, schemasRoot+"/"+namespace) // the watch's return brings another scan
	for _, child := range children {
		name, _ := url.QueryUnescape(child) // as in hint
		names = append(names, name)
	}
	return names
}

func ledgerPath(topic admin.Topic) string {
	return ledgersRoot + "/" + topic.Namespace + "/persistent/" + keyname.Escape(topic.Name)
}

// lacks reports whether the store is sure to have no such topic. Pulsar 5.0 can go on saying that a deleted one exists.
func (s *site) lacks(ctx context.Context, topic admin.Topic) bool {
	if data, err := s.read(ctx, ledgerPath(topic)); data != nil || err != nil {
		return false
	}
	tenants, _ := s.local.Children(ctx, ledgersRoot) // the log's own is there, if this is the brokers' store
	return len(tenants) > 0
}

// mayHaveSchemas spares the broker a question for each topic that has none.
func (s *site) mayHaveSchemas(ctx context.Context, topic admin.Topic) bool {
	data, err := s.read(ctx, schemasRoot+"/"+topic.Namespace+"/"+keyname.Escape(topic.Name))
	return data != nil || err != nil
}

// subscriptionProperties reads the store, since a broker would load the topic to answer.
func (s *site) subscriptionProperties(ctx context.Context, topic admin.Topic, name string) (properties map[string]string, known bool) {
	data, _ := s.read(ctx, ledgerPath(topic)+"/"+keyname.Escape(name)) // they then stay as they were
	return cursorProperties(data)
}

// storedPolicies returns a topic's local policies where brokers keep those in the local store.
func (s *site) storedPolicies(ctx context.Context, topic admin.Topic) ([]byte, error) {
	data, err := s.read(ctx, policiesRoot+"/"+topic.Namespace+"/persistent/"+keyname.Escape(topic.Name))
	if err != nil {
		return nil, err
	}
	return mirroredPolicies(data)
}

func mirroredPolicies(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&all); err != nil {
		return nil, err
	}
	return json.Marshal(admin.MirroredPolicies(all))
}

// Settings returns the brokers' settings for topics, once something is mirrored.
func (r *Reconciler) Settings() (settings admin.TopicSettings, known bool) {
	r.locked(func() {
		if r.term != nil && r.term.site != nil {
			settings, known = r.term.site.TopicSettings, true
		}
	})
	return settings, known
}
