package concern

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/internal/display"
	"geosync/internal/status"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// A peer leaves the in-sync set once it lags by more than leaveLag, and rejoins
// at rejoinLag. That is above the second between two polls of its log.
const (
	leaveLag  = 5 * time.Second
	rejoinLag = 2 * time.Second
)

// Ledger compares this cluster's log with its peers'. It does no I/O, and is
// not safe for concurrent use.
type Ledger struct {
	rules Rules
	own   *logView
	peers map[string]*logView
}

// logView is what one cluster's log holds of the keys that have a concern.
type logView struct {
	seen map[string][]merge.Stamp
	asOf time.Time // when it held nothing more; zero until it has been read once

	// Of a peer.
	owed    map[string]debt
	trouble string // why its log cannot be read
	verdict status.Peer
}

// debt is a key of which a peer lacks writes. Of the states that it waits for,
// the oldest is kept; the newest is this cluster's own.
type debt struct {
	oldest        []merge.Stamp
	since, latest time.Time
}

func newLogView() *logView {
	return &logView{seen: map[string][]merge.Stamp{}, owed: map[string]debt{}}
}

func (l *logView) has(path string, seen []merge.Stamp) bool {
	return !merge.State{Seen: l.seen[path]}.Lacks(merge.State{Seen: seen})
}

// NewLedger returns a ledger that has read nothing, so no peer is in sync.
func NewLedger(rules Rules) *Ledger {
	l := &Ledger{rules: rules, own: newLogView(), peers: map[string]*logView{}}
	for _, name := range rules.Peers() {
		l.peers[name] = newLogView()
	}
	l.Review(time.Time{})
	return l
}

// Add takes changes from the log of this cluster or of a peer, and the time as
// of which that log has then been read.
func (l *Ledger) Add(name string, changes []cluster.Change, asOf, now time.Time) {
	from := l.logOf(name)
	for _, change := range changes {
		quorum, path, seen := l.rules.For(change.Key), change.Key.Path, change.State.Seen
		switch {
		case quorum.Need == 0:
		case from == l.own:
			from.seen[path] = seen
			for _, peer := range quorum.Peers {
				l.owe(l.peers[peer], path, now)
			}
		default:
			from.seen[path] = seen
			if slices.Equal(seen, l.own.seen[path]) {
				from.seen[path] = l.own.seen[path] // so that it is in memory once
			}
			l.pay(from, path)
		}
	}
	if asOf.After(from.asOf) {
		from.asOf, from.trouble = asOf, ""
	}
}

func (l *Ledger) logOf(name string) *logView {
	if name == l.rules.Cluster {
		return l.own
	}
	return l.peers[name]
}

func (l *Ledger) owe(peer *logView, path string, now time.Time) {
	if l.own.asOf.IsZero() {
		now = time.Time{} // what was there before this sidecar came may be any age
	}
	d, owed := peer.owed[path]
	if !owed {
		d = debt{oldest: l.own.seen[path], since: now}
	}
	d.latest = now
	peer.owed[path] = d
	l.pay(peer, path)
}

func (l *Ledger) pay(peer *logView, path string) {
	if d, owed := peer.owed[path]; !owed || peer.has(path, l.own.seen[path]) {
		delete(peer.owed, path)
	} else if peer.has(path, d.oldest) {
		peer.owed[path] = debt{l.own.seen[path], d.latest, d.latest}
	}
}

// Forget drops what was read of a log that may have been rewound or replaced.
func (l *Ledger) Forget(name string, now time.Time) {
	from := l.logOf(name)
	clear(from.seen)
	if from == l.own {
		for _, peer := range l.peers {
			clear(peer.owed)
		}
		return
	}
	for path := range l.own.seen {
		if slices.Contains(l.rules.For(keyname.At(path)).Peers, name) {
			l.owe(from, path, now)
		}
	}
}

// Fail notes why a log cannot be read.
func (l *Ledger) Fail(name string, err error) { l.logOf(name).trouble = err.Error() }

// Review moves peers out of the in-sync set, and back into it.
func (l *Ledger) Review(now time.Time) {
	for name, peer := range l.peers {
		behind, reason := peer.asOf, "its log has not been read to its end"
		if peer.trouble != "" {
			reason = "its log cannot be read: " + peer.trouble
		}
		oldest := ""
		for path, d := range peer.owed {
			if d.since.Before(behind) || d.since.Equal(behind) && path < oldest {
				behind, oldest = d.since, path
			}
		}
		if oldest != "" && peer.trouble == "" {
			reason = "its log lacks a write of " + keyname.Of(oldest)
		}
		if l.own.asOf.IsZero() {
			behind = time.Time{}
			reason = "the log of " + l.rules.Cluster + " has not been read to its end"
		}
		limit, verdict := rejoinLag, status.Peer{Cluster: name, Lacks: len(peer.owed)}
		if peer.verdict.InSync {
			limit = leaveLag
		}
		verdict.InSync = !behind.IsZero() && now.Sub(behind) <= limit
		if !verdict.InSync {
			verdict.Reason = reason
		}
		peer.verdict = verdict
	}
}

// Peers describes the in-sync set, as of the last Review.
func (l *Ledger) Peers() (peers []status.Peer) {
	for _, name := range l.rules.Peers() {
		peers = append(peers, l.peers[name].verdict)
	}
	return peers
}

// Admit returns an error if too few peers are in sync for a write to be logged.
func (l *Ledger) Admit(q Quorum) error {
	var out []string
	for _, name := range q.Peers {
		if verdict := l.peers[name].verdict; !verdict.InSync {
			out = append(out, name+": "+verdict.Reason)
		}
	}
	switch in := len(q.Peers) - len(out); {
	case len(q.Peers) < q.Need:
		return fmt.Errorf("its write concern needs %s, and it flows from %s to only %d", display.Count(q.Need, "peer"), l.rules.Cluster, len(q.Peers))
	case in < q.Need:
		return fmt.Errorf("its write concern needs %s in sync, and has %d (%s)", display.Count(q.Need, "peer"), in, strings.Join(out, "; "))
	}
	return nil
}

// Confirm returns nil once enough peers have a state that has seen these writes.
// Any peer counts, in sync or not.
func (l *Ledger) Confirm(q Quorum, path string, seen []merge.Stamp) error {
	lacking := slices.DeleteFunc(slices.Clone(q.Peers), func(name string) bool { return l.peers[name] != nil && l.peers[name].has(path, seen) })
	if len(q.Peers)-len(lacking) < q.Need {
		return shortfall{q.Need, lacking}
	}
	return nil
}

type shortfall struct {
	need    int
	lacking []string
}

func (s shortfall) Error() string {
	return fmt.Sprintf("its write concern needs %s, and it has not been seen on %s", display.Count(s.need, "peer"), strings.Join(s.lacking, " or "))
}
