package sidecar

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/wait"
)

// secured is a whole sidecar on TLS. Its store and its broker never answer.
type secured struct {
	url       string
	cfg       *configs.Config
	authority *secrettest.Authority
	files     *secret.TLS
	logFile   string
}

func startSecured(t *testing.T) secured {
	own, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	dead, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { dead.Close() })
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			conn.Close()
		}
	}()
	s, dir := secured{url: "https://" + own.Addr().String(), authority: secrettest.NewAuthority(t)}, t.TempDir()
	s.files = s.authority.Issue(t, "sidecar")
	secrettest.Write(t, filepath.Join(dir, "reader"), "reader")
	secrettest.Write(t, filepath.Join(dir, "operator"), "operator")
	s.cfg, err = configs.Parse(filepath.Join(dir, "f.yaml"), fmt.Appendf(nil, `clusters:
  east: {store: "%[1]s", pulsar: "pulsar://%[1]s", admin: "http://%[1]s", api: %[2]q, security: {api: {tls: {caFile: %[3]q, certFile: %[4]q, keyFile: %[5]q}}}}
links: []
access:
  - {name: reader, role: reader, token: {file: reader}, certificate: reader}
  - {name: operator, role: operator, token: {file: operator}, certificate: operator}
`, dead.Addr(), s.url, s.files.CAFile, s.files.CertFile, s.files.KeyFile))
	must(t, err)
	s.logFile = filepath.Join(dir, "log")
	log, err := os.Create(s.logFile)
	must(t, err)
	t.Cleanup(func() { log.Close() })
	ended := make(chan error)
	go func() {
		ended <- Run(t.Context(), Options{Config: s.cfg, Cluster: s.cfg.Clusters[0], API: own, Logger: slog.New(slog.NewTextHandler(log, nil))})
	}()
	t.Cleanup(func() { must(t, <-ended) })
	return s
}

func (s secured) client(t *testing.T) *api.Client {
	client := api.NewClient(func() *configs.Config { return s.cfg })
	t.Cleanup(client.Close)
	return client
}

func (s secured) do(t *testing.T, client *api.Client, route, token, body string) (int, []byte) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	must(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, answer
}

// leastRoles is written by hand, so that each new route is a decision.
var leastRoles = map[string]string{
	"anyone": `/ /livez /servingz /healthz /readyz /metrics /v1/status /v1/openapi.json /v1/failover/{name} /v1/failover/state /v1/failover/gossip`,
	"reader": `/v1/config /v1/inspect /v1/sync /v1/sync/hop /v1/sync/notify /v1/verify/tenants /v1/verify/keys /v1/verify/samples
		/v1/holds /v1/conflicts /v1/keys/get /v1/history /v1/changes /v1/log/dump /v1/verify/documents /v1/failover/inspect /v1/failover/backlogs
		/v1/migrate/cluster /v1/migrate/namespace /v1/drill/view /v1/drill/unsent /v1/drill/lacked`,
	"operator": `/v1/grant /v1/holds/decide /v1/holds/separate /v1/keys/write /v1/switches /v1/log/compact /v1/log/memory /v1/log/rebuild /v1/backup /v1/restore /v1/revert /v1/retire
		/v1/verify/repair /v1/failover/move /v1/failover/forget /v1/migrate/admit /v1/migrate/create /v1/migrate/note /v1/migrate/rewind /v1/migrate/switch /v1/migrate/reopen
		/v1/drill/create /v1/drill/write /v1/drill/traffic /v1/drill/exclude /v1/drill/remove`,
}

func TestEveryRouteAdmitsItsRoleAndNoLess(t *testing.T) {
	s := startSecured(t)
	certified := func(name string) *api.Client {
		client, files := s.client(t), s.authority.Issue(t, name)
		client.CertFile, client.KeyFile = files.CertFile, files.KeyFile
		return client
	}
	ranks, plain := []string{"anyone", "reader", "operator"}, s.client(t)
	callers := []struct {
		client *api.Client
		token  string
		rank   int
	}{
		{plain, "", 0}, {plain, "stranger", 0}, {certified("stranger"), "", 0},
		{plain, "reader", 1}, {certified("reader"), "", 1}, {plain, "operator", 2}, {certified("operator"), "", 2},
	}
	var described struct {
		Paths map[string]map[string]struct {
			Role      string `json:"x-role"`
			Summary   string
			Responses map[int]any
		}
	}
	_, description := s.do(t, plain, "GET /v1/openapi.json", "", "")
	must(t, json.Unmarshal(description, &described))
	for rank, role := range ranks {
		for _, path := range strings.Fields(leastRoles[role]) {
			if described.Paths[path] == nil {
				t.Errorf("%s is gone", path)
			}
			for method, operation := range described.Paths[path] {
				route := strings.ToUpper(method) + " " + path
				if operation.Role != role || operation.Summary == "" {
					t.Errorf("%s is described as %q, for %s and not for %s", route, operation.Summary, operation.Role, role)
				}
				for _, c := range callers {
					if path == "/healthz" && c.token != "stranger" {
						continue // each answer waits for the store
					}
					code, body := s.do(t, c.client, route, c.token, "?") // whoever is admitted gets no further than this
					var ok bool
					switch {
					case c.rank < rank:
						ok = code == []int{http.StatusUnauthorized, http.StatusForbidden}[c.rank]
					case method == "post":
						ok = code == http.StatusBadRequest
					default:
						ok = code != http.StatusUnauthorized && code != http.StatusForbidden
					}
					if !ok || operation.Responses[code] == nil {
						t.Errorf("%s answers %s, with the token %q, %d %.200s", route, ranks[c.rank], c.token, code, body)
					}
				}
			}
			delete(described.Paths, path)
		}
	}
	for path := range described.Paths {
		t.Errorf("%s is not in leastRoles", path)
	}
	for _, path := range []string{writeLine.Path, waitRoute.Path, readyRoute.Path} {
		if code, _ := s.do(t, plain, "POST "+path, "operator", "{}"); code != http.StatusForbidden {
			t.Errorf("an operator's token opens %s: %d", path, code)
		}
	}
}

func TestTheStatusWarnsOfARotationThatWentWrong(t *testing.T) {
	s := startSecured(t)
	_, err := s.client(t).Status(t.Context(), s.url) // by now it has read its files
	must(t, err)
	secrettest.Copy(t, s.files.CertFile, s.authority.Issue(t, "next").CertFile)
	must(t, os.Remove(s.cfg.Access[0].Token.File))
	var warnings []string
	client := s.client(t)
	client.Token = "operator"
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); wait.Sleep(t.Context(), 50*time.Millisecond) {
		got, err := client.Status(t.Context(), s.url)
		must(t, err)
		warnings = slices.DeleteFunc(got.Warnings, func(w string) bool {
			return !strings.Contains(w, "keeps its last certificate: clusters.east.security.api.tls") && !strings.Contains(w, "shut out: cannot read access.reader.token")
		})
		if len(warnings) == 2 {
			return
		}
	}
	t.Errorf("got only %q", warnings)
}

func TestASidecarThatCannotBeVerifiedIsNamed(t *testing.T) {
	s := startSecured(t)
	for caFile, want := range map[string]string{
		s.authority.File:                "",
		secrettest.NewAuthority(t).File: "cannot verify the sidecar " + s.url + " of west: tls: ",
		s.files.KeyFile:                 "cannot verify the sidecars of west: ",
	} {
		west := configs.Cluster{Name: "west", APIs: []string{s.url}, Security: configs.Security{API: &secret.TLS{CAFile: caFile}}}
		got := strings.Join(mistrusted(t.Context(), &configs.Config{Clusters: []configs.Cluster{west}}), "\n")
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
