package controls

import (
	"geosync/compaction/guard"
	"geosync/internal/api"
)

// CompactRoute has the leader compact its log now.
var CompactRoute = api.Route[guard.Request, guard.Compacted]{
	Path: "/v1/log/compact", Leader: true, Does: "Compacts the log.",
	Names: func(r guard.Request, _ guard.Compacted) []any { return []any{"dryRun", r.DryRun} },
}
