package topics

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/wal"
)

type emptyLog struct{}

func (emptyLog) Record(string) wal.Record { return wal.Record{} }
func (emptyLog) Under(string) []string    { return nil }

// A job that stayed would hold up every sync, and the end of the topic's keys.
func TestAJobWaitsForNoAnswerOnceItsNamespaceGoes(t *testing.T) {
	for _, key := range []policy.Key{lookedAt, scanOf("a/b")} {
		r := &Reconciler{}
		leader := r.newTerm(t.Context(), emptyLog{})
		leader.site = &site{}
		m := &mirrored{standing: standing{Scope: mirror.Scope{Kinds: policy.MirroredKinds()}, presence: mirror.Served}}
		leader.mirrors["a/b"] = m
		silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			r.locked(func() {
				m.presence = mirror.Going
				leader.keepFeed("a/b", m)
			})
			<-request.Context().Done()
		}))
		t.Cleanup(silent.Close)
		r.options.Broker = &Broker{Client: admin.New(silent.URL, "east", nil)}
		r.locked(func() { leader.keepFeed("a/b", m) })

		a := &attempt{term: leader, key: key, memory: &memory{}}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		if err := a.run(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", key.Path, err)
		}
		cancel()
	}
}

func TestALookThatWasCutShortFindsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	v := visit{attempt: &attempt{term: new(Reconciler).newTerm(ctx, emptyLog{})}, topic: admin.PersistentTopic("a/b", "t")}
	if _, err := v.observe(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
