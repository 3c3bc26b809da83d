package policy

import (
	"bytes"
	"encoding/json"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// MigrationProperty is the namespace's property that holds its Migration.
const MigrationProperty = "geosync.migration"

// Migration is all that is stored of one. It lies in the namespace, so that both
// clusters know of it, with no command running. Times are in Unix milliseconds.
type Migration struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Marked is the last change of green's topics before the mark, by the clock of its store.
	Marked int64 `json:"marked,omitempty"`
	// Checked is the time, by that clock, up to which green's subscriptions are known to miss nothing.
	Checked int64 `json:"checked,omitempty"`
	// Watched is blue's last gap in its watch before the mark. After a later one, its log may lack a subscription.
	Watched int64 `json:"watched,omitempty"`
	// Ended is when blue was found drained.
	Ended int64 `json:"ended,omitempty"`
}

// ReadMigration returns the zero Migration if a namespace has none.
func ReadMigration(znode []byte) (m Migration) {
	if !bytes.Contains(znode, []byte(MigrationProperty)) {
		return m
	}
	var namespace struct{ Properties map[string]string }
	_ = json.Unmarshal(znode, &namespace)
	if json.Unmarshal([]byte(namespace.Properties[MigrationProperty]), &m) != nil || m.From == "" || m.To == "" {
		return Migration{}
	}
	return m
}

// In returns a namespace's document with this migration.
func (m Migration) In(key Key, znode []byte) []byte {
	text, _ := json.Marshal(m) // these always encode
	value, _ := json.Marshal(string(text))
	return key.Edited(znode, merge.Units{document.Unit(PropertiesField, MigrationProperty): string(value)})
}
