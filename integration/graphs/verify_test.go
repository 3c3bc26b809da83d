//go:build integration

package graphs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/verify"
)

// proved waits until a leader has verified the link from a source, after a time.
// Its next round is then minutes away.
func proved(t *testing.T, from, to *lab.Cluster, after time.Time) {
	t.Helper()
	series := fmt.Sprintf(`geosync_link_last_verified_timestamp_seconds{from=%q,to=%q}`, from.Name, to.Name)
	expect.Soon(t, series+" moves", func() error {
		at, err := metric(t, leaderOf(t, to), series)
		if err == nil && at < float64(after.UnixMilli())/1000 {
			err = fmt.Errorf("it is %f", at)
		}
		return err
	})
}

func (f *federation) verify(t *testing.T, status int, flags string) (report verify.Report) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(f.run(t, status, "verify --output json "+flags)), &report))
	return report
}

func (w trio) verifyAndRepair(t *testing.T) {
	const edited, deleted = policies + "proof/edited", policies + "proof/deleted"
	// A repair must spread no delete, even where deletes are trusted.
	l := withDrift("west", "{deletes: trust}")
	l.links = append(l.links, "east -> hub")
	reloaded := w.reload(t, l)
	newNamespaces(t, w.east, "proof", []string{"edited", "deleted"}, w.west)
	proved(t, w.east, w.west, reloaded[w.west])

	w.taps[w.west].LoseEvents(t, policies+"proof/")
	secret := `{"offload_policies":{"s3ManagedLedgerOffloadCredentialSecret":"hunter2"},` + read(t, w.west, edited)[1:]
	lab.Must(t, w.west.Store.Put(edited, withTTL(secret, 41)))
	lab.Must(t, w.west.Store.Delete(deleted))

	report := w.verify(t, 1, "--repair --dry-run")
	if got := fmt.Sprint(report.Repairs); report.Equal || got != "[{west true []}]" {
		t.Errorf("a dry run gives %+v", report)
	}
	absent(t, w.west, deleted)

	out := w.run(t, 0, "verify --repair",
		"proof/deleted (drift): the store of west disagrees with its log the log has it, west does not",
		"message_ttl_in_seconds: the log has none, west has 41",
		`offload_policies/s3ManagedLedgerOffloadCredentialSecret: the log has none, west has "<redacted>"`,
		"The repair had west scan its store.", "No differences.")
	if strings.Contains(out, "hunter2") {
		t.Errorf("a credential shows:\n%s", out)
	}
	absent(t, w.west, deleted)
	w.run(t, 0, "holds reject proof/deleted --cluster west --yes", "would be put back")
	stores(t, w.west, deleted, "replication_clusters")
	stores(t, w.east, deleted, "replication_clusters")
	stores(t, w.east, edited, `"message_ttl_in_seconds":41`)
}
