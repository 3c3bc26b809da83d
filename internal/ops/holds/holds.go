// Package holds shows operators the changes that wait, and the edits that
// lost. Its JSON names are a contract with scripts.
package holds

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
)

// Hold is one key whose znode is kept apart from its replicated state.
type Hold struct {
	Key    string `json:"key"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Effect says what approval would do, or what the key waits for.
	Effect     string `json:"effect"`
	Approvable bool   `json:"approvable"`
	// Rejection says what rejecting it would do.
	Rejection string `json:"rejection"`
	// Unclear says that a revocation will not settle by itself.
	Unclear bool `json:"unclear,omitempty"`
	// Separable says that it is a first join, which `holds separate` can answer.
	Separable bool `json:"separable,omitempty"`
	// SeparatedOn names the clusters that keep it apart.
	SeparatedOn []string `json:"separatedOn,omitempty"`
	// Fix has what ends a hold for something missing.
	Fix []string `json:"fix,omitempty"`
	// Usage is nil where no topic is in danger or joined, or the broker did not answer.
	Usage *admin.Usage `json:"usage,omitempty"`
	// Loss is nil where the change lowers no limit.
	Loss   *policy.Loss          `json:"loss,omitempty"`
	From   string                `json:"from,omitempty"`
	Time   time.Time             `json:"time,omitzero"`
	Seen   string                `json:"seen"`
	Fields []document.Difference `json:"fields"` // from the znode to the replicated state
}

// Seen names a list of holds as it was shown. That of one hold is its own.
func Seen(holds []Hold) string {
	if len(holds) == 1 {
		return holds[0].Seen
	}
	sum := sha256.New()
	for _, h := range holds {
		fmt.Fprintf(sum, "%q %s\n", h.Path, h.Seen)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// Matches reports whether a pattern chooses a key. One with a wildcard is a glob
// of tenants or namespaces and takes all under them, and "*" takes every key.
// A topic's URL or key takes all that is mirrored of it.
func Matches(pattern string, key policy.Key) bool {
	if pattern == "" || pattern == "*" || key.Path == keyname.Path(pattern) {
		return true
	}
	if topic := strings.TrimPrefix(pattern, "topic:"); key.Kind.IsMirrored() && slices.Contains([]string{keyname.TopicOf(key), policy.WholeTopic(keyname.TopicOf(key))}, topic) {
		return true
	}
	return strings.ContainsAny(pattern, "*?[") && (key.Under(pattern) || matchesTopic(pattern, key))
}

// matchesTopic takes a glob of topics' names, with or without their domain.
func matchesTopic(glob string, key policy.Key) bool {
	name, _ := url.QueryUnescape(key.Topic) // what is not encoded has no name to match
	matches, _ := path.Match(strings.TrimPrefix(glob, key.Domain+"://"), key.Namespace+"/"+name)
	return matches && name != ""
}
