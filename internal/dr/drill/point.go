package drill

import (
	"slices"
	"time"
)

// maxNamedKeys bounds the keys that a report names.
const maxNamedKeys = 20

// RecoveryPoint is what the target lacked when isolation began.
type RecoveryPoint struct {
	// Seconds reaches back to the last moment of the source that the target is
	// known to have had whole. It is 0 if nothing was missing.
	Seconds float64 `json:"seconds"`
	// Changes is the canary's writes, plus one for each other key.
	Changes      int      `json:"changes"`
	CanaryWrites int      `json:"canaryWrites"`
	OtherKeys    int      `json:"otherKeys"`
	Keys         []string `json:"keys"` // the first of the others
}

// beat is one numbered write of the canary on the source. Links keep the order
// of a log, so a target that has a beat has all that the source had when it was sent.
type beat struct{ sent, acknowledged time.Time }

// recoveryPoint takes the beats in their order, the number of the last that had
// arrived, and the other keys that had not.
func recoveryPoint(beats []beat, arrived int, isolated time.Time, others []string) RecoveryPoint {
	others = slices.Compact(slices.Sorted(slices.Values(others)))
	p := RecoveryPoint{OtherKeys: len(others), Keys: append([]string{}, others[:min(len(others), maxNamedKeys)]...)}
	arrived = min(arrived, len(beats)-1)
	for _, b := range beats[arrived+1:] {
		if !b.acknowledged.After(isolated) {
			p.CanaryWrites++
		}
	}
	p.Changes = p.CanaryWrites + p.OtherKeys
	if p.Changes > 0 {
		p.Seconds = seconds(isolated.Sub(beats[arrived].sent))
	}
	return p
}
