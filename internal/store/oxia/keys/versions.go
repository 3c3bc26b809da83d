package keys

import (
	"hash/crc32"

	"geosync/internal/store/oxia/wire"
)

// A lease numbers its own writes, far above Oxia's. While a shard is split, Oxia replays the latest writes
// on each half under new numbers, and there drops an acknowledged one that expects an old number.
const firstOwnVersion = 1 << 62

// ownAfter returns a version of a lease's own that lies so far above another.
func ownAfter(version, steps int64) *int64 { return new(max(version, firstOwnVersion) + steps) }

// writeSteps lie between two intents: one for their writes, and one to finish the creates.
const writeSteps = 2

// claimSteps is a random leap, so that versions do not come round again after a restore.
func claimSteps(name string) int64 { return writeSteps + int64(crc32.ChecksumIEEE([]byte(name))) }

// Progress returns the last of a shard's own versions among some changes, or 0. Those rise with its writes.
func Progress(changes []*wire.Change) (last int64) {
	for _, change := range changes {
		if version := change.Event.GetVersion(); version < firstOwnVersion {
			last = max(last, version)
		}
	}
	return last
}
