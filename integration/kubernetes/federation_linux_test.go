//go:build integration && slow

package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"gopkg.in/yaml.v3"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

const (
	operatorToken = "the-operators-token"
	peerRole      = "geosync-peer"
	// whileMoving is what the guide sets until the brokers use the gateways.
	whileMoving = "--set=config.clusters.east.drift.deletes=trust,config.clusters.west.drift.deletes=trust"
)

type federation struct {
	east, west *region
	notes      map[*region]string
	env        []string // the operator's, who has no file
}

func (f *federation) regions() []*region { return []*region{f.east, f.west} }

func TestTwoRegions(t *testing.T) {
	ip(t, "link set lo up")
	l := lab.ForTest(t)
	f := &federation{east: newRegion(t, l, "east", 1), west: newRegion(t, l, "west", 2), notes: map[*region]string{}}
	host, err := os.Hostname()
	lab.Must(t, err)
	outer := "127.0.0.1 localhost " + host + "\n" + f.east.outerHosts() + f.west.outerHosts()
	startNetwork(t, outer+"127.0.0.1 "+brokerName+"\n") // a broker's own client reads this file
	f.env = []string{"GEOSYNC_TOKEN=" + operatorToken, "GEOSYNC_CA_FILE=" + f.east.Authority.File, "GEOSYNC_API=https://geosync.east.example:7070"}
	for _, r := range f.regions() {
		r.start(t, l, outer)
	}
	expect.Step(t, "the API server takes the chart", f.east.kube.takesTheChart)
	expect.Step(t, "bad values are refused", f.east.kube.refusesBadValues)
	expect.Step(t, "it installs, and one command admits the peers", f.install)
	expect.Step(t, "the notes put brokers on the gateways", f.moveBrokers)
	expect.Step(t, "a changed ConfigMap needs no restart", f.changeTheFile)
	expect.Step(t, "a client works in the other region", f.clientsWork)
	expect.Step(t, "commands work through one address", f.commandsWork)
	expect.Step(t, "an upgrade and its rollback lose no admin call", f.restartUnderLoad)
	expect.Step(t, "the probes outlast ZooKeeper", f.freezeZooKeeper)
}

func (r *region) helm(t *testing.T, verb string, flags ...string) string {
	t.Helper()
	line := []string{"helm", verb, "geosync", chart(), "--values=" + secureValues, "--set=minReadySeconds=1,cluster=" + r.Name}
	return r.kube.run(t, append(line, flags...)...)
}

func (r *region) awaitRollout(t *testing.T) {
	t.Helper()
	r.kube.run(t, "kubectl", "rollout", "status", "statefulset/geosync")
}

// geosync runs a command as the operator, until it succeeds and says all of this.
func (f *federation) geosync(t *testing.T, line string, texts ...string) {
	t.Helper()
	var out string
	expect.Soon(t, "geosync "+line, func() (err error) {
		out, err = try(t.Context(), "", f.env, append([]string{command()}, strings.Fields(line)...)...)
		return err
	})
	expect.Says(t, out, texts...)
}

func (f *federation) replicates(t *testing.T, tenant string) {
	t.Helper()
	for from, to := range map[*region]*region{f.east: f.west, f.west: f.east} {
		path := "tenants/" + tenant + "-" + from.Name
		expect.Call(t, from.Cluster, http.MethodPut, path, `{"allowedClusters": ["east", "west"]}`)
		expect.Answers(t, to.Cluster, path, "allowedClusters")
	}
}

func (f *federation) install(t *testing.T) {
	for r, peer := range map[*region]*region{f.east: f.west, f.west: f.east} {
		lab.Must(t, r.WaitReady(t.Context()))
		expect.Call(t, r.Cluster, http.MethodPut, "clusters/"+peer.Name, map[string]any{"brokerServiceUrlTls": "pulsar+ssl://pulsar." + peer.Name + ".example:6651"})
		r.makeSecrets(t, peer)
		f.notes[r] = r.helm(t, "install", whileMoving)
		r.issueCertificate(t)
	}
	for _, r := range f.regions() {
		r.awaitRollout(t)
	}
	expect.Soon(t, "doctor says how to admit the peers", func() error {
		out, _ := try(t.Context(), "", f.env, command(), "doctor")
		if !strings.Contains(out, "geosync grant ROLE --cluster east") || !strings.Contains(out, "geosync grant ROLE --cluster west") {
			return errors.New(out)
		}
		return nil
	})
	f.geosync(t, "grant "+peerRole+" --yes", "persistent://geosync/wal/east", "persistent://geosync/wal/west")
	f.geosync(t, "status", "2/2")
	f.replicates(t, "direct")
	_, err := f.west.client(t, peerRole).Subscribe(pulsar.ConsumerOptions{Topic: "persistent://geosync/wal/west", SubscriptionName: "__compaction"})
	if !strings.Contains(fmt.Sprint(err), "AuthorizationError") {
		t.Errorf("a peer that takes compaction's subscription gets %v", err)
	}
}

func (f *federation) moveBrokers(t *testing.T) {
	for _, r := range f.regions() {
		_, rest, _ := strings.Cut(f.notes[r], "upgrade it:\n\n")
		printed, _, _ := strings.Cut(rest, "\n\n")
		var values struct {
			Broker struct {
				ConfigData map[string]string `yaml:"configData"`
			}
		}
		lab.Must(t, yaml.Unmarshal([]byte(printed), &values))
		for name, value := range values.Broker.ConfigData {
			r.Set(name, value)
		}
		lab.Must(t, r.Brokers[0].Stop())
	}
	// A sidecar that starts while the log is down must serve, or its brokers could never boot.
	f.east.kube.run(t, "kubectl", "delete", "pod", "geosync-0")
	f.east.awaitRollout(t)
	f.east.outlasts(t, "/readyz")
	lab.Must(t, lab.StartClusters(t.Context(), f.east.Cluster, f.west.Cluster))
	f.geosync(t, "status")
	f.replicates(t, "logged")
}

// outlasts waits until a route fails on every pod, whose probes must then still pass.
func (r *region) outlasts(t *testing.T, path string) {
	t.Helper()
	for name := range r.pods() {
		p := r.kube.pod(name)
		asked := probe{HTTPGet: p.ReadinessProbe.HTTPGet, TimeoutSeconds: 10}
		asked.HTTPGet.Path = path
		expect.Soon(t, path+" fails on "+name, func() error {
			if got := fmt.Sprint(p.ask(t.Context(), p.address, asked)); !strings.Contains(got, "answers 503") {
				return errors.New(got)
			}
			return nil
		})
		lab.Must(t, errors.Join(p.ask(t.Context(), p.address, p.LivenessProbe), p.ask(t.Context(), p.address, p.ReadinessProbe)))
	}
}

func (f *federation) changeTheFile(t *testing.T) {
	before := f.east.kube.started() + f.west.kube.started()
	for _, r := range f.regions() {
		r.helm(t, "upgrade")
	}
	f.geosync(t, "doctor") // which finds the trust in deletes for as long as a leader has it
	for _, r := range f.regions() {
		r.awaitRollout(t)
	}
	if after := f.east.kube.started() + f.west.kube.started(); after != before {
		t.Errorf("%d pods were restarted", after-before)
	}
	expect.Says(t, f.east.kube.pod("geosync-1").process.Log(), "reloaded the configuration")
}

// client comes from outside, through the proxy.
func (r *region) client(t *testing.T, role string) pulsar.Client {
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: "pulsar+ssl://pulsar." + r.Name + ".example:6651", TLSTrustCertsFilePath: r.Authority.File, TLSValidateHostname: true,
		Authentication: pulsar.NewAuthenticationToken(r.Token(role, time.Hour)), Logger: log.DefaultNopLogger(),
	})
	lab.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func (f *federation) clientsWork(t *testing.T) {
	const orders = "logged-east/orders"
	expect.Call(t, f.east.Cluster, http.MethodPut, "namespaces/"+orders, `{"replication_clusters": ["west"]}`)
	expect.Call(t, f.east.Cluster, http.MethodPost, "namespaces/"+orders+"/permissions/shop", []string{"produce", "consume"})
	f.geosync(t, "sync --cluster west")
	client := f.west.client(t, "shop")
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: orders + "/new", SubscriptionName: "billing"})
	lab.Must(t, err)
	defer consumer.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: orders + "/new"})
	lab.Must(t, err)
	defer producer.Close()
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("one order")})
	lab.Must(t, err)
	message, err := wait.Within(t.Context(), expect.Patience, consumer.Receive)
	lab.Must(t, err)
	expect.Says(t, string(message.Payload()), "one order")
}

func (f *federation) commandsWork(t *testing.T) {
	for name := range f.east.pods() { // one of them is the standby
		portForward := listen(t, "127.0.0.1:0")
		forward(t, portForward, dialing(f.east.pods()[name]+":7070"), copyAll)
		api := " --api https://" + strings.Replace(portForward.Addr().String(), "127.0.0.1", "localhost", 1)
		f.geosync(t, "verify"+api, "No differences.")
		f.geosync(t, "holds"+api)
		f.geosync(t, "get logged-east/orders --cluster west"+api, "shop")
		f.geosync(t, "backup --cluster west "+t.TempDir()+"/backup"+api)
		expect.Says(t, run(t, f.east.kube.sandbox(f.east.kube.pod(name), []string{"/geosync", "status"})...), "2/2")
	}
	drill, err := try(t.Context(), "", f.env, command(), "drill", "--from", "east", "--to", "west", "--yes")
	if err != nil || strings.Contains(drill, "did not confirm") {
		t.Errorf("%s%v", drill, err)
	}
	page := run(t, "curl", "--silent", "--fail", "--cacert", f.east.Authority.File, "https://geosync.east.example:7070/")
	expect.Says(t, page, `href="https://geosync.east.example:7070/v1/sidecars/east/1/"`)
}

func (f *federation) restartUnderLoad(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	made := make([]int, 4)
	tenant := func(client, number int) string { return fmt.Sprintf("tenants/load-%d-%d", client, number) }
	for client := range made {
		load.Go(func() {
			for ; wait.Sleep(ctx, 50*time.Millisecond); made[client]++ {
				if err := f.east.Admin.Call(t.Context(), http.MethodPut, "/admin/v2/"+tenant(client, made[client]), `{"allowedClusters": ["east"]}`, nil); err != nil {
					t.Errorf("an admin call failed: %v", err)
					return
				}
			}
		})
	}
	before := f.east.kube.started()
	f.east.helm(t, "upgrade", "--set=logFormat=json")
	f.east.awaitRollout(t)
	expect.Says(t, f.east.kube.pod("geosync-0").process.Log(), `"msg":"listening"`)
	f.east.kube.run(t, "helm", "rollback", "geosync")
	f.east.awaitRollout(t)
	expect.Says(t, f.east.kube.pod("geosync-0").process.Log(), "msg=listening")
	stop()
	load.Wait()
	if restarts := f.east.kube.started() - before; restarts != 4 || slices.Min(made) == 0 {
		t.Errorf("%d pods were restarted, beside %v calls", restarts, made)
	}
	t.Logf("the clients made %v calls", made)
	f.geosync(t, "sync --cluster west")
	var tenants []string
	lab.Must(t, f.west.Admin.Call(t.Context(), http.MethodGet, "/admin/v2/tenants", nil, &tenants))
	for client, count := range made {
		for number := range count {
			if name := strings.TrimPrefix(tenant(client, number), "tenants/"); !slices.Contains(tenants, name) {
				t.Errorf("west lacks %s", name)
			}
		}
	}
}

func (f *federation) freezeZooKeeper(t *testing.T) {
	lab.Must(t, f.east.ZooKeeper.Freeze())
	f.east.outlasts(t, "/healthz")
	f.east.outlasts(t, "/readyz")
	lab.Must(t, f.east.ZooKeeper.Thaw())
	f.geosync(t, "status")
}
