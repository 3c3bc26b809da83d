package admintest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/keyname"
)

type object = map[string]any

type answer struct {
	status int
	body   any
}

var done = answer{status: http.StatusNoContent}

func found(body any) answer { return answer{http.StatusOK, body} }

func refusal(status int, reason string) answer { return answer{status, object{"reason": reason}} }

func (a answer) write(w http.ResponseWriter) {
	if a.status == http.StatusTemporaryRedirect {
		w.Header().Set("Location", "http://elsewhere.invalid:8080/")
	}
	w.WriteHeader(a.status)
	if a.body != nil {
		_ = json.NewEncoder(w).Encode(a.body) // a recorder takes all
	}
}

type request struct {
	*http.Request
	namespace, topic string
	force            bool
}

type route func(request) answer

func always(a answer) route { return func(request) answer { return a } }

func (b *Broker) newRoutes() *http.ServeMux {
	const namespace, topic = "/{tenant}/{namespace}", "/{tenant}/{namespace}/{topic}"
	mux := http.NewServeMux()
	for pattern, serve := range map[string]route{
		"GET brokers/" + b.cluster:          always(found([]string{address})),
		"GET brokers/version":               always(found("4.2.4")),
		"GET brokers/configuration/runtime": always(found(object{})),
		"GET brokers/health":                always(found("ok")),
		"GET bookies/all":                   always(found(object{"bookies": []object{{}, {}, {}}})),
		"GET clusters":                      always(found(b.records)),
		"GET scalable" + namespace:          always(refusal(http.StatusNotFound, "")),

		"GET namespaces/{tenant}":                                    b.listNamespaces,
		"GET namespaces" + namespace:                                 b.known(b.getNamespace),
		"DELETE namespaces" + namespace:                              b.known(b.deleteNamespace),
		"PUT namespaces" + namespace + "/unload":                     b.served(always(done)),
		"POST namespaces" + namespace + "/autoTopicCreation":         b.known(b.setAutoCreation),
		"GET namespaces" + namespace + "/persistence/bookieAffinity": b.served(b.getAffinity),
		"GET non-persistent" + namespace:                             b.served(always(found([]string{}))),
		"GET persistent" + namespace:                                 b.known(b.listTopics),

		"GET persistent" + topic + "/internal-info":           b.describe(stored),
		"GET persistent" + topic + "/backlog":                 b.describe(backlog),
		"GET persistent" + topic + "/stats":                   b.served(b.describe(stats)),
		"GET persistent" + topic + "/partitions":              b.served(b.getPartitions),
		"POST persistent" + topic + "/createMissedPartitions": b.served(b.createPartitions),
		"POST persistent" + topic + "/partitions":             b.served(b.copySubscriptions),
		"DELETE persistent" + topic:                           b.served(b.deleteTopic),
		"DELETE persistent" + topic + "/partitions":           b.served(b.deletePartitioned),
		"DELETE persistent" + topic + "/{policy}":             b.served(b.deleteSetting(policiesOf)),
		"DELETE schemas" + topic + "/schema":                  b.deleteSetting(schemaOf),
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " /admin/v2/", 1), func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("tenant") + "/" + r.PathValue("namespace")
			serve(request{r, name, persistent + name + "/" + r.PathValue("topic"), r.URL.Query().Get("force") == "true"}).write(w)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.unknown = append(b.unknown, r.Method+" "+r.URL.Path)
		w.WriteHeader(http.StatusNotImplemented)
	})
	return mux
}

func (b *Broker) known(next route) route {
	return func(r request) answer {
		if _, exists := b.document(r.namespace); !exists {
			return refusal(http.StatusNotFound, "Namespace does not exist")
		}
		return next(r)
	}
}

func (b *Broker) served(next route) route {
	return b.known(func(r request) answer {
		switch p, _ := b.document(r.namespace); {
		case p.Deleted:
			return refusal(http.StatusNotFound, "Namespace is deleted")
		case !p.Serves(b.cluster):
			return refusal(http.StatusPreconditionFailed, "Namespace missing local cluster name in clusters list")
		default:
			return next(r)
		}
	})
}

func (b *Broker) listNamespaces(r request) answer {
	names := []string{}
	for _, path := range b.store.List(keyname.Path(r.PathValue("tenant")), 1) {
		names = append(names, keyname.Of(path))
	}
	return found(names)
}

func (b *Broker) getNamespace(r request) answer {
	return found(json.RawMessage(b.store.Node(keyname.Path(r.namespace)).Data))
}

func (b *Broker) getAffinity(r request) answer {
	if !slices.Contains(b.Leftovers(), bundlesOf+r.namespace) {
		return refusal(http.StatusNotFound, "Namespace local-policies does not exist")
	}
	return done
}

func (b *Broker) setAutoCreation(r request) answer {
	var override object
	if err := json.NewDecoder(r.Body).Decode(&override); err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	return b.setField(r, r.namespace, "autoTopicCreationOverride", override)
}

func (b *Broker) deleteNamespace(r request) answer {
	p, _ := b.document(r.namespace)
	partitioned := b.store.List("/admin/partitioned-topics/"+r.namespace+"/persistent", 1)
	switch {
	case len(p.Replication) > 1:
		return refusal(http.StatusPreconditionFailed, "Cannot delete the global namespace. There are still more than one replication clusters configured.")
	case len(p.Replication) == 1 && p.Replication[0] != b.cluster:
		return answer{status: http.StatusTemporaryRedirect}
	case len(partitioned)+len(b.Topics(persistent+r.namespace+"/")) > 0:
		return refusal(http.StatusConflict, "Cannot delete non empty namespace")
	}
	return b.deleteDocument(r, r.namespace, func() { b.forget(bundlesOf + r.namespace) })
}

func (b *Broker) listTopics(r request) answer { return found(b.Topics(persistent + r.namespace + "/")) }

func (b *Broker) describe(view func(Topic) object) route {
	return func(r request) answer {
		topic, exists := b.Topic(r.topic)
		if !exists {
			return refusal(http.StatusNotFound, "Topic "+r.topic+" not found")
		}
		return found(view(topic))
	}
}

// stored counts no message, since all are in the last ledger.
func stored(t Topic) object {
	if !t.InUse() {
		return object{}
	}
	return object{"ledgers": []object{{}}, "cursors": subscriptions(t)}
}

func backlog(t Topic) object { return object{"totalMessages": t.Messages} }

func stats(t Topic) object {
	publishers := []object{}
	if t.Connected {
		publishers = append(publishers, object{})
	}
	return object{"storageSize": t.Messages, "publishers": publishers, "subscriptions": subscriptions(t)}
}

func subscriptions(t Topic) object {
	named := object{}
	for _, name := range t.Subscriptions {
		named[name] = object{}
	}
	return named
}

func (b *Broker) getPartitions(r request) answer {
	p, exists := b.document(r.topic)
	if !exists {
		return refusal(http.StatusNotFound, "Topic "+r.topic+" not found")
	}
	return found(object{"partitions": p.Partitions, "deleted": p.Deleted})
}

func partition(topic string, index int) string { return topic + "-partition-" + strconv.Itoa(index) }

func (b *Broker) createPartitions(r request) answer {
	p, _ := b.document(r.topic)
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range p.Partitions {
		if _, exists := b.topics[partition(r.topic, i)]; !exists {
			b.topics[partition(r.topic, i)] = Topic{}
		}
	}
	return done
}

func (b *Broker) copySubscriptions(r request) answer {
	var count int
	p, _ := b.document(r.topic)
	if err := json.NewDecoder(r.Body).Decode(&count); err != nil || count != p.Partitions || !r.force {
		return refusal(http.StatusUnprocessableEntity, "this broker takes only the topic's own count, by force")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.topics[partition(r.topic, 0)]
	for i := range count {
		topic := b.topics[partition(r.topic, i)]
		topic.Subscriptions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(topic.Subscriptions, first.Subscriptions))))
		b.topics[partition(r.topic, i)] = topic
	}
	return done
}

func (b *Broker) deleteTopic(r request) answer {
	topic, exists := b.Topic(r.topic)
	switch p, _ := b.document(r.namespace); {
	case !exists:
		return refusal(http.StatusNotFound, "Topic "+r.topic+" not found")
	case !r.force && len(p.Targets(b.cluster)) > 0:
		return refusal(http.StatusForbidden, "Delete forbidden topic is replicated on clusters "+strings.Join(p.Replication, ","))
	case !r.force && topic.Connected:
		return refusal(http.StatusPreconditionFailed, "Topic has 1 connected producers/consumers")
	}
	b.destroy(r.topic, r.force)
	return done
}

func (b *Broker) destroy(name string, forced bool) {
	whole := policy.WholeTopic(name)
	partitioned, exists := b.document(whole)
	mayReturn := exists && !partitioned.Deleted || whole == name && b.createsTopics(namespaceOf(name))
	b.mu.Lock()
	defer b.mu.Unlock()
	topic := b.topics[name]
	b.deletions = append(b.deletions, Deletion{name, forced, topic.InUse()})
	delete(b.topics, name)
	if whole == name {
		delete(b.settings, policiesOf+name)
	}
	if topic.Reconnects && mayReturn {
		b.topics[name] = Topic{Connected: true, Reconnects: true}
	}
}

func (b *Broker) deletePartitioned(r request) answer {
	if _, exists := b.document(r.topic); !exists {
		return refusal(http.StatusNotFound, "Partitioned topic does not exist")
	}
	return b.deleteDocument(r, r.topic, func() {
		for _, name := range b.Topics(r.topic + "-partition-") {
			b.destroy(name, r.force)
		}
		b.forget(schemaOf+r.topic, policiesOf+r.topic)
	})
}

func (b *Broker) deleteSetting(kind string) route {
	return func(r request) answer {
		b.forget(kind + r.topic)
		return done
	}
}

// deleteDocument marks a document, deletes what lies under it, and then removes it.
func (b *Broker) deleteDocument(r request, name string, deleteContents func()) answer {
	if marked := b.setField(r, name, "deleted", true); marked.status != done.status {
		return marked
	}
	deleteContents()
	return b.write(r, store.Op{Verb: store.Delete, Path: keyname.Path(name), Version: store.AnyVersion})
}

func (b *Broker) setField(r request, name, field string, value any) answer {
	node := b.store.Node(keyname.Path(name))
	var document object
	if err := json.Unmarshal(node.Data, &document); err != nil {
		return refusal(http.StatusNotFound, name+" does not exist")
	}
	document[field] = value
	data, _ := json.Marshal(document) // it holds only what JSON does
	return b.write(r, store.Op{Verb: store.Set, Path: keyname.Path(name), Data: data, Version: node.Stat.Version})
}

func (b *Broker) write(r request, op store.Op) answer {
	result := b.store.Write(r.Context(), []store.Op{op})
	if result.Outcome == store.Committed || op.Verb == store.Delete && result.Verdict == store.NotFound {
		return done
	}
	return refusal(http.StatusInternalServerError, "the store did not take the write: "+result.Reason)
}
