package admin

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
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

// Listing a broker's own bundles can deadlock it.
func TestABrokersBundlesAreUnloadedWithoutAskingWhichItOwns(t *testing.T) {
	const orders = "/admin/v2/namespaces/acme/orders"
	var unloaded []string
	server := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		host, port, _ := net.SplitHostPort(r.Host)
		switch r.URL.Path {
		case "/admin/v2/brokers/configuration/runtime":
			fmt.Fprintf(w, `{"advertisedAddress":%q,"webServicePort":"Optional[%s]"}`, host, port)
		case orders:
			fmt.Fprint(w, `{"bundles":{"boundaries":["0x0","0x8","0xf"]}}`)
		case orders + "/0x0_0x8/unload":
			unloaded = append(unloaded, "0x0_0x8")
		case orders + "/0x8_0xf/unload": // another broker's
			http.Redirect(w, r, orders+"/elsewhere", http.StatusTemporaryRedirect)
		default:
			t.Errorf("it was sent %s", r.URL)
		}
	})
	c, broker := New(server.URL, "east", slog.New(slog.DiscardHandler)), server.Listener.Addr().String()
	bundles, err := c.Bundles(t.Context(), broker, "acme/orders")
	for _, bundle := range bundles {
		err = errors.Join(err, c.UnloadBundle(t.Context(), broker, "acme/orders", bundle))
	}
	if err != nil || fmt.Sprint(bundles, unloaded) != "[0x0_0x8 0x8_0xf] [0x0_0x8]" {
		t.Errorf("of %v it unloaded %v: %v", bundles, unloaded, err)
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

func TestNoDeleteGoesToAProxyThoughNoBrokerCanBeReached(t *testing.T) {
	unreachable := serve(t, nil, nil)
	unreachable.Close()
	var deleted []string
	proxy := serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			deleted = append(deleted, r.URL.Path)
		}
		fmt.Fprintf(w, "[%q]", unreachable.Listener.Addr())
	})
	client := New(proxy.URL, "east", nil)
	for _, err := range []error{client.DeleteNamespace(t.Context(), "acme/orders"), client.DeleteTopic(t.Context(), PersistentTopic("acme/orders", "t"), true)} {
		if !strings.Contains(fmt.Sprint(err), "only to a broker's advertised web address") {
			t.Errorf("got %v", err)
		}
	}
	err := client.DeleteTopic(t.Context(), ProbeTopic(), true)
	if err != nil || len(deleted) != 1 || !strings.Contains(deleted[0], "geosync/wal") {
		t.Errorf("the proxy got the deletes %q, with the error %v", deleted, err)
	}
}
