package sidecar

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"geosync/internal/wait"
)

// The heap may grow by a third between collections, or by minGarbageBytes. Go's
// own rule would collect a small heap all the time, and let a large one double.
const (
	minGarbageBytes = 64 << 20
	minGCPercent    = 33
	// minHeapBytes is the least that Go applies the percentage to.
	minHeapBytes = 4 << 20

	memoryPoll = 500 * time.Millisecond
	// restingBytes is the most that a sidecar at rest allocates from one poll to the next.
	restingBytes = 1 << 20
)

func gcPercent(liveBytes uint64) int {
	return int(max(minGCPercent, 100*minGarbageBytes/max(liveBytes, 2*minHeapBytes)))
}

// bursts finds the end of a scan or a catch-up, whose memory Go would keep for minutes.
type bursts struct{ polled, ended uint64 } // the bytes that had been allocated by then

// over asks for at most one collection for each that the work itself caused.
func (b *bursts) over(allocated, live uint64) bool {
	over := allocated-b.polled < restingBytes && allocated-b.ended > max(live, minGarbageBytes)
	b.polled = allocated
	if over {
		b.ended = allocated
	}
	return over
}

// paceGC leaves the collector to an operator who has set GOGC.
func paceGC(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var work bursts
	for percent := 0; os.Getenv("GOGC") == "" && wait.Beat(ctx, memoryPoll, nil); {
		metrics.Read(samples)
		live := samples[0].Value.Uint64()
		if gcPercent(live) != percent {
			percent = gcPercent(live)
			debug.SetGCPercent(percent)
		}
		if work.over(samples[1].Value.Uint64(), live) {
			debug.FreeOSMemory()
		}
	}
}
