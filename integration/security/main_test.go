//go:build integration && slow

// Package security runs geosync, with the least permissions, on clusters that have TLS and authorization on.
package security

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/auth"
	"geosync/internal/pulsar/auth/issuertest"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/status"
)

const (
	peerRole = "geosync-peer"
	// oauth2Life has the run outlast several tokens.
	oauth2Life = 20 * time.Second
)

// federation uses every kind of credential:
//
//	           on east         on west
//	east uses  a token         OAuth2
//	west uses  a peer's token  a certificate
type federation struct {
	*lab.Federation
	east, west          site
	ownToken, peerToken string // files, for east
	certificate         *secret.TLS
	issuer              *issuertest.Issuer
}

type site struct {
	*lab.Secured
	store, gateway *secret.TLS
	digest         string // a file
}

func TestSecuredClusters(t *testing.T) {
	f := start(t)
	// These need no broker, so they run while those boot.
	t.Run("a digest is turned on and rotated", f.digestLifecycle)
	t.Run("wrong TLS to ZooKeeper is named", f.wrongStoreTLS)
	for _, c := range f.Clusters {
		lab.Must(t, c.Brokers[0].WaitReady(t.Context()))
		for _, sidecar := range c.Sidecars {
			lab.Must(t, sidecar.WaitReady(t.Context()))
		}
	}
	lab.Must(t, f.RegisterClusters(t.Context()))
	t.Run("a peer needs one grant", f.peerNeedsOneGrant)
	t.Run("a peer can only read", f.peerCanOnlyRead)
	t.Run("a peer uses its listener", f.peerUsesItsListener)
	t.Run("wrong credentials are named", f.wrongCredentials)
	t.Run("a probe needs its own grant", f.probes)
	t.Run("own znodes are closed", f.ownZnodesAreClosed)
	t.Run("the gateway passes identities through", f.gatewayIdentities)
	t.Run("the gateway demands a certificate", f.gatewayCertificates)
	t.Run("commands work", f.commands)
	t.Run("a rebuild names the grant that went with the log", f.rebuildWithoutGrants)
	t.Run("a sidecar needs a superuser", f.sidecarNeedsASuperuser)
	t.Run("secrets rotate", f.rotation)
	t.Run("redirects keep TLS and the credential", f.redirects)
	t.Run("no secret is logged", f.noSecretIsLogged)
}

func start(t *testing.T) *federation {
	federated, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "east", Brokers: 2}, {Name: "west", Sidecars: 2}},
	})
	lab.Must(t, err)
	f := &federation{Federation: federated, east: secure(t, federated.Clusters[0]), west: secure(t, federated.Clusters[1])}
	f.ownToken, f.peerToken = file(t, f.east.Token(lab.Superuser, time.Hour)), file(t, f.east.Token(peerRole, time.Hour))
	f.certificate = f.west.Authority.Issue(t, lab.Superuser)
	f.issuer = issuertest.Start(t, f.west.Authority.Issue(t, "issuer"), oauth2Life, func() string { return f.west.Token(peerRole, oauth2Life) })

	o := f.issuer.Settings
	token := func(file string) string {
		return fmt.Sprintf("{tls: {caFile: %s}, token: {file: %s}}", f.east.Authority.File, file)
	}
	oauth2 := fmt.Sprintf("{tls: {caFile: %s}, oauth2: {issuerUrl: %q, audience: %q, scope: %s, clientId: %s, clientSecret: {file: %s}}}",
		f.west.Authority.File, o.IssuerURL, o.Audience, o.Scope, o.ClientID, o.ClientSecret.File)
	east, west := f.east.entry(token(f.ownToken), `""`), f.west.entry(tlsOf(f.certificate), `""`)
	for name, clusters := range map[string]string{
		f.OperatorFile():     east + west,
		f.ConfigFile("east"): east + f.west.entry(oauth2, lab.OutsideListener),
		f.ConfigFile("west"): f.east.entry(token(f.peerToken), lab.OutsideListener) + west,
	} {
		secrettest.Write(t, name, "clusters:\n"+strings.ReplaceAll(clusters, "    listenerName: \"\"\n", "")+
			"links: [east <-> west]\nfailover:\n  orders: {clusters: [east, west], namespaces: [acme/*]}\n")
	}
	var boot errgroup.Group
	for _, s := range []site{f.east, f.west} {
		boot.Go(func() error { return s.boot(t.Context()) })
	}
	lab.Must(t, boot.Wait())
	return f
}

// boot starts all but a second broker, and waits only for ZooKeeper.
func (s site) boot(ctx context.Context) error {
	if err := s.Init(ctx); err != nil {
		return err
	}
	// A JVM's first handshake is slow, and clients that give up on it make it slower.
	configuration, err := s.store.Client("")
	if err != nil {
		return err
	}
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: expect.Patience}, Config: configuration}).DialContext(ctx, "tcp", s.ZooKeeper.ClientAddrs()[0])
	if err != nil {
		return err
	}
	return errors.Join(conn.Close(), s.StartSidecars(), s.Brokers[0].Start())
}

func secure(t *testing.T, c *lab.Cluster) site {
	s := c.Secure(t)
	return site{s, s.Authority.Issue(t, "sidecar"), s.Authority.Issue(t, "gateway"), file(t, "geosync:first-password")}
}

func (s site) entry(pulsar, listener string) string {
	return fmt.Sprintf(`  %s:
    store: %s
    pulsar: %s
    admin: %s
    listenerName: %s
    sessionTimeout: 20s
    gateway: ["%s"]
    api: ["http://%s"]
    security:
      pulsar: %s
      store: {tls: %s, digest: {file: %s}}
      gateway: %s
`, s.Name, s.Store.ClientURL(), s.TLSService, s.TLSAdmins[0], listener, strings.Join(s.GatewayAddrs, `", "`), strings.Join(s.APIAddrs, `", "http://`),
		pulsar, filesOf(s.store), s.digest, tlsOf(s.gateway))
}

func filesOf(t *secret.TLS) string {
	return fmt.Sprintf("{caFile: %s, certFile: %s, keyFile: %s}", t.CAFile, t.CertFile, t.KeyFile)
}

func tlsOf(t *secret.TLS) string { return "{tls: " + filesOf(t) + "}" }

func file(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "secret")
	secrettest.Write(t, name, text)
	return name
}

func (s site) token(t *testing.T, token string) auth.Settings {
	return auth.Settings{TLS: &secret.TLS{CAFile: s.Authority.File}, Token: secret.Source{File: file(t, token)}}
}

// run wants an exit status, and each of these texts in the output.
func (f *federation) run(t *testing.T, exit int, command string, texts ...string) {
	t.Helper()
	lab.Must(t, f.try(t, exit, command, texts...))
}

func (f *federation) try(t *testing.T, exit int, command string, texts ...string) error {
	result, err := f.Run(t.Context(), strings.Fields(command)...)
	if err != nil || result.Status != exit || !holds(result.Stdout+result.Stderr, texts...) {
		return errors.Join(err, fmt.Errorf("geosync %s: want exit status %d and %q: %v", command, exit, texts, result))
	}
	return nil
}

func holds(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// linkIsDown waits until the link into a cluster fails with each of these texts.
func linkIsDown(t *testing.T, into site, texts ...string) {
	t.Helper()
	s := expect.Status(t, into.Cluster, fmt.Sprint("its link fails with ", texts), func(s status.Sidecar) bool {
		return len(s.Links) == 1 && !s.Links[0].Flowing() && holds(s.Links[0].Error, texts...)
	})
	t.Log(s.Links[0].Error)
}

// replicates writes a tenant through each cluster's broker, and finds it on the other.
func (f *federation) replicates(t *testing.T, tenant string) {
	t.Helper()
	for _, way := range [][2]site{{f.east, f.west}, {f.west, f.east}} {
		path := "tenants/" + tenant + "-" + way[0].Name
		expect.Soon(t, way[0].Name+" takes writes", func() error { return way[0].Sidecars[0].Ready(t.Context()) })
		expect.Call(t, way[0].Cluster, http.MethodPut, path, `{"allowedClusters": ["east", "west"]}`)
		expect.Answers(t, way[1].Cluster, path, "allowedClusters")
	}
}
