package sidecar

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"geosync/internal/wait"
)

// The heap may grow by a quarter between collections, or by minGarbageBytes. Go's
// own rule would collect a small heap all the time, and let a large one double.
const (
	minGarbageBytes = 64 << 20
	minGCPercent    = 25
	// minHeapBytes is the least that Go applies the percentage to.
	minHeapBytes = 4 << 20
)

func gcPercent(liveBytes uint64) int {
	return int(max(minGCPercent, 100*minGarbageBytes/max(liveBytes, 2*minHeapBytes)))
}

// paceGC leaves the collector to an operator who has set GOGC.
func paceGC(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 0; os.Getenv("GOGC") == "" && wait.Beat(ctx, 250*time.Millisecond, nil); {
		if metrics.Read(live); gcPercent(live[0].Value.Uint64()) != percent {
			percent = gcPercent(live[0].Value.Uint64())
			debug.SetGCPercent(percent)
		}
	}
}
