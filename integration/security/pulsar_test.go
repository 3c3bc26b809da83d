//go:build integration && slow

package security

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/pulsar/probe"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/wal"
	"geosync/wal/topic"
)

func (s site) clients(t *testing.T, settings auth.Settings, host string) (*topic.Log, *admin.Client) {
	credentials := auth.New(s.Name, settings)
	log, err := topic.Open(topic.Options{Cluster: s.Name, URL: strings.ReplaceAll(s.TLSService, "127.0.0.1", host), Credentials: credentials})
	lab.Must(t, err)
	t.Cleanup(log.Close)
	return log, admin.NewWith(strings.ReplaceAll(s.TLSAdmins[0], "127.0.0.1", host), credentials, nil)
}

func (s site) as(t *testing.T, role string) (*topic.Log, *admin.Client) {
	return s.clients(t, s.token(t, s.Token(role, time.Hour)), "127.0.0.1")
}

func wantDenial(t *testing.T, what string, err error, texts ...string) {
	t.Helper()
	if !errors.Is(err, auth.ErrDenied) || errors.Is(err, wal.ErrNoLog) || !holds(err.Error(), texts...) {
		t.Errorf("%s: want a denial with %q, got %v", what, texts, err)
	} else {
		t.Logf("%s: %v", what, err)
	}
}

func (f *federation) peerNeedsOneGrant(t *testing.T) {
	linkIsDown(t, f.west, "lacks a permission", "clusters.east.security.pulsar.token")
	linkIsDown(t, f.east, "lacks a permission", "clusters.west.security.pulsar.oauth2")
	f.run(t, 1, "doctor", "geosync grant ROLE --cluster east")
	f.run(t, 0, "grant "+peerRole+" --yes", "Granted.")
	f.replicates(t, "first")
}

func (f *federation) peerCanOnlyRead(t *testing.T) {
	log, broker := f.east.as(t, peerRole)
	client, err := log.Connect(0, func(error) {})
	lab.Must(t, err)
	defer client.Close()
	_, err = client.CreateProducer(pulsar.ProducerOptions{Topic: admin.LogTopic("east")})
	wantDenial(t, "produce", log.Explain(err), "AuthorizationError")
	wantDenial(t, "unload", broker.UnloadLog(t.Context()))
	wantDenial(t, "delete", broker.DeleteTopic(t.Context(), admin.PersistentTopic("geosync/wal", "east"), true))
	_, err = client.Subscribe(pulsar.ConsumerOptions{Topic: admin.LogTopic("east"), SubscriptionName: "__compaction"})
	wantDenial(t, "use compaction's subscription", log.Explain(err))

	namespace, _ := policy.ParseKey("/admin/policies/public/default")
	_, err = broker.AtStake(t.Context(), namespace)
	wantDenial(t, "list topics", err)
	_, err = broker.Placement(t.Context(), namespace.Namespace)
	wantDenial(t, "read a namespace", err)
	_, err = broker.Migrating(t.Context())
	wantDenial(t, "read the cluster's record", err)
}

// reconnect makes a cluster's peers dial it again.
func (s site) reconnect(t *testing.T) {
	for _, p := range s.Outside {
		p.Cut()
		lab.Must(t, p.Heal())
	}
}

func (f *federation) peerUsesItsListener(t *testing.T) {
	defer f.east.reconnect(t)
	for _, p := range f.east.Outside {
		p.Cut()
	}
	linkIsDown(t, f.west) // though its URL names the brokers' own addresses
}

func (f *federation) redirects(t *testing.T) {
	lab.Must(t, f.east.StartBrokers())
	lab.Must(t, f.east.WaitReady(t.Context()))
	credentials := auth.New("east", f.east.token(t, f.east.Token(lab.Superuser, time.Hour)))
	for _, url := range f.east.TLSAdmins { // one of them does not own the log
		broker := admin.NewWith(url, credentials, nil)
		if layout, err := broker.LogLayout(t.Context()); err != nil || len(layout.Raw) == 0 {
			t.Errorf("%s: %+v, %v", url, layout, err)
		}
		expect.Soon(t, url+" leads to both brokers", func() error {
			all, err := broker.Brokers(t.Context())
			if err == nil && (len(all) != 2 || all[0].Error+all[1].Error != "") {
				err = fmt.Errorf("%+v", all)
			}
			return err
		})
	}
}

func (f *federation) wrongCredentials(t *testing.T) {
	const own, setting = "127.0.0.1", "clusters.east.security.pulsar"
	good, trust := f.east.token(t, f.east.Token(lab.Superuser, time.Hour)), &secret.TLS{CAFile: f.east.Authority.File}
	stranger := f.west.Authority.Issue(t, lab.Superuser)
	stranger.CAFile = trust.CAFile
	for name, c := range map[string]struct {
		settings   auth.Settings
		host, want string
	}{
		"none":                    {auth.Settings{TLS: trust}, own, "no credential is set in " + setting},
		"another cluster's token": {f.east.token(t, f.west.Token(lab.Superuser, time.Hour)), own, setting + ".token"},
		"an expired token":        {f.east.token(t, f.east.Token(lab.Superuser, -time.Hour)), own, setting + ".token"},
		"no token file":           {auth.Settings{TLS: trust, Token: secret.Source{File: good.Token.File + ".gone"}}, own, "no such file"},
		"an unknown authority":    {auth.Settings{Token: good.Token}, own, "unknown authority; check " + setting + ".tls"},
		"another host name":       {good, "localhost", "wanted to match localhost; check " + setting + ".tls"},
		"a foreign certificate":   {auth.Settings{TLS: stranger}, own, setting + ".tls"},
	} {
		log, broker := f.east.clients(t, c.settings, c.host)
		_, err := log.Read(t.Context(), wal.Position{})
		wantDenial(t, name+", on the log", err, c.want)
		_, err = broker.LogLayout(t.Context())
		wantDenial(t, name+", on the admin API", err, c.want)
		// A failure would be a vote against a healthy cluster.
		if err := roundTrip(t, log); !errors.Is(err, probe.ErrRefused) {
			t.Errorf("%s, on a probe: %v", name, err)
		}
	}
}

func roundTrip(t *testing.T, log *topic.Log) error {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	return log.Explain(probe.RoundTrip(ctx, log.Connect, admin.ProbeTopic().String()))
}

func (f *federation) probes(t *testing.T) {
	const topic = "persistent/geosync/wal/_probe"
	expect.Call(t, f.west.Cluster, http.MethodPut, topic, nil)
	log, _ := f.west.as(t, peerRole)
	wantDenial(t, "with no grant", roundTrip(t, log), probe.ErrRefused.Error())
	expect.Call(t, f.west.Cluster, http.MethodPost, topic+"/permissions/"+peerRole, []string{"produce", "consume"})
	lab.Must(t, roundTrip(t, log))
}

func (f *federation) commands(t *testing.T) {
	expect.Call(t, f.east.Cluster, http.MethodPut, "tenants/acme", `{"allowedClusters": ["east", "west"]}`)
	expect.Call(t, f.east.Cluster, http.MethodPut, "namespaces/acme/orders", `{"replication_clusters": ["east"], "allowed_clusters": ["east", "west"]}`)
	expect.Answers(t, f.west.Cluster, "namespaces/acme", "acme/orders")
	expect.Quiet(t, f.Clusters...) // a drill needs flowing links
	for _, command := range []string{
		"plan", "verify", "log compact --cluster east", "drill --from east --to west",
		"pause east:west", "resume east:west", "log rebuild --cluster east --yes",
	} {
		if err := f.try(t, 0, command); err != nil {
			t.Error(err)
		}
	}
	expect.Call(t, f.east.Cluster, http.MethodPut, "namespaces/acme/unready", `{"replication_clusters": ["east"]}`)
	expect.Quiet(t, f.Clusters...)                                         // west has to find the new log
	f.run(t, 1, "failover check west", "1 blocker", "does not allow west") // so its probe has passed
	f.run(t, 1, "migrate --from east --to west --namespace acme/orders --dry-run", "clusterMigrationCheckDurationSeconds")
	f.replicates(t, "rebuilt") // so the peer's grant has outlived the topic
	expect.Soon(t, "doctor is content", func() error { return f.try(t, 0, "doctor") })
	if result, err := f.Run(t.Context(), "doctor"); err != nil || strings.Contains(result.Stdout, "not checked") || strings.Contains(result.Stdout, "deleted ledger") {
		t.Errorf("doctor could not see everything: %v, %v", result, err)
	}
}

func (f *federation) rebuildWithoutGrants(t *testing.T) {
	expect.Call(t, f.east.Cluster, http.MethodDelete, expect.LogPath(f.east.Cluster)+"?force=true", nil)
	expect.Soon(t, "the loss is noticed", func() error { return f.try(t, 1, "status", "geosync log rebuild") })
	f.run(t, 1, "log rebuild --cluster east --yes", "west may not read", "geosync grant ROLE --cluster east")
	f.run(t, 0, "grant "+peerRole+" --cluster east --yes", "Granted.")
	f.replicates(t, "granted-again")
}

func (f *federation) sidecarNeedsASuperuser(t *testing.T) {
	expect.Call(t, f.east.Cluster, http.MethodPost, "tenants/geosync", `{"allowedClusters": ["east"], "adminRoles": ["tenant-admin"]}`)
	before := expect.Status(t, f.east.Cluster, "it serves", func(s status.Sidecar) bool { return s.Ready })
	secrettest.Write(t, f.ownToken, f.east.Token("tenant-admin", time.Hour))
	f.run(t, 1, "doctor", "clusters.east.security.pulsar.token", "superUserRoles")
	f.run(t, 1, "plan", "clusters.east.security.pulsar.token")

	secrettest.Write(t, f.ownToken, "not-a-token")
	expect.Status(t, f.east.Cluster, "it warns", func(s status.Sidecar) bool {
		return holds(strings.Join(s.Warnings, " "), "not guarded", "clusters.east.security.pulsar.token")
	})
	expect.Call(t, f.east.Cluster, http.MethodPut, expect.LogPath(f.east.Cluster)+"/unload", nil)
	_, _, _ = f.east.Admin.Do(t.Context(), http.MethodPut, "/admin/v2/tenants/unlogged", `{"allowedClusters": ["east"]}`) // ends the term
	expect.Soon(t, "status names the token", func() error { return f.try(t, 1, "status", "does not accept the credential") })

	secrettest.Write(t, f.ownToken, f.east.Token(lab.Superuser, time.Hour))
	expect.Status(t, f.east.Cluster, "it serves the same log again", func(s status.Sidecar) bool { return s.Ready && s.Log.ID == before.Log.ID })
}

func (f *federation) rotation(t *testing.T) {
	secrettest.Write(t, f.peerToken, f.east.Token(peerRole, -time.Hour))
	f.east.reconnect(t)
	f.issuer.Secret.Store("second-secret")
	replace(t, f.certificate, f.west.Authority.Issue(t, "retired"))
	linkIsDown(t, f.west, "does not accept the credential", "clusters.east.security.pulsar.token")
	linkIsDown(t, f.east, "invalid_client", "clusters.west.security.pulsar.oauth2")
	f.run(t, 1, "plan", "clusters.west.security.pulsar.tls.certFile")

	secrettest.Write(t, f.peerToken, f.east.Token(peerRole, time.Hour))
	secrettest.Write(t, f.issuer.Settings.ClientSecret.File, "second-secret")
	replace(t, f.certificate, f.west.Authority.Issue(t, lab.Superuser))
	for _, step := range []string{"geosync:first-password\ngeosync:second-password", "geosync:second-password"} {
		secrettest.Write(t, f.west.digest, step)
		f.west.awaitACL(t, "/geosync/west/checkpoint", step)
	}
	f.replicates(t, "rotated")
	expect.Soon(t, "doctor is content", func() error { return f.try(t, 0, "doctor") })
}

func replace(t *testing.T, old, next *secret.TLS) {
	secrettest.Copy(t, old.CertFile, next.CertFile)
	secrettest.Copy(t, old.KeyFile, next.KeyFile)
}

func (f *federation) noSecretIsLogged(t *testing.T) {
	for _, c := range f.Clusters {
		for _, sidecar := range c.Sidecars {
			for _, text := range []string{"eyJ", "not-a-token", "first-secret", "second-secret", "first-password", "second-password"} { // eyJ starts each token
				if log := sidecar.Log(); log == "" || strings.Contains(log, text) {
					t.Errorf("%s is empty or holds %s", sidecar.LogFile(), text)
				}
			}
		}
	}
}
