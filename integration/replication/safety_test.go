//go:build integration

package replication_test

import (
	"testing"

	"geosync/integration/internal/expect"
)

// safety leaves holds behind, so it follows the steps that count them.
func (p pair) safety(t *testing.T) {
	expect.SideBySide(t, map[string]func(*testing.T){
		"a consumer misses nothing after partitions grow":   p.partitionsGrow,
		"a rejected delete is undone":                       p.rejectedDelete,
		"a setting waits where it would destroy":            p.destructiveSettings,
		"a setting that harms nothing arrives":              p.harmlessSettings,
		"a change waits for what it refers to":              p.references,
		"without topic policies, no topic outlasts a leave": p.leaveDeletes,
	})
	t.Run("an approved delete leaves nothing", p.approvedDelete)
	if expect.Slow {
		t.Run("empty topics are swept", p.sweep)
	}
	t.Run("a key that is made again inherits nothing", p.inheritsNothing)
	if expect.Slow {
		t.Run("an approved leave costs the peer nothing", p.leaveByDefault)
	}
	t.Run("nothing crosses a held join", p.closedJoin)
	t.Run("namesakes are separated", p.separation)
	t.Run("a merge gives only what somebody wrote", p.merges)
	t.Run("a dry run decides nothing", p.dryRun)
	t.Run("get, put and delete", p.getPutDelete)
	t.Run("conflicts", p.conflicts)
	t.Run("no credential shows", p.noCredentialShows)
}
