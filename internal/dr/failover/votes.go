package failover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/configs"
)

// vote is what a sidecar makes of a cluster. The empty one abstains.
type vote string

const (
	up   vote = "up"
	down vote = "down"
)

type sample struct {
	at     time.Time // when the probe ended
	failed bool
}

// window is one cluster's latest probes, oldest first.
type window []sample

func (w window) since(start time.Time) window {
	for len(w) > 0 && w[0].at.Before(start) {
		w = w[1:]
	}
	return w
}

// vote needs the last probe to agree with the window, so that a fault which is
// over moves nobody.
func (w window) vote(p configs.Probe, now time.Time) vote {
	w = w.since(now.Add(-p.Window))
	failures := 0
	for _, s := range w {
		if s.failed {
			failures++
		}
	}
	switch tripped := failures >= p.Errors && float64(failures) >= p.Share*float64(len(w)); {
	case len(w) == 0 || tripped != w[len(w)-1].failed:
		return ""
	case tripped:
		return down
	default:
		return up
	}
}

// voteCount lists, for each cluster of a group, the clusters that vote it up and down.
type voteCount struct {
	up, down map[string][]string
	leads    map[string]bool
	declines map[string]bool
	voters   int // every cluster in the file, heard or not
}

// countVotes gives each cluster one vote, and none if its sidecars contradict each other.
func countVotes(cfg *configs.Config, group string, sidecars []gossip) voteCount {
	vc := voteCount{
		up: map[string][]string{}, down: map[string][]string{}, leads: map[string]bool{},
		declines: map[string]bool{}, voters: len(cfg.Clusters),
	}
	for _, voter := range cfg.Names() {
		for _, subject := range cfg.Names() {
			said := map[vote]bool{}
			for _, s := range sidecars {
				if s.Cluster == voter {
					said[s.Votes[group][subject]] = true
					vc.leads[voter] = vc.leads[voter] || s.Leads
					vc.declines[voter] = vc.declines[voter] || slices.Contains(s.Declines, group)
				}
			}
			if said[up] && !said[down] {
				vc.up[subject] = append(vc.up[subject], voter)
			} else if said[down] && !said[up] {
				vc.down[subject] = append(vc.down[subject], voter)
			}
		}
	}
	return vc
}

func (vc voteCount) majority(votes []string) bool {
	return vc.voters >= configs.MinVoters && 2*len(votes) > vc.voters
}

// proposal is a move that the votes call for. Its to is empty if they call for none.
type proposal struct {
	from, to string
	failback bool
}

func (vc voteCount) proposal(g configs.Group, active string, current decision) proposal {
	able := func(c string) bool { return c != active && vc.leads[c] && vc.majority(vc.up[c]) }
	// One that has failed to take the group goes last, so that it blocks no other.
	best := slices.IndexFunc(g.Clusters, func(c string) bool { return able(c) && !vc.declines[c] })
	if best < 0 {
		best = slices.IndexFunc(g.Clusters, able)
	}
	switch {
	case best < 0:
		return proposal{}
	case vc.majority(vc.down[active]):
		return proposal{active, g.Clusters[best], false}
	case g.Failback && current.Automatic && best < slices.Index(g.Clusters, active):
		// Only what the votes did is undone: an operator may have emptied a cluster on purpose.
		return proposal{active, g.Clusters[best], true}
	default:
		return proposal{}
	}
}

func (vc voteCount) reason(p proposal) string {
	if p.failback {
		return fmt.Sprintf("%s is up again, say %s", p.to, strings.Join(vc.up[p.to], ", "))
	}
	return fmt.Sprintf("%s is down, say %s", p.from, strings.Join(vc.down[p.from], ", "))
}

// proposalTimer remembers for how long the votes have called for one proposal.
type proposalTimer struct {
	proposal
	since time.Time
}

// wait is how long a proposal must last. Sidecars that meet again after a partition
// bring votes from before it healed, so the majority must outlast one more probe by each.
func (p proposal) wait(g configs.Group) time.Duration {
	wait := g.Probe.Interval + g.Probe.Timeout + pollInterval
	if p.failback {
		return max(wait, g.HoldDown)
	}
	return wait
}

// due reports whether the proposal is to be acted on now.
func (t *proposalTimer) due(g configs.Group, p proposal, decided, now time.Time) bool {
	if p != t.proposal {
		*t = proposalTimer{p, now}
	}
	return p.to != "" && now.Sub(t.since) >= p.wait(g) && now.Sub(decided) >= g.HoldDown
}
