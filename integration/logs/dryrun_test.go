//go:build integration

package logs_test

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/policy/canary"
)

// slipsAndDryRuns makes calls that would each change east if they were carried out.
func (s site) slipsAndDryRuns(t *testing.T) {
	leader, _, err := expect.Leader(t.Context(), s.east)
	lab.Must(t, err)
	call := func(route, body string, want int, text string) {
		t.Helper()
		code, reply, err := leader.API.Do(t.Context(), post, route, body)
		if err != nil || code != want || !strings.Contains(string(reply), text) {
			t.Errorf("%s with %.100q: %d %s, %v; want %d and %s", route, body, code, reply, err, want, text)
		}
	}
	s.create(t, "spared")
	s.follow(t, "Take a backup", nil)
	backup, err := os.ReadFile(s.file("east.backup"))
	lab.Must(t, err)
	bundle := func(fields string) string { return `{"backups": 1, ` + fields + "}\n" + string(backup) }
	s.setTTL(t, s.east, orders, "650") // for a restore to undo
	drill := canary.New(time.Now().Add(10 * time.Minute))
	call("/v1/drill/create", fmt.Sprintf(`{"canary": %q}`, drill), http.StatusOK, "")
	expect.Answers(t, s.west, "tenants/"+string(drill), drill.Mark())
	call("/v1/failover/move", fmt.Sprintf(`{"group": {"name": %q, "clusters": ["east"], "namespaces": [%[1]q]}}`, drill), http.StatusOK, "")
	before := s.state(t)

	const spared = `{"key": "acme/spared", "delete": true`
	toWest := fmt.Sprintf(`{"namespace": "acme/spared", "to": {"brokerServiceUrl": %q`, s.west.ServiceURL())
	for _, c := range []struct{ route, body, says string }{
		{"/v1/keys/write", spared + `, "vresion": 7}`, `did you mean \"version\"`},
		{"/v1/keys/write", spared + `, "dryRun": true, "dryRun": false}`, "given twice"},
		{"/v1/keys/write", spared + `} {"dryRun": true}`, "after top-level value"},
		{"/v1/keys/write?dryRun=true", spared + `}`, "only in its body"},
		{"/v1/restore", bundle(`"options": {"dry_run": true}`), `did you mean \"options.dryRun\"`},
		{"/v1/restore", bundle(`"dryRun": true`), "options.dryRun"},
		{"/v1/log/rebuild", bundle(`"options": {"dry_run": true}`), `did you mean \"options.dryRun\"`},
		{"/v1/migrate/switch", toWest + `, "dryRun": true}}`, "to.dryRun"},
		{"/v1/switches", `{"bypass": true, "check": true}`, "check"},
	} {
		call(c.route, c.body, http.StatusBadRequest, c.says)
	}
	for _, c := range []struct{ route, body, says string }{
		{"/v1/keys/write", spared + `, "dryRun": true}`, `"action":"delete"`},
		{"/v1/restore", bundle(`"options": {"dryRun": true}`), "message_ttl_in_seconds"},
		{"/v1/log/rebuild", bundle(`"options": {"dryRun": true}`), `"sources"`},
		{"/v1/log/compact", `{"dryRun": true}`, `"before"`},
		{"/v1/migrate/switch", toWest + `}, "dryRun": true}`, `"marks":true`},
		{"/v1/switches", `{"bypass": true, "dryRun": true}`, `{"bypass":true,"paused":[]}`},
		{"/v1/switches", `{"pause": "west", "dryRun": true}`, `{"bypass":false,"paused":["west"]}`},
		{"/v1/verify/repair", `{"rescan": true, "reread": ["west"], "dryRun": true}`, `"reread":["west"]`},
		{"/v1/failover/forget", fmt.Sprintf(`{"group": %q, "dryRun": true}`, drill), `"action":"delete"`},
		{"/v1/drill/remove", fmt.Sprintf(`{"canary": %q, "dryRun": true}`, drill), drill.Namespace()},
	} {
		call(c.route, c.body, http.StatusOK, c.says)
	}
	call("/v1/switches", `{"pause": "north", "dryRun": true}`, http.StatusConflict, "no link")
	call("/v1/switches", `{}`, http.StatusOK, `{"bypass":false,"paused":[]}`)
	s.unchanged(t, before)

	call("/v1/migrate/switch", toWest+"}}", http.StatusOK, `"marks":true`)
	before = s.state(t)
	call("/v1/migrate/reopen", `{"namespace": "acme/spared", "dryRun": true}`, http.StatusOK, `"lifts":true`)
	s.unchanged(t, before)
}

func (s site) unchanged(t *testing.T, before []any) {
	t.Helper()
	if after := s.state(t); !reflect.DeepEqual(before, after) {
		t.Errorf("east went from\n%v\nto\n%v", before, after)
	}
}

// state is the logs' lengths, and east's log id, documents and URLs for migrated clients.
func (s site) state(t *testing.T) []any {
	lengths := expect.Quiet(t, s.Clusters...)
	_, leader, err := expect.Leader(t.Context(), s.east)
	lab.Must(t, err)
	documents, err := expect.Documents(s.east)
	lab.Must(t, err)
	_, urls, err := s.east.Admin.Do(t.Context(), http.MethodGet, "/admin/v2/clusters/east/migrate", nil)
	lab.Must(t, err)
	return []any{lengths, leader.Log.ID, documents, string(urls)}
}
