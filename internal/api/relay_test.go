package api

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"geosync/configs"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

var (
	whoAnswers   = Route[struct{}, string]{Path: "/v1/who"}
	whoLeads     = Route[struct{}, string]{Path: "/v1/leader", Leader: true}
	whoIsInFront = Route[struct{}, string]{Path: "/v1/open", Open: true}
)

// fleet is two sidecars each of east and west, on TLS. The second of each leads, and the first is behind the outer address.
type fleet struct {
	cfg       *configs.Config
	authority *secrettest.Authority
	servers   map[string]*httptest.Server
	hasTerm   atomic.Bool
	// onOneHost leaves sidecars' calls on loopback. Otherwise only a call with no hop is from there.
	onOneHost atomic.Bool
	isRemote  atomic.Bool // and then not even that
}

func newFleet(t *testing.T, hasCallers bool) *fleet {
	f := &fleet{cfg: &configs.Config{}, authority: secrettest.NewAuthority(t), servers: map[string]*httptest.Server{}}
	f.hasTerm.Store(true)
	files := f.authority.Issue(t, "sidecar")
	if hasCallers {
		token := filepath.Join(t.TempDir(), "token")
		secrettest.Write(t, token, "hush")
		f.cfg.Access = []configs.Caller{
			{Name: "ops", Role: configs.Operator, Token: secret.Source{File: token}},
			{Name: "alice", Role: configs.Operator, Certificate: "alice"}, {Name: "robot", Role: configs.Reader, Certificate: "robot"},
		}
	}
	for _, name := range []string{"east", "west"} {
		c := configs.Cluster{Name: name, Security: configs.Security{API: files}}
		for replica := range 2 {
			server := httptest.NewUnstartedServer(nil)
			f.servers[fmt.Sprint(name, replica)] = server
			c.APIs = append(c.APIs, "https://"+server.Listener.Addr().String())
		}
		c.External.API = c.APIs[0] + "/geosync"
		f.cfg.Clusters = append(f.cfg.Clusters, c)
	}
	for _, c := range f.cfg.Clusters {
		f.serve(t, c, 0)
		f.serve(t, c, 1)
	}
	return f
}

func (f *fleet) serve(t *testing.T, c configs.Cluster, replica int) {
	name, cfg := fmt.Sprint(c.Name, replica), func() *configs.Config { return f.cfg.From(c.Name) }
	inTerm := func(text string) string { return map[bool]string{true: text}[f.hasTerm.Load()] }
	options := saying(busyLeader)
	options.Routes = NewRoutes(Gate{Config: cfg, API: c.APIs[replica], TLS: c.Security.API, Voucher: func() string { return inTerm(c.Name + "-voucher") }}, discard)
	client := NewClient(cfg)
	t.Cleanup(client.Close)
	options.Routes.RelayWith(Relay{Cluster: c.Name, Replica: replica, Client: client, Leader: func() string { return inTerm([]string{c.APIs[1], ""}[replica]) }})
	for _, route := range []Route[struct{}, string]{whoAnswers, whoLeads, whoIsInFront} {
		Handle(options.Routes, route, func(ctx context.Context, _ struct{}) (string, error) { return name + " " + Caller(ctx), nil })
	}
	HandleSibling(options.Routes, Route[struct{}, string]{Path: "/internal/x"}, func(string) bool { return true },
		func(context.Context, struct{}) (string, error) { return "siblings only", nil })
	handler, server := NewHandler(options), f.servers[name]
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hops := r.Header.Values(hopsHeader)
		isFromSidecar := len(hops) > 0 && strings.Contains(hops[len(hops)-1], ":")
		if isFromSidecar && !f.onOneHost.Load() || !isFromSidecar && f.isRemote.Load() {
			r.RemoteAddr = net.JoinHostPort("192.0.2.1", "1")
		}
		handler.ServeHTTP(w, r)
	})
	var err error
	server.TLS, err = c.Security.API.Server(tls.RequestClientCert)
	if err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
}

func (f *fleet) client(t *testing.T, token, certificate string) *Client {
	client := NewClient(nil)
	t.Cleanup(client.Close)
	client.Token, client.CAFile = token, f.authority.File
	if certificate != "" {
		files := f.authority.Issue(t, certificate)
		client.CertFile, client.KeyFile = files.CertFile, files.KeyFile
	}
	return client
}

// expect calls east's outer address, and wants this text in the answer or the error.
func (f *fleet) expect(t *testing.T, client *Client, path string, route Route[struct{}, string], want string) {
	t.Helper()
	got, err := Call(t.Context(), client, f.cfg.Clusters[0].External.API+path, route, struct{}{})
	if !strings.Contains(fmt.Sprint(got, " ", err), want) {
		t.Errorf("%s%s gives %q, %v; want %q", path, route.Path, got, err, want)
	}
}

const (
	east0, east1 = configs.RelayPath + "/east/0", configs.RelayPath + "/east/1"
	west1        = configs.RelayPath + "/west/1"
	notVouched   = "known only to the sidecar that passed the call on"
)

func TestOneAddressLeadsToEverySidecarAndAnswersForTheLeader(t *testing.T) {
	f := newFleet(t, true)
	ops := f.client(t, "hush", "")
	f.expect(t, ops, "", whoAnswers, "east0 ops")
	f.expect(t, ops, "", whoLeads, "east1 ops")
	f.expect(t, ops, east0, whoAnswers, "east0 ops")
	f.expect(t, ops, east1, whoAnswers, "east1 ops")
	f.expect(t, ops, west1, whoAnswers, "west1 ops")
	f.expect(t, ops, west1, whoIsInFront, "west1  <nil>")
	f.expect(t, ops, configs.RelayPath+"/west/0", whoLeads, "west1 ops")
	f.expect(t, ops, configs.RelayPath+"/east/2", whoAnswers, `has no sidecar "2" of "east"`)
	f.expect(t, ops, configs.RelayPath+"/north/0", whoAnswers, `has no sidecar "0" of "north"`)
	f.expect(t, ops, east1, Route[struct{}, string]{Path: "/internal/x"}, "HTTP 404")
	f.expect(t, ops, east1+west1, whoAnswers, "HTTP 404")

	f.hasTerm.Store(false)
	f.expect(t, ops, "", whoLeads, "east0 ops")
	f.expect(t, ops, east1, whoAnswers, "east1 ops")
	f.servers["east1"].Close()
	if _, err := ops.Status(t.Context(), f.cfg.From("").Clusters[0].APIs[1]); !strings.Contains(fmt.Sprint(err), "a sidecar of east cannot reach") {
		t.Errorf("a dead sidecar gives %v", err)
	}
}

func TestAnAddressThatLeadsToTheWrongClusterIsNamed(t *testing.T) {
	f := newFleet(t, true)
	f.cfg.Clusters[1].External = f.cfg.Clusters[0].External
	f.expect(t, f.client(t, "hush", ""), west1, whoAnswers, "goes round in a circle")
}

func TestACertificateCountsOnlyWithinTheClusterThatSawIt(t *testing.T) {
	f := newFleet(t, true)
	alice := f.client(t, "", "alice")
	f.expect(t, alice, "", whoLeads, "east1 alice")
	f.expect(t, alice, east1, whoAnswers, "east1 alice")
	f.expect(t, alice, configs.RelayPath+"/west/0", whoAnswers, notVouched)
	f.expect(t, f.client(t, "", "robot"), east1, whoAnswers, "robot is a reader")
	f.hasTerm.Store(false)
	f.expect(t, alice, east0, whoAnswers, "east0 alice")
	f.expect(t, alice, east1, whoAnswers, notVouched)
}

func TestARelayLendsAStrangerNothing(t *testing.T) {
	for _, hasCallers := range []bool{true, false} {
		f := newFleet(t, hasCallers)
		f.onOneHost.Store(true)
		f.isRemote.Store(true)
		stranger, refusal := f.client(t, "", ""), map[bool]string{true: "needs a bearer token", false: "only from its own host"}[hasCallers]
		f.expect(t, stranger, east1, whoIsInFront, "east1")
		f.expect(t, stranger, west1, whoIsInFront, "passes a call on to west only for a reader")
		for _, path := range []string{"", east0, east1, west1} {
			f.expect(t, stranger, path, whoAnswers, refusal)
			f.expect(t, stranger, path, whoLeads, refusal)
		}
		claim := func(path string, header http.Header) {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, f.cfg.Clusters[0].APIs[0]+path+whoAnswers.Path, strings.NewReader("{}"))
			request.Header = header
			response, err := stranger.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
				t.Errorf("a stranger who sends %v gets %s from %q", header, response.Status, path)
			}
		}
		for _, path := range []string{"", east1} {
			claim(path, http.Header{hopsHeader: {""}})
			claim(path, http.Header{"Connection": {hopsHeader}})
			for _, name := range []string{"alice", "ops", "this+host"} {
				claim(path, http.Header{hopsHeader: {"made up"}, callerHeader: {name}, voucherHeader: {"west-voucher"}})
			}
		}
	}
}

func TestWithNoCallersAPortForwardReachesItsOwnCluster(t *testing.T) {
	f := newFleet(t, false)
	local := f.client(t, "", "")
	f.expect(t, local, "", whoLeads, "east1 this host")
	f.expect(t, local, east1, whoAnswers, "east1 this host")
	f.expect(t, local, configs.RelayPath+"/west/0", whoAnswers, notVouched)
	f.onOneHost.Store(true)
	f.expect(t, local, west1, whoAnswers, "west1 this host")
}
