package admin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/policy"
)

func serve(t *testing.T, files *secret.TLS, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	t.Cleanup(server.Close)
	if files == nil {
		server.Start()
		return server
	}
	var err error
	server.TLS, err = files.Server(tls.NoClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	return server
}

func withToken(t *testing.T, url string, files *secret.TLS) *Client {
	t.Setenv("TOKEN", "hush")
	return NewWith(url, auth.New("east", auth.Settings{TLS: files, Token: secret.Source{Env: "TOKEN"}}), nil)
}

func TestADenialIsNeverAnAnswer(t *testing.T) {
	namespace, _ := policy.ParseKey("/admin/policies/acme/orders")
	for _, c := range []struct {
		status int
		reason string
		denied bool
	}{
		{401, "hush is no token", true},
		{403, "Unauthorized to validateNamespaceOperation for operation [GET_TOPICS]", true},
		{403, "", true},
		{403, "Policies are read-only", false},
	} {
		client := withToken(t, serve(t, nil, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"reason": %q}`, c.reason)
		}).URL, nil)
		_, stake := client.AtStake(t.Context(), namespace)
		_, placement := client.Placement(t.Context(), namespace.Namespace)
		_, migrating := client.Migrating(t.Context())
		for i, err := range []error{stake, placement, migrating, client.DeleteLog(t.Context())} {
			if errors.Is(err, auth.ErrDenied) != c.denied || errors.As(err, new(*Error)) == c.denied || strings.Contains(fmt.Sprint(err), "hush") {
				t.Errorf("%+v, call %d: %v", c, i, err)
			}
		}
	}
}

func TestTheTokenFollowsARedirectOnlyToAnOwnBrokerWithTLS(t *testing.T) {
	files := secrettest.NewAuthority(t).Issue(t, "broker")
	var signed atomic.Int64
	count := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer hush" {
			signed.Add(1)
		}
		fmt.Fprint(w, "[]")
	}
	own, ownPlain, other := serve(t, files, count), serve(t, nil, count), serve(t, files, count)
	for target, want := range map[string]error{own.URL: nil, ownPlain.URL: auth.ErrDenied, other.URL: ErrOtherCluster} {
		first := serve(t, files, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/admin/v2/brokers/east":
				fmt.Fprintf(w, "[%q]", ownPlain.Listener.Addr())
			case r.URL.Query().Get("brokerId") == ownPlain.Listener.Addr().String():
				http.Redirect(w, r, own.URL+r.URL.Path, http.StatusTemporaryRedirect)
			default:
				http.Redirect(w, r, target+r.URL.Path, http.StatusTemporaryRedirect)
			}
		})
		_, err := withToken(t, first.URL, files).ClusterRecords(t.Context())
		if arrived := signed.Swap(0) > 0; !errors.Is(err, want) || arrived != (want == nil) {
			t.Errorf("want %v, got %v; the token arrived: %t", want, err, arrived)
		}
	}
}

func TestTLSFilesAreReadAgainAndNamedWhenTheyFail(t *testing.T) {
	own := secrettest.NewAuthority(t).Issue(t, "broker")
	other := secrettest.NewAuthority(t).Issue(t, "broker")
	files := &secret.TLS{CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	client := withToken(t, serve(t, own, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") }).URL, files)
	for _, c := range []struct{ authority, failure string }{{"", "no such file"}, {other.CAFile, "unknown authority"}, {own.CAFile, ""}} {
		if c.authority != "" {
			if err := os.WriteFile(files.CAFile, readFile(t, c.authority), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		_, err := client.ClusterRecords(t.Context())
		named := errors.Is(err, auth.ErrDenied) && strings.Contains(err.Error(), c.failure) && strings.Contains(err.Error(), "pulsar.tls")
		if c.failure == "" && err != nil || c.failure != "" && !named {
			t.Errorf("want %q, got %v", c.failure, err)
		}
	}
}

func readFile(t *testing.T, file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
