//go:build integration

package mirror_test

import (
	"path/filepath"
	"testing"
	"time"

	"geosync/integration/internal/expect"
)

func (p pair) restore(t *testing.T) {
	topic := p.namespace(t, "restored", standby) + "t"
	p.furnish(t, topic)
	file := filepath.Join(t.TempDir(), "east.backup")
	p.run(t, 0, "backup --cluster east "+file)
	expect.Call(t, p.east, del, topic+"?force=true", nil)
	expect.Gone(t, p.west, topic+"/partitions")
	p.held(t, p.west, urlOf(topic))

	p.run(t, 0, "restore --cluster east --only acme/restored --yes "+file, "subscription:"+urlOf(topic)+"/keep")
	for _, c := range p.Clusters {
		isFurnished(t, c, topic)
	}
}

// The mirror takes a second look before it logs a delete, so the log still has these when the restore begins.
func (p pair) restoreAtOnce(t *testing.T) {
	in := p.namespace(t, "regretted", standby)
	p.furnish(t, in+"whole")
	p.furnish(t, in+"schema")
	file := filepath.Join(t.TempDir(), "east.backup")
	p.run(t, 0, "backup --cluster east "+file)
	expect.Call(t, p.east, del, schemasOf(in)+"schema/schema", nil)
	expect.Call(t, p.east, del, in+"whole?force=true", nil)

	p.run(t, 0, "restore --cluster east --only acme/regretted --yes "+file, "schemas:"+urlOf(in)+"schema", "policies:"+urlOf(in)+"whole/local")
	for _, c := range p.Clusters {
		isFurnished(t, c, in+"whole")
		isFurnished(t, c, in+"schema")
	}
	p.run(t, 0, "restore --cluster east --only acme/regretted --yes "+file, "Nothing differs")
}

func (p pair) revertAtOnce(t *testing.T) {
	topic := p.namespace(t, "reverted", standby) + "t"
	p.furnish(t, topic)
	since := time.Now().Format(time.RFC3339Nano)
	expect.Call(t, p.east, del, topic+"/subscription/keep", nil)

	key := "subscription:" + urlOf(topic) + "/keep"
	p.run(t, 0, "revert --cluster east --yes --since "+since+" "+key, "create "+key)
	for _, c := range p.Clusters {
		isFurnished(t, c, topic)
	}
}

func (p pair) undoSchemas(t *testing.T) {
	in := p.namespace(t, "numbered", standby)
	p.furnish(t, in+"deleted")
	p.furnish(t, in+"evolved")
	expect.Store(t, p.east, urlOf(in)+"deleted", "precious")
	file := filepath.Join(t.TempDir(), "east.backup")
	p.run(t, 0, "backup --cluster east "+file)
	restore := "restore --cluster east --only acme/numbered --yes " + file

	evolved := "schemas:" + urlOf(in) + "evolved"
	stays := evolved + ": brokers take back no version"
	since := time.Now().Format(time.RFC3339Nano)
	expect.Call(t, p.east, post, schemasOf(in)+"evolved/schema", record(id, note))
	p.run(t, 0, restore, "Nothing differs", "kept without --prune: 1 key")
	p.run(t, 1, restore+" --prune", stays)
	p.run(t, 1, "revert --cluster east --yes --since "+since+" "+evolved, stays)
	p.run(t, 0, "get --cluster east "+evolved, "note")

	deleted := "schemas:" + urlOf(in) + "deleted"
	renumbered := "Skipped " + deleted + ": its versions come back under other numbers"
	since = time.Now().Format(time.RFC3339Nano)
	for _, undo := range []string{"revert --cluster east --yes --since " + since + " " + deleted, restore} {
		expect.Call(t, p.east, del, schemasOf(in)+"deleted/schema", nil)
		p.run(t, 1, undo, "1 to create", renumbered)
		isFurnished(t, p.east, in+"deleted")
		p.run(t, 0, "sync --cluster east") // until the mirror has seen its upload, it would repeat it
	}
}
