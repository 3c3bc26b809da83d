//go:build integration

package logs_test

import (
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/store"
)

func (s site) restore(t *testing.T) {
	const topic = "persistent://acme/busy/events"
	s.create(t, "deleted")
	s.setTTL(t, s.east, orders, "600")
	s.follow(t, "Take a backup", nil)
	if info, err := os.Stat(s.file("east.backup")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup: %v, %v; want it private", info, err)
	}

	s.setTTL(t, s.west, orders, "1")
	s.create(t, "idle", "busy")
	expect.Store(t, s.east, topic, "precious")
	expect.Call(t, s.east, del, "namespaces/acme/deleted", nil)
	expect.Gone(t, s.west, "namespaces/acme/deleted")
	before := expect.Quiet(t, s.Clusters...)
	s.Ends(t, 1, "head -c -1 east.backup > cut; geosync restore cut --cluster east", "cut off")
	s.Ends(t, 1, "geosync restore east.backup --cluster west", `a backup of cluster "east"`)
	s.Ends(t, 1, "echo no | geosync restore east.backup --cluster east", "nothing was changed")
	if after := expect.Quiet(t, s.Clusters...); !maps.Equal(before, after) {
		t.Errorf("refused restores took the logs from %v to %v", before, after)
	}

	expect.Says(t, s.follow(t, "Roll back to a backup", nil), "message_ttl_in_seconds: 1 -> 600", "Restored 1 key.")
	expect.Answers(t, s.west, orders+"/messageTTL", "600")
	expect.Gone(t, s.east, "namespaces/acme/deleted")

	expect.Says(t, s.Ends(t, 0, "geosync restore east.backup --cluster east"), "+ create acme/deleted", "without --prune: 2 keys")
	expect.Answers(t, s.west, "namespaces/acme/deleted", "east")
	s.Ends(t, 1, "geosync restore east.backup --cluster east --prune", "- delete acme/idle", "Skipped acme/busy")
	expect.Gone(t, s.west, "namespaces/acme/idle")
	expect.Stored(t, s.east, topic, "precious")
}

func (s site) lostLedger(t *testing.T) {
	gateways := []expect.Writer{expect.NewWriter(t, s.east, 0), expect.NewWriter(t, s.east, 1)}
	s.create(t, "gone", "gone-unseen")
	expect.Call(t, s.east, del, "namespaces/acme/gone", nil)
	expect.Gone(t, s.west, "namespaces/acme/gone")
	s.Cut("east", "west") // so that these writes are in east's log alone
	expect.Call(t, s.east, del, "namespaces/acme/gone-unseen", nil)
	expect.Call(t, s.east, post, orders+"/messageTTL", "700")
	expect.DeleteLedger(t, s.east, expect.OpenLedger)
	s.awaitLoss(t)
	expect.Call(t, s.west, post, orders+"/maxProducersPerTopic", "7")
	lab.Must(t, s.Heal("east", "west"))

	expect.Says(t, s.follow(t, "The log is lost", expect.Steps{"geosync status": func() {
		// Every sidecar takes writes at once, though only one did the work.
		for i, write := range gateways {
			lab.Must(t, write(store.Create, fmt.Sprint("/admin/resourcegroups/after-", i), []byte("{}")))
		}
		expect.Quiet(t, s.Clusters...) // west may have yet to dial again
		s.Ends(t, 0, "geosync status")
	}}), "These hold every write", "Nothing differs")
	expect.Answers(t, s.west, orders+"/messageTTL", "700")
	expect.Answers(t, s.east, orders+"/maxProducersPerTopic", "7")
	s.setTTL(t, s.east, orders, "701")
	for _, c := range s.Clusters {
		expect.Gone(t, c, "namespaces/acme/gone")
		expect.Gone(t, c, "namespaces/acme/gone-unseen")
		expect.Holds(t, c, 0)
	}
}

func (s site) noMemory(t *testing.T) {
	s.create(t, "deleted-since", "deleted-unseen", "behind")
	s.follow(t, "Take a backup", nil)
	expect.Call(t, s.east, del, "namespaces/acme/deleted-since", nil)
	expect.Quiet(t, s.Clusters...)
	s.Cut("east", "west")
	expect.Call(t, s.east, del, "namespaces/acme/deleted-unseen", nil)
	expect.Call(t, s.east, post, orders+"/messageTTL", "800")
	expect.Call(t, s.east, put, "namespaces/acme/made-unseen", "{}")
	expect.Call(t, s.west, post, "namespaces/acme/behind/messageTTL", "900")
	for _, sidecar := range s.east.Sidecars {
		sidecar.Kill()
	}
	expect.Call(t, s.east, del, expect.LogPath(s.east)+"?force=true", nil)
	lab.Must(t, s.east.StartSidecars())
	s.awaitLoss(t)
	lab.Must(t, s.Heal("east", "west"))

	expect.Says(t, s.follow(t, "The log is lost, and the sidecars were restarted", expect.Steps{"geosync holds approve": func() {
		// Until the operator chooses, nothing has moved, and nothing has come back.
		expect.Quiet(t, s.Clusters...)
		expect.Gone(t, s.east, "namespaces/acme/deleted-unseen")
		expect.Answers(t, s.west, "namespaces/acme/deleted-unseen", "east")
		expect.Holds(t, s.east, 2)
		s.Ends(t, 0, "geosync holds reject acme/deleted-unseen --cluster east")
		s.Ends(t, 0, "geosync holds approve '*' --cluster east")
	}}), "! hold acme/deleted-unseen", "! hold acme/orders", "! hold acme/behind", "= adopt acme/made-unseen", "3 to hold")
	for _, c := range s.Clusters {
		expect.Answers(t, c, orders+"/messageTTL", "800")
		expect.Answers(t, c, "namespaces/acme/behind/messageTTL", "900")
		expect.Answers(t, c, "namespaces/acme/made-unseen", "east")
		expect.Gone(t, c, "namespaces/acme/deleted-since")
		expect.Gone(t, c, "namespaces/acme/deleted-unseen")
		expect.Holds(t, c, 0)
	}
	expect.Equal(t, s.east, s.west, "/acme")
}

// revert undoes a delete that compaction has since removed from the snapshot.
func (s site) revert(t *testing.T) {
	const namespace = "namespaces/acme/reverted"
	s.create(t, "reverted")
	s.setTTL(t, s.east, namespace, "3600")
	since := time.Now().Format(time.RFC3339Nano)
	s.setTTL(t, s.east, namespace, "7200")
	expect.Call(t, s.east, del, namespace, nil)
	s.Ends(t, 0, "geosync log compact --cluster east")
	s.Ends(t, 0, "geosync changes acme/reverted --cluster east", "by the broker at 127.0.0.1", "message_ttl_in_seconds: 3600 -> 7200", "deleted acme/reverted")
	s.Ends(t, 0, "geosync revert acme/reverted --cluster east --since "+since, "+ create acme/reverted", "Reverted 1 key.")
	expect.Answers(t, s.west, namespace+"/messageTTL", "3600")
}
