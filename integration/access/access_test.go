//go:build integration && slow

// Package access_test proves the API's TLS, roles and audit log on a real cluster.
package access_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/configs"
	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/api"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

const (
	patience = 2 * time.Minute
	callers  = `access:
  - {name: ci, role: reader, token: {file: ci.token}}
  - {name: oncall, role: operator, token: {file: oncall.token}}
  - {name: alice, role: operator, certificate: alice}`
)

// site is one cluster whose broker knows only the second of two gateways, so
// that its writes are forwarded while the first sidecar leads.
type site struct {
	*lab.Federation
	east      *lab.Cluster
	cfg       *configs.Config
	client    *api.Client
	authority *secrettest.Authority
	files     *secret.TLS
}

type credential struct {
	token string
	files secret.TLS
}

var nobody, reader, operator = credential{}, credential{token: "ci-hush"}, credential{token: "oncall-hush"}

func start(t *testing.T) *site {
	f, err := lab.ForTest(t).NewFederation(t.Context(), lab.FederationOptions{Clusters: []lab.ClusterOptions{{Name: "east", Sidecars: 2}}, ExtraConfig: callers})
	lab.Must(t, err)
	s := &site{Federation: f, east: f.Cluster("east"), authority: secrettest.NewAuthority(t)}
	s.files = s.authority.Issue(t, "sidecar")
	secrettest.Write(t, s.beside("ci.token"), reader.token)
	secrettest.Write(t, s.beside("oncall.token"), operator.token)
	s.edit(t, "    sessionTimeout:", fmt.Sprintf("    security: {api: {tls: {caFile: %q, certFile: %q, keyFile: %q}}}\n    sessionTimeout:", s.files.CAFile, s.files.CertFile, s.files.KeyFile))
	for _, address := range s.east.APIAddrs {
		s.edit(t, `"http://`+address, `"https://`+address)
	}
	s.cfg, err = configs.Load(s.OperatorFile())
	lab.Must(t, err)
	s.client = api.NewClient(func() *configs.Config { return s.cfg })
	t.Cleanup(s.client.Close)

	s.east.GatewayAddrs = s.east.GatewayAddrs[1:]
	lab.Must(t, s.east.Init(t.Context()))
	lab.Must(t, s.east.StartSidecars())
	lab.Must(t, s.east.StartBrokers())
	lab.Must(t, s.east.WaitReady(t.Context()))
	s.awaitReady(t, 0, 1)
	lab.Must(t, s.east.Sidecars[1].Stop())
	s.awaitReady(t, 0)
	lab.Must(t, s.east.Sidecars[1].Start())
	s.awaitReady(t, 0, 1)
	return s
}

func (s *site) beside(name string) string { return filepath.Join(filepath.Dir(s.OperatorFile()), name) }

func (s *site) edit(t *testing.T, old, replacement string) {
	for _, file := range []string{s.OperatorFile(), s.ConfigFile("east")} {
		text, err := os.ReadFile(file)
		lab.Must(t, err)
		if !strings.Contains(string(text), old) {
			t.Fatalf("%s lacks %s", file, old)
		}
		secrettest.Write(t, file, strings.Replace(string(text), old, replacement, 1))
	}
}

// awaitReady waits until each of these sidecars would take a write.
func (s *site) awaitReady(t *testing.T, replicas ...int) {
	lab.Must(t, lab.Until(t.Context(), patience, "the sidecars are ready", func(ctx context.Context) error {
		for _, replica := range replicas {
			if status, err := s.client.Status(ctx, s.cfg.Clusters[0].APIs[replica]); err != nil || !status.Ready {
				return fmt.Errorf("sidecar %d: %s: %w", replica, status.Reason, err)
			}
		}
		return nil
	}))
}

// run checks a command's exit status, and that it prints a text.
func (s *site) run(t *testing.T, as credential, line, stdin string, status int, text string) {
	t.Helper()
	t.Setenv("GEOSYNC_TOKEN", as.token)
	t.Setenv("GEOSYNC_CERT_FILE", as.files.CertFile)
	t.Setenv("GEOSYNC_KEY_FILE", as.files.KeyFile)
	result, err := s.RunWithInput(t.Context(), stdin, strings.Fields(line)...)
	lab.Must(t, err)
	if result.Status != status || !strings.Contains(result.Stdout+result.Stderr, text) {
		t.Errorf("%s: want status %d and %q, got %v", line, status, text, result)
	}
}

// forward has the broker make a tenant, and checks that the standby's gateway took it to the leader's log.
func (s *site) forward(t *testing.T, tenant string) {
	t.Helper()
	lab.Eventually(t, patience, "the broker is on the gateway of a standby", func() error {
		status, err := s.client.Status(t.Context(), s.cfg.Clusters[0].APIs[1])
		if err == nil && (status.Leader != s.cfg.Clusters[0].APIs[0] || !status.Ready || status.Gateway.Sessions == 0) {
			err = fmt.Errorf("got %+v", status)
		}
		return err
	})
	lab.Must(t, s.east.Admin.Call(t.Context(), http.MethodPut, "/admin/v2/tenants/"+tenant, map[string]any{"allowedClusters": []string{"east"}}, nil))
	s.run(t, reader, "history --cluster east "+tenant, "", 0, "allowedClusters: added east")
}

func TestAccess(t *testing.T) {
	s := start(t)
	alice := credential{files: *s.authority.Issue(t, "alice")}
	const put = "put acme --cluster east --yes"
	document := func(role string) string { return `{"adminRoles":["` + role + `"],"allowedClusters":["east"]}` }

	t.Run("a standby forwards a write", func(t *testing.T) { s.forward(t, "acme") })
	t.Run("anyone sees the status, and no document", func(t *testing.T) {
		s.run(t, nobody, "status", "", 0, s.cfg.Clusters[0].APIs[0])
		s.run(t, nobody, "sync --cluster east", "", 1, "GEOSYNC_TOKEN")
		s.run(t, nobody, "doctor", "", 1, "GEOSYNC_TOKEN")
		s.run(t, nobody, "get acme --cluster east", "", 1, "GEOSYNC_TOKEN")
	})
	t.Run("a reader changes nothing", func(t *testing.T) {
		s.run(t, reader, "get acme --cluster east", "", 0, "allowedClusters")
		s.run(t, reader, "sync --cluster east", "", 0, "east")
		s.run(t, reader, "doctor", "", 0, "No findings")
		s.run(t, reader, "log dump --cluster east", "", 0, "acme")
		for _, line := range []string{put, "bypass on --cluster east --yes", "backup --cluster east " + s.beside("backup")} {
			s.run(t, reader, line, document("hush-reader"), 1, "ci is a reader")
		}
	})
	t.Run("operators write by token and by certificate", func(t *testing.T) {
		s.run(t, operator, put, document("hush-token"), 0, "acme")
		s.run(t, alice, "backup --cluster east "+s.beside("backup"), "", 0, "east")
		s.run(t, alice, put, document("hush-certificate"), 0, "acme")
		s.run(t, reader, "get acme --cluster east", "", 0, "hush-certificate")
		s.run(t, alice, put, `{"hush": 1}`, 1, `unknown field "hush"`)
		s.run(t, alice, "restore --cluster east --yes "+s.beside("backup"), "", 0, "acme")
		s.run(t, reader, "get acme --cluster east", "", 0, "hush-token")
	})
	t.Run("a token rotates", func(t *testing.T) {
		old, next := operator, credential{token: "next-hush"}
		secrettest.Write(t, s.beside("oncall.token"), old.token+"\n"+next.token)
		s.run(t, old, put, document("a"), 0, "acme")
		s.run(t, next, put, document("b"), 0, "acme")
		secrettest.Write(t, s.beside("oncall.token"), next.token)
		s.run(t, old, put, document("c"), 1, "does not know the token")
	})
	t.Run("the authority rotates", func(t *testing.T) {
		next := secrettest.NewAuthority(t)
		renewed := next.Issue(t, "sidecar")
		secrettest.Copy(t, s.files.CAFile, s.authority.File, next.File)
		secrettest.Copy(t, s.files.CertFile, renewed.CertFile)
		s.forward(t, "halfway")
		secrettest.Copy(t, s.files.KeyFile, renewed.KeyFile)
		secrettest.Copy(t, s.files.CAFile, next.File)
		s.forward(t, "afterwards")
		s.run(t, alice, put, document("d"), 1, "unknown authority")
		hers := next.Issue(t, "alice")
		secrettest.Copy(t, alice.files.CertFile, hers.CertFile)
		secrettest.Copy(t, alice.files.KeyFile, hers.KeyFile)
		s.run(t, alice, put, document("e"), 0, "acme")
	})
	t.Run("a changed file takes a role away, with no signal", func(t *testing.T) {
		s.edit(t, "alice, role: operator", "alice, role: reader")
		for _, sidecar := range s.east.Sidecars {
			expect.Soon(t, sidecar.Name+" reloads", func() error {
				if !strings.Contains(sidecar.Log(), "reloaded the configuration") {
					return errors.New(sidecar.Tail())
				}
				return nil
			})
		}
		s.run(t, alice, put, document("f"), 1, "alice is a reader")
	})
	t.Run("the log says who did what, and holds no secret", func(t *testing.T) {
		log := s.east.Sidecars[0].Log()
		for _, want := range []string{
			`/v1/keys/get caller=\S+ who="" role="" outcome=refused key=acme`,
			`/v1/switches caller=\S+ who=ci role=reader outcome=refused bypass=true`,
			`/v1/keys/write caller=\S+ who=oncall role=operator outcome=done key=acme delete=false dryRun=false`,
			`/v1/keys/write caller=\S+ who=alice role=operator outcome=failed key=acme`,
			`/v1/backup caller=\S+ who=alice role=operator outcome=done`,
			`/v1/restore caller=\S+ who=alice role=operator outcome=done .*written=1`,
		} {
			if !regexp.MustCompile(want).MatchString(log) {
				t.Errorf("the log lacks %s", want)
			}
		}
		lines := strings.Split(log+s.east.Sidecars[1].Log(), "\n")
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "hush") }); at >= 0 {
			t.Errorf("the log has %s", lines[at])
		}
	})
}
