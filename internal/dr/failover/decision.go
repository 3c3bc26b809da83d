// Package failover tells groups of Pulsar clients which cluster to use, and
// moves them by hand or by a majority's vote. A decision is a replicated key,
// which its target writes. Sidecars also fetch it from each other, since a log
// can be dead and a link one-way.
package failover

import (
	"cmp"
	"encoding/json"
	"time"

	"geosync/configs"
	"geosync/internal/status"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

const (
	root          = "/geosync-failover"
	formatVersion = 1
)

// Key returns the key of a group's decision, or false for a name that can have none.
func Key(group string) (policy.Key, bool) { return policy.ParseKey(root + "/" + group) }

// decision is the stored format. A later version may only add fields, since
// sidecars of two releases must send clients to one place.
type decision struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	// Time is in Unix milliseconds, and above that of every decision that its maker knew.
	Time      int64  `json:"time"`
	From      string `json:"from,omitempty"`
	Automatic bool   `json:"automatic,omitempty"`
	Reason    string `json:"reason,omitempty"`
	// ServiceURL is set only for a drill's group, which is in no file.
	ServiceURL string `json:"serviceUrl,omitempty"`
}

// stored wraps a decision in one field, so that it merges as a whole.
type stored struct {
	Decision decision `json:"decision"`
}

func (d decision) encode() []byte {
	znode, _ := json.Marshal(stored{d}) // plain fields always encode
	return znode
}

// decode returns the zero decision for a znode that holds none.
func decode(znode []byte) decision {
	var s stored
	if json.Unmarshal(znode, &s) != nil || !s.Decision.made() {
		return decision{}
	}
	return s.Decision
}

// made bounds the time by the clock, since no decision could follow one at a fixed bound.
// That is beyond any stamp that merges, and within what JSON can show.
func (d decision) made() bool {
	const years = 5000
	return d.Version >= 1 && d.Cluster != "" && d.Time > 0 && d.Time <= time.Now().AddDate(years, 0, 0).UnixMilli()
}

func (d decision) shown() status.Decision {
	return status.Decision{Cluster: d.Cluster, From: d.From, Time: time.UnixMilli(d.Time).UTC(), Automatic: d.Automatic, Reason: d.Reason}
}

func newest(a, b decision) decision {
	if b.made() && cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(b.Cluster, a.Cluster)) > 0 {
		return b
	}
	return a
}

// knowledge is all that a sidecar has learned of one group. It only grows.
type knowledge struct {
	State merge.State `json:"state"`
	// Newest is the latest decision met in a state or in a znode. A znode has no
	// state, yet is all there is of a cluster whose log is dead or bypassed.
	Newest decision `json:"newest,omitzero"`
}

func (k knowledge) join(key policy.Key, other knowledge) knowledge {
	k.Newest = newest(k.Newest, other.Newest)
	if other.State.Mergeable() && k.State.Lacks(other.State) {
		k.State = k.State.Join(other.State)
		k.Newest = newest(k.Newest, viewOf(key, k.State))
	}
	return k
}

// Logged returns the cluster that a log has a group's clients on, and since when in Unix milliseconds, or 0.
func Logged(g configs.Group, record func(path string) wal.Record) (cluster string, since int64) {
	key, _ := Key(g.Name)
	d := viewOf(key, record(key.Path).Entry.State)
	return cmp.Or(d.Cluster, g.Clusters[0]), d.Time
}

func viewOf(key policy.Key, state merge.State) decision {
	return decode(policy.Place{Key: key}.View(policy.Entry{State: state}))
}

func (k knowledge) deleted() bool {
	return len(k.State.Seen) > 0 && len(k.State.Living()) == 0 && k.State.Latest() >= k.Newest.Time
}

// current returns the decision in force, or the zero one.
func (k knowledge) current(key policy.Key) decision {
	if k.deleted() {
		return decision{}
	}
	// The merge breaks a tie, so that the route agrees with the znodes.
	if view := viewOf(key, k.State); view.Time == k.Newest.Time {
		return view
	}
	return k.Newest
}

// overruled returns the decisions for other clusters that lost to the current one.
func (k knowledge) overruled(key policy.Key) (lost []status.Decision) {
	current := k.current(key)
	for _, cell := range (policy.Entry{State: k.State}).Conflicts(key) {
		var d decision
		if json.Unmarshal([]byte(cell.Value), &d) == nil && d.made() && current.made() && d.Cluster != current.Cluster {
			lost = append(lost, d.shown())
		}
	}
	return lost
}

// nextTime dates a decision above all that is known, whatever the clocks say.
func (k knowledge) nextTime(now time.Time) int64 {
	return max(now.UnixMilli(), k.Newest.Time+1, k.State.Latest()+1)
}
