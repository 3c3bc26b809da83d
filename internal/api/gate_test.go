package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

type note struct{ Key, Document string }

var (
	discard = slog.New(slog.DiscardHandler)

	open     = Route[note, note]{Path: "/v1/open", Open: true}
	reading  = Route[note, note]{Path: "/v1/reading", Reads: true}
	changing = Route[note, note]{Path: "/v1/changing", Names: func(in, _ note) []any { return []any{"key", in.Key} }}
)

func echoes(gate Gate, logger *slog.Logger) http.Handler {
	options := saying(busyLeader)
	options.Routes = NewRoutes(gate, logger)
	for _, route := range []Route[note, note]{open, reading, changing} {
		Handle(options.Routes, route, func(_ context.Context, in note) (note, error) {
			if in.Key == "bad" {
				return in, fmt.Errorf("a bad document: %w", Unlogged{errors.New(in.Document)})
			}
			return in, nil
		})
	}
	options.Routes.HandlePage("GET /{$}", func(w http.ResponseWriter, _ *http.Request, mayRead bool) {
		if !mayRead {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	return NewHandler(options)
}

// site is a sidecar's API on a real TLS listener.
type site struct {
	url       string
	dir       string // has a token file for each of shared, ops and ci
	authority *secrettest.Authority
	files     *secret.TLS
	cfg       *configs.Config

	mu  sync.Mutex
	log strings.Builder
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func newSite(t *testing.T) *site {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &site{url: "https://" + listener.Addr().String(), dir: t.TempDir(), authority: secrettest.NewAuthority(t)}
	s.files = s.authority.Issue(t, "sidecar")
	token := func(name string) secret.Source {
		secrettest.Write(t, filepath.Join(s.dir, name), name+"-hush\r\n")
		return secret.Source{Key: name, File: filepath.Join(s.dir, name)}
	}
	s.cfg = &configs.Config{
		// Callers have the authority, and no key of the server's.
		Clusters:          []configs.Cluster{{APIs: []string{s.url}, Security: configs.Security{API: &secret.TLS{CAFile: s.authority.File, CertFile: "none", KeyFile: "none"}}}},
		OperatorTokenFile: token("shared").File,
		Access: []configs.Caller{
			{Name: "ops", Role: configs.Operator, Token: token("ops")},
			{Name: "ci", Role: configs.Reader, Token: token("ci")},
			{Name: "alice", Role: configs.Operator, Certificate: "alice"},
			{Name: "robot", Role: configs.Reader, Certificate: "spiffe://example/robot"},
		},
	}
	serving, err := s.files.Server(tls.RequestClientCert)
	if err != nil {
		t.Fatal(err)
	}
	handler := echoes(Gate{Config: func() *configs.Config { return s.cfg }, API: s.url, TLS: s.files}, slog.New(slog.NewTextHandler(s, nil)))
	var served sync.WaitGroup
	served.Go(func() { _ = Serve(t.Context(), tls.NewListener(listener, serving), handler, discard) })
	t.Cleanup(served.Wait)
	return s
}

func (s *site) client(t *testing.T, token string, files *secret.TLS) *Client {
	client := NewClient(func() *configs.Config { return s.cfg })
	t.Cleanup(client.Close)
	client.Token = token
	if files != nil {
		client.CertFile, client.KeyFile = files.CertFile, files.KeyFile
	}
	return client
}

// expect calls a route, which must fail with this text or, with none, succeed.
func (s *site) expect(t *testing.T, client *Client, route Route[note, note], failure string) {
	t.Helper()
	out, err := Call(t.Context(), client, s.url, route, note{"acme", "hush"})
	if failure == "" && (err != nil || out.Key != "acme") || failure != "" && (err == nil || !strings.Contains(err.Error(), failure)) {
		t.Errorf("%s gives %v, %v; want %q", route.Path, out, err, failure)
	}
}

func TestWithNoCallersOnlyThisHostIsAdmitted(t *testing.T) {
	handler := echoes(Gate{API: "http://own.example:7070"}, discard)
	for _, c := range []struct {
		route, caller, host, origin string
		want                        int
	}{
		{"POST /v1/changing", "127.0.0.1:9", "any.example", "", 200},
		{"POST /v1/changing", "[::1]:9", "[::1]", "", 200},
		{"POST /v1/changing", "192.0.2.1:9", "localhost", "", 403},
		{"POST /v1/reading", "192.0.2.1:9", "localhost", "", 403},
		{"POST /v1/changing", "127.0.0.1:9", "localhost", "http://page.example", 403},
		{"POST /v1/open", "192.0.2.1:9", "localhost", "", 200},
		{"GET /", "127.0.0.1:9", "localhost:7070", "", 200},
		{"GET /", "[::1]:9", "[::1]:7070", "", 200},
		{"GET /", "127.0.0.1:9", "OWN.example:7070", "", 200},
		{"GET /", "127.0.0.1:9", "rebound.example:7070", "", 401},
		{"GET /", "192.0.2.1:9", "localhost:7070", "", 401},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		request, answer := httptest.NewRequest(method, path, strings.NewReader("{}")), httptest.NewRecorder()
		request.RemoteAddr, request.Host = c.caller, c.host
		request.Header.Set("Origin", c.origin)
		handler.ServeHTTP(answer, request)
		if answer.Code != c.want {
			t.Errorf("%+v: got %d %s", c, answer.Code, answer.Body)
		}
	}
}

func TestEachCredentialGivesItsRole(t *testing.T) {
	s := newSite(t)
	issue := func(name string, edit func(*x509.Certificate)) *secret.TLS { return s.authority.Issue(t, name, edit) }
	alice := s.authority.Issue(t, "alice")
	for name, c := range map[string]struct {
		token        string
		files        *secret.TLS
		read, change string
	}{
		"none":                  {"", nil, "GEOSYNC_TOKEN", "GEOSYNC_TOKEN"},
		"the shared token":      {"shared-hush", nil, "", ""},
		"an operator's token":   {"ops-hush", nil, "", ""},
		"a reader's token":      {"ci-hush", nil, "", "ci is a reader, and this call needs an operator"},
		"a wrong token":         {"ops-hus", nil, "does not know", "does not know"},
		"a common name":         {"", alice, "", ""},
		"a token beside it":     {"ci-hush", alice, "", "ci is a reader"},
		"a wrong one beside it": {"wrong", alice, "does not know", "does not know"},
		"an alternative name": {"", issue("", func(c *x509.Certificate) {
			c.URIs = []*url.URL{{Scheme: "spiffe", Host: "example", Path: "/robot"}}
		}), "", "robot is a reader"},
		"no name":           {"", s.authority.Issue(t, ""), "no caller", "no caller"},
		"a token's name":    {"", s.authority.Issue(t, "ops"), "no caller", "no caller"},
		"another authority": {"", secrettest.NewAuthority(t).Issue(t, "alice"), "unknown authority", "unknown authority"},
		"expired":           {"", issue("alice", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }), "expired", "expired"},
		"only for a server": {"", issue("alice", func(c *x509.Certificate) { c.ExtKeyUsage = c.ExtKeyUsage[:1] }), "key usage", "key usage"},
	} {
		t.Run(name, func(t *testing.T) {
			client := s.client(t, c.token, c.files)
			s.expect(t, client, open, "")
			s.expect(t, client, reading, c.read)
			s.expect(t, client, changing, c.change)
		})
	}
}

func TestABrowserCanReadPagesAndCallNothing(t *testing.T) {
	s := newSite(t)
	plain, certified := s.client(t, "", nil), s.client(t, "", s.authority.Issue(t, "alice"))
	for _, c := range []struct {
		client                  *Client
		route, password, origin string
		want                    int
	}{
		{plain, "GET /", "", "", 401},
		{plain, "GET /", "wrong", "", 401},
		{plain, "GET /", "ci-hush", "", 200},
		{plain, "POST /v1/changing", "ops-hush", "", 401},
		{certified, "GET /", "", "", 200},
		{certified, "POST /v1/changing", "", "https://page.example", 403},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader("{}"))
		request.Header.Set("Origin", c.origin)
		if c.password != "" {
			request.SetBasicAuth("anyone", c.password)
		}
		response, err := c.client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%+v: got %d", c, response.StatusCode)
		}
	}
}

func TestATokenRotatesWithNoRefusalAndABadFileShutsOutOnlyItsCaller(t *testing.T) {
	s := newSite(t)
	file, old, next := filepath.Join(s.dir, "ops"), s.client(t, "ops-hush", nil), s.client(t, "next", nil)
	s.expect(t, next, changing, "does not know")
	secrettest.Write(t, file, "ops-hush\r\n\r\nnext\r\n")
	s.expect(t, old, changing, "")
	s.expect(t, next, changing, "")
	secrettest.Write(t, file, "next")
	s.expect(t, old, changing, "does not know")
	s.expect(t, next, changing, "")

	secrettest.Write(t, file, "next\ntwo words")
	s.expect(t, next, changing, "does not know")
	s.expect(t, s.client(t, "shared-hush", nil), changing, "")
	if faults := (Gate{Config: func() *configs.Config { return s.cfg }}).Faults(); len(faults) != 1 || !strings.Contains(faults[0].Error(), file+" must hold one word") {
		t.Errorf("got the faults %v", faults)
	}
}

func TestALostTokenFileAdmitsNobody(t *testing.T) {
	cfg := &configs.Config{OperatorTokenFile: filepath.Join(t.TempDir(), "none")}
	server := httptest.NewServer(echoes(Gate{Config: func() *configs.Config { return cfg }}, discard))
	defer server.Close()
	s := &site{url: server.URL, cfg: cfg}
	s.expect(t, s.client(t, "", nil), changing, "GEOSYNC_TOKEN")
	s.expect(t, s.client(t, "any", nil), changing, "cannot read operatorTokenFile")
}

func TestAnAuthorityRotatesWithNoRefusalAndEndsItsCertificates(t *testing.T) {
	s, next := newSite(t), secrettest.NewAuthority(t)
	mine := s.authority.Issue(t, "alice")
	renewing, stale := s.client(t, "", mine), s.client(t, "", s.authority.Issue(t, "alice"))
	renew := func(files, with *secret.TLS) {
		for to, from := range map[string]string{files.CertFile: with.CertFile, files.KeyFile: with.KeyFile} {
			secrettest.Copy(t, to, from)
			renewing.Close() // for a new handshake
			s.expect(t, renewing, changing, "")
		}
	}
	s.expect(t, renewing, changing, "")
	secrettest.Copy(t, s.files.CAFile, s.files.CAFile, next.File)
	secrettest.Copy(t, s.authority.File, s.files.CAFile)
	renew(s.files, next.Issue(t, "sidecar"))
	renew(mine, next.Issue(t, "alice"))
	s.expect(t, stale, changing, "")

	secrettest.Copy(t, s.files.CAFile, next.File)
	s.expect(t, renewing, changing, "")
	s.expect(t, stale, changing, "unknown authority") // on the connection that it has open

	secrettest.Copy(t, s.authority.File, secrettest.NewAuthority(t).File)
	s.expect(t, renewing, open, "unknown authority")
	if err := os.Remove(s.authority.File); err != nil {
		t.Fatal(err)
	}
	s.expect(t, s.client(t, "", nil), open, "cannot read the caFile")
}

func TestNoCredentialFollowsARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	for _, code := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, code))
		s := &site{url: server.URL}
		s.expect(t, s.client(t, "hush", nil), changing, fmt.Sprint("answers HTTP ", code))
		server.Close()
	}
}

func TestTheLogSaysWhoDidWhatAndHoldsNoSecret(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		client *Client
		route  Route[note, note]
		key    string
		want   string
	}{
		{s.client(t, "", s.authority.Issue(t, "alice")), changing, "acme", "who=alice role=operator outcome=done key=acme error=<nil>"},
		{s.client(t, "shared-hush", nil), changing, "acme", "outcome=begun key=acme"},
		{s.client(t, "shared-hush", nil), changing, "bad", `who=operatorTokenFile role=operator outcome=failed key=bad error="a bad document: [not logged]"`},
		{s.client(t, "ci-hush", nil), changing, "a\nb", `who=ci role=reader outcome=refused key="a\nb" error="ci is a reader`},
		{s.client(t, "wrong-hush", nil), reading, "acme", `who="" role="" outcome=refused error="this sidecar does not know`},
		{s.client(t, "", nil), changing, strings.Repeat("x", maxRefusedBytes), `outcome=refused error=`},
		{s.client(t, "ci-hush", nil), reading, "acme", ""},
	} {
		_, _ = Call(t.Context(), c.client, s.url, c.route, note{c.key, "hush"})
		s.mu.Lock()
		got := s.log.String()
		s.log.Reset()
		s.mu.Unlock()
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") || strings.Contains(got, "hush") ||
			got != "" && !strings.Contains(got, "route="+c.route.Path+" caller=127.0.0.1:") {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}
