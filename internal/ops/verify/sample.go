package verify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"geosync/cluster"
	"geosync/configs"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// rules say what a link should make equal.
type rules struct {
	cluster.Link
	from, to policy.Scope
	// secret goes into each digest, so that a reader cannot test a guess against one. It is of this term of the source.
	term, secret string
}

func rulesOf(cfg *configs.Config, link cluster.Link) rules {
	from, _ := cfg.Cluster(link.From)
	to, _ := cfg.Cluster(link.To)
	return rules{Link: link, from: from.Scope, to: to.Scope}
}

func (r rules) fingerprint() string {
	return digest(r.Filter.Fingerprint(), fmt.Sprintf("%q %q %q %q", r.from.Local, r.from.RateLimitsFrom, r.to.Local, r.to.RateLimitsFrom))
}

// settings returns nil for no document. An empty znode is a container.
func settings(key policy.Key, doc []byte) merge.Units {
	if len(doc) == 0 {
		return nil
	}
	return key.Settings(doc)
}

// shared drops the settings that either end keeps to itself.
func (r rules) shared(key policy.Key, units merge.Units) merge.Units {
	from := policy.Place{Key: key, Cluster: r.From, Scope: r.from}
	to := policy.Place{Key: key, Cluster: r.To, Scope: r.to}
	units = maps.Clone(units)
	maps.DeleteFunc(units, func(unit, _ string) bool { return !from.Shares(unit) || !to.Shares(unit) })
	return units
}

// digest is empty for no document.
func (r rules) digest(key policy.Key, units merge.Units) string {
	if units == nil {
		return ""
	}
	parts := []string{r.secret, key.Path}
	for _, unit := range slices.Sorted(maps.Keys(r.shared(key, units))) {
		parts = append(parts, unit, units[unit])
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		text = append(append(strconv.AppendInt(text, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// sample is one key on one cluster, without any of its settings.
type sample struct {
	Seq uint64 `json:"sequence"` // of its record, or 0
	// State has only the cells that say whether the key lives.
	State merge.State `json:"state"`
	Held  bool        `json:"held,omitempty"`
	Apart bool        `json:"apart,omitempty"` // at either end of the link
	// Logged and Stored are digests of the record's doc and of the znode.
	Logged string `json:"logged"`
	Stored string `json:"stored"`
	Hidden bool   `json:"hidden,omitempty"` // by an ACL
}

func (r rules) sample(key policy.Key, record wal.Record, logged, stored merge.Units) sample {
	state := record.Entry.State
	state.Cells = state.Cells[:len(state.Living())]
	s := sample{Seq: record.Seq, State: state, Held: record.Entry.Hold != "", Stored: r.digest(key, stored)}
	s.Apart = record.Entry.Apart ||
		slices.ContainsFunc(record.Entry.ApartClusters(), func(name string) bool { return name == r.From || name == r.To })
	s.Logged = s.Stored
	if (logged == nil) != (stored == nil) || !maps.Equal(logged, stored) {
		s.Logged = r.digest(key, logged)
	}
	return s
}

func (s sample) drifted() bool { return s.Logged != s.Stored }

// mark is equal on two clusters only if the key needs no closer look.
func (s sample) mark(cluster string) string {
	if s.drifted() {
		return digest("drift", cluster)
	}
	return digest(s.Stored, fmt.Sprint(s.State.Seen))
}

// marks holds the mark of each path, by tenant. Keys of no tenant are under "".
type marks map[string]map[string]string

func (m marks) add(key policy.Key, mark string) {
	if m[key.Tenant] == nil {
		m[key.Tenant] = map[string]string{}
	}
	m[key.Tenant][key.Path] = mark
}

func (m marks) byTenant() map[string]string {
	digests := make(map[string]string, len(m))
	for tenant, keys := range m {
		var parts []string
		for _, path := range slices.Sorted(maps.Keys(keys)) {
			parts = append(parts, path, keys[path])
		}
		digests[tenant] = digest(parts...)
	}
	return digests
}

// unequal returns, sorted, the names under which two maps disagree.
func unequal[V comparable](a, b map[string]V) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return a[name] == b[name] })
}
