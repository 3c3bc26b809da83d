package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"geosync/policy"
)

// Filter chooses the keys that cross a link. Its globs are "tenant" or
// "tenant/namespace", each part in the syntax of path.Match; a malformed one
// matches nothing. The zero Filter allows all that replicates by default.
type Filter struct {
	Include, Exclude []string
	// Without names the kinds that stay behind. With a kind, it names those under it.
	Without []policy.Kind
	// OptIn names the optional paths that cross.
	OptIn []string
}

// Allows reports whether a key crosses the link. Exclude wins over Include.
// The parent of an allowed key is always allowed, or the key could never show.
func (f Filter) Allows(key policy.Key) bool {
	if key.Kind.IsControl() {
		return true // all clients must get one answer
	}
	if _, ok := policy.ParseKey(key.Path, f.OptIn...); !ok || slices.Contains(f.Without, key.Kind) {
		return false
	}
	if key.Tenant == "" {
		// Any namespace may name it.
		return true
	}
	for _, glob := range f.Exclude {
		if key.Under(glob) {
			return false
		}
	}
	for _, glob := range f.Include {
		if key.Kind == policy.Tenant {
			glob, _, _ = strings.Cut(glob, "/")
		}
		if key.Under(glob) {
			return true
		}
	}
	return len(f.Include) == 0
}

// IsOpen reports whether all that replicates crosses.
func (f Filter) IsOpen() bool { return len(f.Include)+len(f.Exclude)+len(f.Without) == 0 }

// Fingerprint identifies the filter, whatever the order of its globs, and is
// empty for no filter. A cursor is good only for the filter it was read under.
func (f Filter) Fingerprint() string {
	if f.IsOpen() && len(f.OptIn) == 0 {
		return ""
	}
	text := fmt.Append(nil, slices.Sorted(slices.Values(f.Without)))
	for _, globs := range [][]string{f.Include, f.Exclude, f.OptIn} {
		for _, glob := range slices.Compact(slices.Sorted(slices.Values(globs))) {
			text = fmt.Appendf(text, "%d:%s", len(glob), glob)
		}
		text = append(text, ';')
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
