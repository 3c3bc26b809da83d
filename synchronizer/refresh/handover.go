package refresh

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// handover is what a beacon keeps for the next leader.
type handover struct {
	log    string
	floor  uint64               // every broker has the log up to here
	listed map[string]time.Time // when each that counts for that was last active
}

// beacon returns a value that is new each time.
func (h handover) beacon() string {
	value := fmt.Sprintf("%s %d %s", h.log, h.floor, rand.Text())
	for _, name := range slices.Sorted(maps.Keys(h.listed)) {
		value += fmt.Sprintf(" %s@%d", name, h.listed[name].Unix())
	}
	return value
}

// handoverIn takes what it cannot read as 0, which is always safe.
func handoverIn(beacon, log string) handover {
	h, parts := handover{log: log, listed: map[string]time.Time{}}, strings.Fields(beacon)
	if len(parts) < 3 || parts[0] != log {
		return h
	}
	h.floor, _ = strconv.ParseUint(parts[1], 10, 64)
	for _, part := range parts[3:] {
		name, at, _ := strings.Cut(part, "@")
		seconds, _ := strconv.ParseInt(at, 10, 64)
		h.listed[name] = time.Unix(seconds, 0)
	}
	return h
}
