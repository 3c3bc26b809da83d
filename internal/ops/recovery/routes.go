// Package recovery takes backups, restores them, and rebuilds a lost log. Its
// JSON names are a contract with scripts.
package recovery

import (
	"geosync/compaction/backup"
	"geosync/internal/api"
	"geosync/internal/ops/change"
)

// The routes.
var (
	BackupRoute = api.Route[struct{}, backup.Backup]{
		Path: "/v1/backup", Leader: true, Does: "Gives a backup, with its secrets.",
	}
	MemoryRoute = api.Route[struct{}, backup.Bundle[struct{}]]{
		Path: "/v1/log/memory", Does: "Gives this sidecar's memory of the log, with its secrets, for a rebuild.",
	}
	RebuildRoute = api.Route[backup.Bundle[RebuildOptions], Rebuilt]{
		Path: "/v1/log/rebuild", Does: "Replaces a lost log.",
		Names: func(b backup.Bundle[RebuildOptions], _ Rebuilt) []any {
			return []any{"without", b.Options.Without, "dryRun", b.Options.DryRun}
		},
	}
	RestoreRoute = api.Route[backup.Bundle[RestoreOptions], Restored]{
		Path: "/v1/restore", Leader: true, Does: "Rolls keys back to a backup.",
		Names: func(b backup.Bundle[RestoreOptions], r Restored) []any {
			return []any{"only", b.Options.Only, "prune", b.Options.Prune, "dryRun", b.Options.DryRun, "written", r.Written}
		},
	}
)

// RebuildOptions go with the backups that a rebuild draws on.
type RebuildOptions struct {
	DryRun bool `json:"dryRun"`
	// Without names the linked clusters that the operator does without. Unless
	// this cluster's own records are complete, each of the others must be there.
	Without []string `json:"without,omitempty"`
}

// Rebuilt says what a rebuild does.
type Rebuilt struct {
	Cluster string          `json:"cluster"`
	Sources []backup.Header `json:"sources"`
	// Complete says that the sources hold every write that the store has applied.
	Complete bool `json:"complete"`
	// Needs names the linked clusters whose records are missing from the sources.
	Needs   []string        `json:"needs"`
	Keys    int             `json:"keys"`
	Changes []change.Change `json:"changes"`
	Log     string          `json:"log,omitempty"` // the new log's id, once it is made
}

// RestoreOptions go with the backup to restore.
type RestoreOptions struct {
	DryRun bool   `json:"dryRun"`
	Only   string `json:"only,omitempty"` // a glob of tenants or namespaces
	Prune  bool   `json:"prune"`
	// Reviewed, if set, is the Plan of an earlier dry run that must still hold.
	Reviewed string `json:"reviewed,omitempty"`
}

// Restored says what a restore does.
type Restored struct {
	Backup  backup.Header   `json:"backup"`
	Plan    string          `json:"plan"`
	Changes []change.Change `json:"changes"`
	// Newer counts the keys that only Prune would delete.
	Newer   int `json:"newer"`
	Written int `json:"written"`
}
