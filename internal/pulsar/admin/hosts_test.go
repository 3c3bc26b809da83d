package admin

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnyHostOfTheAdminURLServes(t *testing.T) {
	silent := serve(t, nil, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	closed, first := serve(t, nil, nil), serve(t, nil, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `["first"]`) })
	second := serve(t, nil, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `["second"]`) })
	closed.Close()
	list := func(urls ...string) *Client {
		return New("http://"+strings.ReplaceAll(strings.Join(urls, ","), "http://", ""), "east", nil)
	}
	client := list(silent.URL, closed.URL, first.URL, second.URL)
	if _, err := client.ActiveBrokers(t.Context()); err != nil {
		t.Error(err)
	}
	first.Close()
	if got, err := client.ActiveBrokers(t.Context()); fmt.Sprint(got) != "[second]" {
		t.Errorf("once the first has gone: %v, %v", got, err)
	}
	_, err := list(closed.URL, first.URL).ActiveBrokers(t.Context())
	if text := fmt.Sprint(err); !strings.Contains(text, closed.URL) || !strings.Contains(text, first.URL) {
		t.Errorf("with none: %v", err)
	}
}

func TestABrokersOwnAddress(t *testing.T) {
	listening := runtimeSettings{
		"advertisedAddress": "b1", "webServicePort": "Optional[8080]", "webServicePortTls": "Optional[8443]", "internalListenerName": "in",
		"advertisedListeners": "out:http://outer:1, in:pulsar://inner:6650,in:http://inner:80",
	}
	for _, c := range []struct{ broker, scheme, want string }{
		{"b1:8080", "http", "inner:80"}, {"b1:8080", "https", "b1:8443"}, {"b2:8080", "http", "b2:8080"},
	} {
		if got := listening.webAddress(c.broker, c.scheme); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAThrottledWriteIsSentAgain(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, nil, func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := New(server.URL, "east", nil).CreatePartitions(t.Context(), PersistentTopic("a/b", "t")); err != nil || calls.Load() != 2 {
		t.Errorf("%d calls, %v", calls.Load(), err)
	}
}

func TestANamespacesDeleteGoesPastAProxy(t *testing.T) {
	var deletes atomic.Int32
	broker := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			deletes.Add(1)
			http.Redirect(w, r, "http://west.invalid"+r.URL.Path, http.StatusTemporaryRedirect)
		}
	})
	proxy := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			t.Error("the proxy would carry it to west")
		}
		fmt.Fprintf(w, "[%q]", strings.TrimPrefix(broker.URL, "http://"))
	})
	err := New(proxy.URL, "east", nil).DeleteNamespace(t.Context(), "acme/orders")
	if !strings.Contains(fmt.Sprint(err), "west.invalid is no active broker") || deletes.Load() != 1 {
		t.Errorf("%d deletes, %v", deletes.Load(), err)
	}
}
