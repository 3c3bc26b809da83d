package lab

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

// The names that a secured cluster knows.
const (
	// Superuser is the role that is left for geosync among the superUserRoles.
	Superuser = "geosync"
	// BrokerUser is the brokers' role in Pulsar, and their SASL user in ZooKeeper.
	BrokerUser = "broker"
	// OutsideListener is advertised with TLS only, and leads through Secured.Outside.
	OutsideListener = "outside"
)

// Secured is a cluster with TLS, authentication and authorization on. Its brokers take tokens
// and client certificates, and reach ZooKeeper and the gateway with TLS and SASL. ZooKeeper
// demands a certificate. The plain ports stay open, for the lab and for the brokers among themselves.
type Secured struct {
	*Cluster
	Authority  *secrettest.Authority
	TLSService string   // of the first broker
	TLSAdmins  []string // a URL for each broker
	Outside    []*Proxy

	key   Key
	names []string
}

// Secure must be called before anything of the cluster starts. Its Admin then acts as a superuser.
// Its servers' certificates have these names beside 127.0.0.1.
func (c *Cluster) Secure(t testing.TB, names ...string) *Secured {
	t.Helper()
	s := &Secured{Cluster: c, Authority: secrettest.NewAuthority(t), key: NewKey(), names: names}
	password, jaas := rand.Text(), filepath.Join(c.lab.dir, c.Name+"-jaas.conf")
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required"
	Must(t, writeLines(jaas,
		fmt.Sprintf("Server { %s user_%s=%q; };", module, BrokerUser, password),
		fmt.Sprintf("Client { %s username=%q password=%q; };", module, BrokerUser, password)))
	options := func(name string) []string {
		files, both := s.issue(t, name), filepath.Join(t.TempDir(), "both.pem")
		secrettest.Copy(t, both, files.KeyFile, files.CertFile)
		return []string{
			"-Dzookeeper.ssl.keyStore.location=" + both, "-Dzookeeper.ssl.trustStore.location=" + files.CAFile,
			"-Djava.security.auth.login.config=" + jaas, "-Dzookeeper.fips-mode=false", // FIPS rules out SASL's DIGEST-MD5
		}
	}
	for _, m := range c.ZooKeeper.Members {
		addr, err := FreeAddr()
		Must(t, err)
		m.tlsAddr, m.options = addr, options("zookeeper")
		m.settings = []string{
			"secureClientPort=" + portOf(addr), "secureClientPortAddress=127.0.0.1",
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"authProvider.sasl=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
		}
	}
	for _, b := range c.Brokers {
		b.options = append(options(BrokerUser), "-Dzookeeper.client.secure=true", "-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty")
		s.TLSService = cmp.Or(s.TLSService, "pulsar+ssl://"+s.secureBroker(t, b))
	}
	return s
}

func (s *Secured) issue(t testing.TB, name string) *secret.TLS {
	return s.Authority.Issue(t, name, func(c *x509.Certificate) { c.DNSNames = s.names })
}

func (s *Secured) secureBroker(t testing.TB, b *Broker) (service string) {
	addrs, err := freeAddrs(2)
	Must(t, err)
	outside, err := s.lab.NewProxy(addrs[0])
	Must(t, err)
	s.TLSAdmins = append(s.TLSAdmins, "https://"+addrs[1])
	s.Outside = append(s.Outside, outside)
	b.listeners = append(b.listeners, "internal:pulsar+ssl://"+addrs[0], OutsideListener+":pulsar+ssl://"+outside.Addr)
	files, token := s.issue(t, BrokerUser), s.Token(BrokerUser, defaultLifetime)
	const providers = "org.apache.pulsar.broker.authentication.AuthenticationProvider"
	b.settings = map[string]string{
		"brokerServicePortTls":                 portOf(addrs[0]),
		"webServicePortTls":                    portOf(addrs[1]),
		"webServiceTlsProvider":                "SunJSSE", // the default has no build for every processor
		"tlsCertificateFilePath":               files.CertFile,
		"tlsKeyFilePath":                       files.KeyFile,
		"tlsTrustCertsFilePath":                files.CAFile,
		"authenticationEnabled":                "true",
		"authorizationEnabled":                 "true",
		"authenticationProviders":              providers + "Token," + providers + "Tls",
		"authenticationRefreshCheckSeconds":    "1",
		"tokenSecretKey":                       s.key.setting(),
		"superUserRoles":                       BrokerUser + "," + Superuser,
		"brokerClientAuthenticationPlugin":     "org.apache.pulsar.client.impl.auth.AuthenticationToken",
		"brokerClientAuthenticationParameters": "token:" + token,
	}
	b.Admin.client.Transport = bearer{b.Admin.client.Transport, token}
	return addrs[0]
}

// Token returns one that this cluster accepts, and no other.
func (s *Secured) Token(role string, life time.Duration) string { return s.key.Token(role, life) }

type bearer struct {
	next  http.RoundTripper
	token string
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(request)
}

// ClientAddrs are the members' TLS addresses if they are secured, and else their plain ones.
func (z *ZooKeeper) ClientAddrs() (addrs []string) {
	for _, m := range z.Members {
		addrs = append(addrs, cmp.Or(m.tlsAddr, m.Addr))
	}
	return addrs
}

// ClientURL is URL with ClientAddrs.
func (s *Store) ClientURL() string {
	if s.IsOxia() {
		return s.URL()
	}
	return "zk:" + strings.Join(s.zooKeeper.ClientAddrs(), ",") + s.chroot
}
