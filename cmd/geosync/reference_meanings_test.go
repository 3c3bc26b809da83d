package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// meaning explains some fields of a command's JSON, whose names have spaces between them.
type meaning struct{ fields, text string }

var meanings = map[string][]meaning{
	"backup": {
		{"log sequence", "The log's id, and the record as of which the backup was taken."},
	},
	"bypass off": {
		{"paused", "The sources of the paused links into this cluster."},
	},
	"changes": {
		{"keptSince", "Changes that were applied before it may be missing."},
		{"omitted", "The older ones beyond 10,000."},
		{"time by", "When it was made and, on this cluster, by which caller or broker."},
		{"sequence applied", "Its record in this cluster's log, and when that was written."},
	},
	"init": {
		{"shared", "The clusters of each store that several use."},
	},
	"retire": {
		{"inFile", "The file still has the cluster that is gone."},
	},
	"revert": {
		{"chosen", "How many changes the pattern and the times choose."},
		{"left", "What stays, each with the later change. With no `field`, that is the whole key."},
	},
	"split": {
		{"step", "What is to be done next: `begin`, `start`, `fill`, `move`, `end`, or else `done`."},
	},
	"check": {
		{"clusters", "Each has its defaults filled in, and the `local` and `writeConcern` rules that apply to it."},
		{"retentionIfLoss", "True where the file leaves `retention` out."},
		{"links", "One for each direction."},
		{"mirror", "Absent if the file leaves it to the failover groups."},
		{"key route", "For a `relayed` finding, an example and the way that it takes."},
	},
	"conflicts": {
		{"key path", "Pulsar's name for the key, and its znode."},
		{"winner", "Null for a delete."},
		{"clusters", "Those that list the conflict."},
	},
	"delete": {
		{"action", "`create`, `update`, `delete`, `adopt` (only the store has it), `hold` or `skip`."},
		{"note", "Why it is held or skipped."},
		{"token", "For `sync --token`. A write during a bypass has none."},
	},
	"doctor": {
		{"notes", "The brokers' releases, and what could not be checked."},
		{"step", "Of a cluster: `not running`, `observing`, `watching`, `moving brokers`, `finishing`, `done`, `splitting`, `sharing a store`, `sharing its store` or `unknown`."},
	},
	"drill": {
		{"format version", "`geosync-drill` and 1."},
		{"passed", "False after a dry run, when `failures` is empty if the drill can start."},
		{"geosync config", "The command's version, and its file's fingerprint."},
		{"recoveryTimeSeconds recoveryPoint convergenceSeconds", "Null if not measured. All but a missing key's age are by the command's clock."},
		{"changes", "The sum of `canaryWrites` and `otherKeys`. `keys` names up to 20 of the latter."},
		{"rto rpo", "Null if not given."},
		{"outcome", "`passed`, `failed` or `skipped`."},
		{"warnings", "What makes the figures less sure, such as stalled writes, holds, or another route that does not flow."},
	},
	"failover check": {
		{"ready", "There is no blocker."},
		{"active", "The cluster that the clients are sent to now."},
		{"behind", "One for each link into the cluster. `currentAsOf` and `seconds` are absent if unknown."},
		{"notes", "What was left out, such as a peer that does not answer or has no direct link."},
	},
	"failover to": {
		{"unconfirmed", "The sidecars that did not confirm the decision in time."},
		{"backlogs uncounted", "What stays unread on the cluster that the clients leave, or why that is not known. A batch is one entry."},
	},
	"history": {
		{"compacted", "Earlier events may be gone."},
		{"sequence time", "The record, and when this cluster logged it."},
		{"action", "`created`, `updated`, `deleted`, `held`, `unchanged` (no setting changed here) or `compacted` (the oldest record left)."},
		{"writes", "Those that are new in the record. A decision on a hold and an edit of a local field have none."},
		{"hold", "The [reason](holds.md#reasons) why the key is held."},
	},
	"holds": {
		{"seen", "The ID for `--seen`: of all that the pattern chose, or of one hold. With `--dry-run`, a decision prints this listing too."},
		{"effect rejection", "What approval would do or what the key waits for, and what rejection would do."},
		{"separable", "It is a first join, which `holds separate` can answer."},
		{"separated separatedOn", "The keys that are kept apart, and the clusters that do so."},
		{"fix", "For `missing`, how to make what is lacking: the record of each of several `replication_clusters` or of a tenant's " +
			"`allowedClusters` (except in a first join), or what `resource_group_name`, `entryFilters` or `persistence` needs."},
		{"usage", "The topics in danger, if the broker answered."},
		{"loss", "For `retention`, what would go: a backlog, by `message_ttl_in_seconds` or an evicting `backlog_quota_map`; " +
			"retained messages or a topic that only they keep, by `retention_policies`; " +
			"subscriptions, by `subscription_expiration_time_minutes`; or topics, by `inactive_topic_policies`."},
		{"partial", "The figures are lower bounds."},
	},
	"holds approve": {
		{"error", "Why the hold was left as it is."},
		{"hold", "What the key waits for now."},
	},
	"log compact": {
		{"after", "Absent in a dry run."},
		{"superseded", "The messages that compaction would remove, old barriers included."},
		{"rawMessages rawBytes", "What no compaction has covered."},
	},
	"log dump": {
		{"position bytes", "`LEDGER:ENTRY:SLOT`, and the payload's size."},
		{"kind", "`document`, `tombstone`, `hidden` (a living key that is not shown here), `barrier`, or `unreadable` with an `error`."},
		{"next", "For `--from`, if the dump stopped before the head that the log had at its start."},
	},
	"log rebuild": {
		{"complete", "The sources have every write that the store has applied."},
		{"needs", "The linked clusters whose records the sources lack."},
	},
	"migrate": {
		{"done", "Every namespace is drained. The document comes at the end, and the plan and steps go to standard error."},
		{"backlog", "In entries."},
		{"subscription", "Empty for the backlog of geo-replication."},
	},
	"plan": {
		{"replication", "The namespaces whose messages would start to go `to` other clusters."},
		{"missingRecords", "The clusters with no record here, each with a key that names it."},
		{"conflicts", "How many changed keys would have one."},
		{"unfit", "Set if the brokers are of an unsupported release."},
	},
	"restore": {
		{"plan", "An ID of the changes. Given to the route as `reviewed`, it refuses any others."},
		{"newer", "How many keys only `--prune` would delete."},
	},
	"status": {
		{"healthy", "`failures` is empty."},
		{"status", "A sidecar's answer to `GET /v1/status`."},
		{"role", "`leader`, `standby`, or `starting` while it neither leads nor knows a leader."},
		{"time", "The sidecar's clock."},
		{"config configError", "A fingerprint of what all sidecars' files should share, and why the last reload changed nothing."},
		{"ready reason", "Whether a write would be accepted there, whatever the peers' state, and if not, why."},
		{"leader", "The leader's API URL, if it is known."},
		{"holds conflicts", "Numbers of keys."},
		{"problems", "Up to 100 keys that cannot be applied or logged."},
		{"stale checking watchless", "Why brokers [may be stale](gateway.md#stale-brokers), whether a new leader is still finding that out, and the brokers that it refreshes."},
		{"longTimeouts", "The sessions that would outlast an outage of all sidecars."},
		{"gateway", "Absent if the sidecar only watches the store."},
		{"links", "In a sidecar's status, the incoming ones, which only a leader has. At the top, every direction in the file."},
		{"state", "`connecting`, `catching-up`, `up`, `down`, `paused` or `stopped`."},
		{"lastContact", "When the source last answered this leader."},
		{"lagSeconds", "How long the link has been behind its source's head, or 0."},
		{"lagRecords", "The source's records that are read and not yet applied."},
		{"sequence", "Of a link, the source's last record that is applied here."},
		{"currentAsOf", "When the source last had nothing that is missing here. Absent until the link has caught up under this leader."},
		{"overruled down", "The decisions that lost, and for each cluster those that vote it down."},
		{"unread backlogs", "The entries that a group's clients have left on a cluster, and up to 100 of their subscriptions."},
		{"peers lacks", "The [in-sync set](consistency.md#the-in-sync-set), and how many keys each peer lacks. Absent without write concerns."},
	},
	"sync": {
		{"key holds", "The token's key, and how many holds the cluster has."},
	},
	"verify": {
		{"equal", "Every link was compared, and none differs. After a repair, the document is of the second verification."},
		{"error", "Why the link could not be compared."},
		{"stale", "The brokers that may not serve what their stores hold."},
		{"cluster cause", "The cluster that is wrong, and [why](operations.md#verify)."},
		{"missing extra", "Only one side has the key."},
		{"expected", "From the cluster's own log for `drift`, and otherwise from the source."},
		{"repairs", "The stores that are scanned and the sources that are read again, or would be in a dry run."},
	},
}

var fieldName = regexp.MustCompile(`\w+`)

func writeMeanings(t *testing.T, page *strings.Builder, command, outline string) {
	if len(meanings[command]) == 0 {
		return
	}
	printedFields := fieldName.FindAllString(outline, -1)
	page.WriteString("\n| Field | Meaning |\n|---|---|\n")
	for _, m := range meanings[command] {
		var names []string
		for name := range strings.FieldsSeq(m.fields) {
			if !slices.Contains(printedFields, name) {
				t.Errorf("meanings has the field %s, which %s does not print", name, command)
			}
			names = append(names, code(name))
		}
		writeRow(page, strings.Join(names, ", "), m.text)
	}
}

// dryRuns has what each route answers to a dry run.
var dryRuns = map[string]string{
	"/v1/drill/remove":    "The keys to delete, as `changes`.",
	"/v1/failover/forget": "The keys to delete, as `changes`.",
	"/v1/failover/move":   "The `changes` and `blockers`. Like the move, it sends a message through a scratch topic.",
	"/v1/grant":           "The `rights` that each role would get.",
	"/v1/holds/decide":    "For each key, the `effect` or the `error`.",
	"/v1/holds/separate":  "For each key, the `effect` or the `error`.",
	"/v1/keys/write":      "The change.",
	"/v1/log/compact":     "The size of the log, as `before`.",
	"/v1/log/rebuild":     "The `changes`.",
	"/v1/migrate/reopen":  "Whether it `lifts` a mark, and the `topics` to load meanwhile.",
	"/v1/migrate/switch":  "Whether it `marks` the namespace, and the URLs for migrated clients before and after, as `from` and `to`.",
	"/v1/restore":         "The `changes`.",
	"/v1/retire":          "The `changes`.",
	"/v1/revert":          "The `changes`, and what is `left`.",
	"/v1/switches":        "`bypass` and `paused`, as they would stand.",
	"/v1/verify/repair":   "`rescan`, and those sources in `reread` that have a link into this cluster.",
}

func writeDryRuns(t *testing.T, page *strings.Builder, routes []string) {
	if described := slices.Sorted(maps.Keys(dryRuns)); !slices.Equal(described, routes) {
		t.Errorf("dryRuns has %v, but these routes take dryRun: %v", described, routes)
	}
	startTable(page, "Dry runs", "The other routes only read, add, or act on a drill's canary, and refuse `dryRun`.", "Route", "A dry run gives")
	for _, route := range routes {
		writeRow(page, code(route), dryRuns[route])
	}
}
