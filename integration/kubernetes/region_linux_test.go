//go:build integration && slow

package kubernetes

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/lab"
)

const brokerName = "pulsar-broker-0.pulsar-broker-headless.pulsar.svc.cluster.local"

// The last bytes of a region's addresses.
const (
	zooKeeperService = 10 + iota
	brokerService
	proxyService
	geosyncService
	firstPod
)

// region has the names that Pulsar's chart gives, with JWT and TLS on. They are the same in every region.
type region struct {
	*lab.Secured
	kube   *kubelet
	number int
}

func (r *region) address(last int) string { return fmt.Sprintf("10.%d.0.%d", r.number, last) }

func (r *region) outerHosts() string {
	return fmt.Sprintf("%s pulsar.%s.example\n%s geosync.%[2]s.example\n", r.address(proxyService), r.Name, r.address(geosyncService))
}

func (r *region) innerHosts() string {
	hosts := fmt.Sprintf("%s pulsar-zookeeper\n%s pulsar-broker %s\n", r.address(zooKeeperService), r.address(brokerService), brokerName)
	for pod, address := range r.pods() {
		hosts += fmt.Sprintf("%s %s.geosync-headless.pulsar.svc.cluster.local %[2]s\n", address, pod)
	}
	return hosts
}

func (r *region) pods() map[string]string {
	return map[string]string{"geosync-0": r.address(firstPod), "geosync-1": r.address(firstPod + 1)}
}

func newRegion(t *testing.T, l *lab.Lab, name string, number int) *region {
	c, err := l.NewCluster(t.Context(), lab.ClusterOptions{Name: name, Chroot: "/", SharedRoot: true, Settings: map[string]string{
		"metadataStoreUrl": "zk:pulsar-zookeeper:2281", "configurationMetadataStoreUrl": "",
		"advertisedAddress": brokerName, "advertisedListeners": "", "internalListenerName": "",
	}})
	lab.Must(t, err)
	return &region{Secured: c.Secure(t, "pulsar-zookeeper", "pulsar-broker", "*.pulsar-broker-headless.pulsar.svc.cluster.local"), number: number}
}

// start does not wait for the broker. Outer has the hosts that all regions know.
func (r *region) start(t *testing.T, l *lab.Lab, outer string) {
	r.Brokers[0].ResolveWith(write(t, "127.0.0.1 "+brokerName+"\n"+outer+r.innerHosts()))
	r.kube = &kubelet{
		t: t, lab: l, name: r.Name, image: unpack(t, runtime.GOARCH),
		hosts: write(t, r.innerHosts()+outer), addresses: r.pods(), running: map[string]*runningPod{},
	}
	for _, address := range r.pods() {
		addPodNetwork(t, address)
	}
	r.startServices(t)
	lab.Must(t, r.Init(t.Context()))
	lab.Must(t, r.StartBrokers())
	r.kube.plane = startPlane(t, l, r.Name)
	r.kube.start()
}

func (r *region) startServices(t *testing.T) {
	for last := zooKeeperService; last < firstPod; last++ {
		ip(t, "address add "+r.address(last)+"/32 dev pods")
	}
	at := func(last int, port string) net.Listener { return listen(t, net.JoinHostPort(r.address(last), port)) }
	forward(t, at(zooKeeperService, "2281"), dialing(r.ZooKeeper.ClientAddrs()[0]), copyAll)
	broker, web := strings.TrimPrefix(r.TLSService, "pulsar+ssl://"), strings.TrimPrefix(r.TLSAdmins[0], "https://")
	for port, address := range map[string]string{"6651": broker, "8443": web} {
		_, advertised, _ := net.SplitHostPort(address)
		forward(t, at(brokerService, port), dialing(address), copyAll)
		forward(t, at(brokerService, advertised), dialing(address), copyAll)
	}
	files := r.Authority.Issue(t, "proxy", func(c *x509.Certificate) { c.DNSNames = []string{"pulsar." + r.Name + ".example"} })
	serving, err := files.Server(tls.NoClientCert)
	lab.Must(t, err)
	trust, err := files.Client("127.0.0.1")
	lab.Must(t, err)
	trust.GetClientCertificate = nil
	forward(t, tls.NewListener(at(proxyService, "6651"), serving), dialingTLS(broker, trust), answerAsProxy)
	forward(t, at(geosyncService, "7070"), r.kube.dialReady, copyAll)
}

// makeSecrets makes those that Pulsar's chart and the guide do.
func (r *region) makeSecrets(t *testing.T, peer *region) {
	r.kube.makeSecret(t, "pulsar-ca-tls", map[string]string{"ca.crt": read(t, r.Authority.File), "tls.key": "the authority's own key"})
	r.kube.makeSecret(t, "pulsar-token-geosync", map[string]string{"TOKEN": r.Token(lab.Superuser, time.Hour)})
	r.kube.makeSecret(t, "geosync-secrets", map[string]string{
		"operator.token": operatorToken + "\n", peer.Name + ".token": peer.Token(peerRole, time.Hour), peer.Name + ".ca.crt": read(t, peer.Authority.File),
	})
}

// issueCertificate does cert-manager's part.
func (r *region) issueCertificate(t *testing.T) {
	var certificate struct {
		Spec struct {
			SecretName, CommonName string
			DNSNames               []string
			IPAddresses            []net.IP
			IssuerRef              struct{ Name string }
		}
	}
	lab.Must(t, r.kube.call(t.Context(), http.MethodGet, "/apis/cert-manager.io/v1/namespaces/pulsar/certificates/geosync", nil, &certificate))
	asked := certificate.Spec
	if asked.IssuerRef.Name != "pulsar-internal-cert-issuer-ca-issuer" {
		t.Fatalf("Pulsar's chart makes no issuer %s", asked.IssuerRef.Name)
	}
	files := r.Authority.Issue(t, asked.CommonName, func(c *x509.Certificate) { c.DNSNames, c.IPAddresses = asked.DNSNames, asked.IPAddresses })
	r.kube.makeSecret(t, asked.SecretName, map[string]string{"tls.crt": read(t, files.CertFile), "tls.key": read(t, files.KeyFile), "ca.crt": read(t, files.CAFile)})
}
