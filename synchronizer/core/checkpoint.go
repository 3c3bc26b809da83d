package core

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"geosync/cluster"
	"geosync/policy"
)

const checkpointVersion = 1

// Checkpoint says how much of the log the store holds. It is written with
// the data or after it, so a restored store rewinds it too. Above Applied a
// record may still have to be applied; at or below it, a znode that differs from its
// record has drifted.
type Checkpoint struct {
	Version int                       `json:"version"`
	Log     string                    `json:"log"`
	Applied uint64                    `json:"applied"`
	Cursors map[string]cluster.Cursor `json:"cursors"`
	// Scope is the fingerprint of the policy.Scope that every doc was decided under.
	Scope string `json:"scope,omitempty"`
	// Skipped is set while records at or below Applied are still to be applied by a later release.
	Skipped Skipped `json:"skipped,omitzero"`
	// Lost says why no term may use the log again.
	Lost string `json:"lost,omitempty"`
}

// Skipped stands for the records after a sequence whose kind comes after Kinds.
type Skipped struct {
	After uint64      `json:"after"`
	Kinds policy.Kind `json:"kinds"`
}

// DecodeCheckpoint reads a stored checkpoint. Nil gives one with no Log.
func DecodeCheckpoint(data []byte) (Checkpoint, error) {
	c := Checkpoint{Version: checkpointVersion}
	if data != nil {
		c.Version = 0
		err := json.Unmarshal(data, &c)
		if c.IsNewer() {
			return c, stopped("the checkpoint has format %d, and this geosync reads up to %d: upgrade it", c.Version, checkpointVersion)
		}
		if err != nil || c.Version < 1 || c.Log == "" {
			return c, stopped("the checkpoint in the store is damaged")
		}
	}
	if c.Cursors == nil {
		c.Cursors = map[string]cluster.Cursor{}
	}
	return c, nil
}

// IsNewer reports whether a later release wrote the checkpoint.
func (c Checkpoint) IsNewer() bool { return c.Version > checkpointVersion }

// Encode returns the checkpoint as the store keeps it.
func (c Checkpoint) Encode() []byte {
	c.Version = checkpointVersion
	data, _ := json.Marshal(c) // strings and numbers always encode
	return data
}

// fingerprint is empty for the scope that changes no doc.
func fingerprint(scope policy.Scope) string {
	if len(scope.Local) == 0 && scope.RateLimitsFrom == "" {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", scope.Local, scope.RateLimitsFrom))
	return hex.EncodeToString(sum[:8])
}
