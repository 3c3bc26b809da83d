// Package status defines what a sidecar says about itself. The JSON names are
// a contract with scripts.
package status

import (
	"fmt"
	"strings"
	"time"
)

// Role is a sidecar's part in its cluster.
type Role string

// The roles.
const (
	Leader  Role = "leader"
	Standby Role = "standby"
	// Starting is in no serving term and knows of no other leader.
	Starting Role = "starting"
)

// LinkState is how a link is doing, as its reader sees it.
type LinkState string

// The states of a link.
const (
	Connecting LinkState = "connecting"  // no contact yet in this term
	CatchingUp LinkState = "catching-up" // reading a backlog
	Up         LinkState = "up"
	Down       LinkState = "down"    // lost contact; recovers unaided
	Stopped    LinkState = "stopped" // met a record it cannot read; needs an operator
	Paused     LinkState = "paused"  // by an operator
	// Observing reads all, and takes nothing.
	Observing LinkState = "observing"
)

// LinkStates lists them all.
func LinkStates() []LinkState {
	return []LinkState{Connecting, CatchingUp, Up, Down, Stopped, Paused, Observing}
}

// MaxProblems is the most problems that a served document lists.
const MaxProblems = 100

// ManyHolds is the most holds that are listed one by one, and that earn no warning.
const ManyHolds = 100

// Sidecar is the document behind GET /v1/status.
type Sidecar struct {
	Cluster string    `json:"cluster"`
	Replica int       `json:"replica"`
	Version string    `json:"version"`
	Role    Role      `json:"role"`
	Time    time.Time `json:"time,omitzero"` // by the sidecar's clock
	// Config is the fingerprint of what all sidecars should agree on, and
	// ConfigError why the last reload changed nothing.
	Config      string `json:"config,omitempty"`
	ConfigError string `json:"configError,omitempty"`
	Bypass      bool   `json:"bypass"`
	// Ready says whether a write would be accepted here, and Reason why not.
	Ready  bool   `json:"ready"`
	Reason string `json:"reason,omitempty"`
	// Leader is the API URL of this cluster's leader, if known.
	Leader    string    `json:"leader,omitempty"`
	Log       Log       `json:"log"`
	Holds     int       `json:"holds"`
	Conflicts int       `json:"conflicts"` // keys with an edit that lost
	Problems  []Problem `json:"problems"`
	Gateway   *Gateway  `json:"gateway,omitempty"` // nil in watch-only mode
	Warnings  []string  `json:"warnings"`
	Links     []Link    `json:"links"` // incoming; only a leader has them
	// Stale says which brokers may serve old configuration, and why. Only a leader knows.
	Stale []string `json:"stale,omitempty"`
	// Checking says that a new leader has yet to find that out.
	Checking bool `json:"checking,omitempty"`
	// Watchless names the brokers that the leader refreshes, since they have lost their watch.
	Watchless []string `json:"watchless,omitempty"`
	// Failover has the groups of the sidecar's file.
	Failover []Failover `json:"failover,omitempty"`
	// Peers are those that this cluster's write concerns count on.
	Peers []Peer `json:"peers,omitempty"`
	Split Split  `json:"split,omitzero"`
}

// Split is a cluster's part in leaving a shared store.
type Split struct {
	// With names the other clusters whose brokers use this one's store.
	With []string `json:"with,omitempty"`
	// From is the cluster from whose store this one's brokers are moving or, with Back, to which they return.
	From string `json:"from,omitempty"`
	Back bool   `json:"back,omitempty"`
	// Filling says that this one's store is not yet fit for them.
	Filling bool `json:"filling,omitempty"`
	// Error says why the leader cannot keep the two stores' local keys alike.
	Error string `json:"error,omitempty"`
}

// HasMarksOf reports whether both are at the same step.
func (s Split) HasMarksOf(other Split) bool {
	return s.From == other.From && s.Back == other.Back && s.Filling == other.Filling
}

// Command returns the one that takes a cluster's split further.
func (s Split) Command(cluster string) string {
	command := "geosync split --cluster " + cluster + " --from " + s.From
	if s.Back {
		return command + " --undo"
	}
	return command
}

// Served returns a copy fit for JSON: no list is null, and problems are bounded.
func (s Sidecar) Served() Sidecar {
	s.Warnings = append([]string{}, s.Warnings...)
	if len(s.Problems) > MaxProblems {
		s.Warnings = append(s.Warnings, fmt.Sprintf("only %d of %d problems are listed", MaxProblems, len(s.Problems)))
		s.Problems = s.Problems[:MaxProblems]
	}
	s.Problems = append([]Problem{}, s.Problems...)
	s.Links = append([]Link{}, s.Links...)
	oneLine := strings.NewReplacer("\n", "; ") // libraries join errors by lines
	s.Reason = oneLine.Replace(s.Reason)
	for i := range s.Links {
		s.Links[i].Error = oneLine.Replace(s.Links[i].Error)
	}
	if s.Gateway != nil {
		gateway := *s.Gateway
		gateway.BrokersWithoutWatch = append([]string{}, gateway.BrokersWithoutWatch...)
		s.Gateway = &gateway
	}
	return s
}

// Log is how far a sidecar has got in its own cluster's log.
type Log struct {
	ID       string `json:"id"`
	Sequence uint64 `json:"sequence"`
	Keys     int    `json:"keys"`
}

// Problem is a key that cannot be applied or logged.
type Problem struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// Peer is a cluster's place in another's in-sync set.
type Peer struct {
	Cluster string `json:"cluster"`
	InSync  bool   `json:"inSync"`
	Reason  string `json:"reason,omitempty"` // why not
	// Lacks counts the keys with a concern whose latest write is not in its log.
	Lacks int `json:"lacks"`
}

// Gateway describes the brokers' connections to one sidecar.
type Gateway struct {
	Sessions int `json:"sessions"`
	// LongTimeouts counts the sessions that would outlast an outage of all sidecars.
	LongTimeouts        int      `json:"longTimeouts,omitempty"`
	BrokersWithoutWatch []string `json:"brokersWithoutWatch"`
}

// Link is one direction of replication.
type Link struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	State LinkState `json:"state"`
	Error string    `json:"error,omitempty"`
	// LastContact is zero if the source has not answered in this term.
	LastContact time.Time `json:"lastContact,omitzero"`
	// LagSeconds is how long the reader has been behind its source's head.
	LagSeconds float64 `json:"lagSeconds"`
	// LagRecords counts the source's records that the reader has passed and that are not applied.
	LagRecords uint64 `json:"lagRecords,omitempty"`
	// Waiting counts the keys with a change that would come, if the target did not only observe.
	Waiting int `json:"waiting,omitempty"`
	// Sequence is the last one of the source's log that is applied here.
	Sequence uint64 `json:"sequence"`
	// CurrentAsOf is when the source last had nothing that is missing here, by this
	// sidecar's clock. It is zero until the link has caught up in this term.
	CurrentAsOf time.Time `json:"currentAsOf,omitzero"`
}

// LinkFrom returns the link from a source, or the zero Link.
func (s Sidecar) LinkFrom(source string) Link {
	for _, link := range s.Links {
		if link.From == source {
			return link
		}
	}
	return Link{}
}

// Flowing reports whether changes are crossing the link.
func (l Link) Flowing() bool { return l.State == Up || l.State == CatchingUp }

// IsFilling reports whether the link reads a backlog, and has not once caught up in this term.
func (l Link) IsFilling() bool { return l.State == CatchingUp && l.CurrentAsOf.IsZero() }
