// Package report judges a federation by what its sidecars say. It does no I/O.
// The JSON names are a contract with scripts.
package report

import (
	"fmt"
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/internal/display"
	"geosync/internal/status"
)

// Report is the state of every cluster and link in the file.
type Report struct {
	Healthy  bool              `json:"healthy"` // there are no failures
	Clusters []Cluster         `json:"clusters"`
	Links    []status.Link     `json:"links"`
	Failover []status.Failover `json:"failover,omitempty"`
	Failures []string          `json:"failures"`
	Warnings []string          `json:"warnings"`
}

// Cluster is what one cluster's sidecars said, in the order of their replicas.
type Cluster struct {
	Name     string   `json:"name"`
	Leader   string   `json:"leader,omitempty"` // the API of the one that answered as leader
	Sidecars []Answer `json:"sidecars"`
}

// Answer is one sidecar's status, or else why there is none.
type Answer struct {
	API    string          `json:"api"`
	Error  string          `json:"error,omitempty"`
	Status *status.Sidecar `json:"status,omitempty"`
}

// Up counts the sidecars that answered.
func (c Cluster) Up() int {
	up := 0
	for _, answer := range c.Sidecars {
		if answer.Status != nil {
			up++
		}
	}
	return up
}

// LeaderStatus returns what the leader said, or nil if none answered.
func (c Cluster) LeaderStatus() *status.Sidecar {
	for _, answer := range c.Sidecars {
		if answer.API == c.Leader {
			return answer.Status
		}
	}
	return nil
}

// Stale says which of the cluster's brokers may serve old configuration.
func (c Cluster) Stale() (reasons []string) {
	var unwatched []string
	for _, answer := range c.Sidecars {
		if s := answer.Status; s != nil && s.Gateway != nil {
			unwatched = append(unwatched, s.Gateway.BrokersWithoutWatch...)
		}
	}
	refreshed := 0
	if leader := c.LeaderStatus(); leader != nil {
		reasons, refreshed = slices.Clone(leader.Stale), len(leader.Watchless)
	}
	// The gateways also see those that the leader cannot reach.
	if len(reasons) == 0 && len(unwatched) > refreshed {
		reasons = append(reasons, fmt.Sprintf("the brokers that connect from %s have lost their watch, and only %d of them can be refreshed; restart the others",
			strings.Join(unwatched, ", "), refreshed))
	}
	return reasons
}

// Judge finds each cluster's leader and the state of each link. A failure is
// what keeps a cluster or a link from working; whatever else deserves a look is a warning.
func Judge(clusters []Cluster, links cluster.Graph) Report {
	r := Report{Clusters: []Cluster{}, Links: []status.Link{}, Failures: []string{}, Warnings: []string{}}
	leaders := map[string]*status.Sidecar{}
	for _, c := range clusters {
		c = Elect(c)
		r.Clusters = append(r.Clusters, c)
		leaders[c.Name] = c.LeaderStatus()
		r.judgeCluster(c, links.Into(c.Name))
	}
	for _, link := range links {
		r.judgeLink(link, leaders[link.To])
	}
	r.judgeFailover()
	r.Healthy = len(r.Failures) == 0
	return r
}

// Elect discards answers from the wrong cluster and names the leader. During
// a takeover two may claim to lead, and the one further on in the log is the true one.
func Elect(c Cluster) Cluster {
	c.Sidecars = slices.Clone(c.Sidecars)
	var leader *status.Sidecar
	for i, answer := range c.Sidecars {
		switch s := answer.Status; {
		case s == nil:
		case s.Cluster != c.Name:
			c.Sidecars[i] = Answer{
				API: answer.API, Error: fmt.Sprintf("it answers as cluster %q; check its --cluster and the file's api", s.Cluster),
			}
		case s.Role == status.Leader && (leader == nil || s.Log.Sequence > leader.Log.Sequence):
			c.Leader = answer.API
			leader = s
		}
	}
	return c
}

func (r *Report) judgeCluster(c Cluster, incoming []cluster.Link) {
	for replica, answer := range c.Sidecars {
		name := fmt.Sprintf("%s: sidecar %d (%s)", c.Name, replica, answer.API)
		if answer.Status == nil {
			r.warnf("%s: %s", name, answer.Error)
			continue
		}
		if answer.Status.Replica != replica {
			r.warnf("%s answers as replica %d; check its --replica", name, answer.Status.Replica)
		}
		if answer.Status.Role == status.Leader && answer.API != c.Leader {
			r.warnf("%s also claims to lead, at record %d", name, answer.Status.Log.Sequence)
		}
		r.relay(name, answer.Status)
	}
	for _, reason := range c.Stale() {
		r.failf("%s: %s", c.Name, reason)
	}
	leader := c.LeaderStatus()
	switch {
	case c.Up() == 0:
		r.failf("%s is unreachable: none of its sidecars answered", c.Name)
	case slices.ContainsFunc(c.Sidecars, func(a Answer) bool { return a.Status != nil && a.Status.Bypass }):
		r.failf("%s bypasses its log, so nothing replicates to it or from it; `geosync bypass off --cluster %[1]s` ends that", c.Name)
	case leader == nil:
		r.failf("%s has no leader among the sidecars that answered", c.Name)
	default:
		if !leader.Ready {
			r.failf("%s takes no writes: %s", c.Name, leader.Reason)
		}
		if split := leader.Split; split.Error != "" {
			r.failf("%s cannot keep its local keys in step with the store of %s: %s", c.Name, split.From, split.Error)
		} else if split.From != "" {
			r.warnf("%s is amid a split; `%s` says what is next", c.Name, split.Command(c.Name))
		}
		for _, problem := range leader.Problems {
			r.warnf("%s: %s: %s", c.Name, problem.Key, problem.Reason)
		}
		for _, link := range leader.Links {
			if !slices.ContainsFunc(incoming, func(l cluster.Link) bool { return l.From == link.From }) {
				r.warnf("%s: its leader reads from %s, which this file does not link to it", c.Name, link.From)
			}
		}
	}
}

// relay passes on what a sidecar says about itself.
func (r *Report) relay(name string, s *status.Sidecar) {
	if !s.Ready && s.Role != status.Leader {
		r.warnf("%s is not ready: %s", name, s.Reason)
	}
	if s.ConfigError != "" {
		r.warnf("%s runs on its last good configuration: %s", name, s.ConfigError)
	}
	for _, warning := range s.Warnings {
		r.warnf("%s: %s", name, warning)
	}
}

// judgeLink believes only the target's leader, which is the link's reader.
func (r *Report) judgeLink(link cluster.Link, leader *status.Sidecar) {
	state := status.Link{From: link.From, To: link.To, State: status.Down, Error: "no leader of " + link.To + " answered"}
	if leader != nil {
		state.Error = "the leader of " + link.To + " does not run this link; give it this file"
		for _, reported := range leader.Links {
			if reported.From == link.From && reported.To == link.To {
				state = reported
			}
		}
	}
	r.Links = append(r.Links, state)
	if state.State == status.Observing {
		r.warnf("%s only observes: %s would come from %s, which `geosync plan` shows", link.To, display.Count(state.Waiting, "key"), link.From)
	} else if !state.Flowing() {
		r.failf("link %s is %s", link, state.State)
	} else if state.IsFilling() {
		r.failf("link %s is still catching up, so %s may lack what %s has", link, link.To, link.From)
	}
}

func (r *Report) failf(format string, args ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
}

func (r *Report) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
