package status

import (
	"fmt"
	"time"
)

// Failover is where one sidecar sends a group's clients.
type Failover struct {
	Group string `json:"group"`
	// Cluster and ServiceURL are empty while the sidecar cannot know; Error says why.
	Cluster    string `json:"cluster,omitempty"`
	ServiceURL string `json:"serviceUrl,omitempty"`
	Error      string `json:"error,omitempty"`
	// Preferred says that Cluster is the group's first.
	Preferred bool      `json:"preferred"`
	Automatic bool      `json:"automatic"`
	Decision  *Decision `json:"decision,omitempty"` // nil if none was ever made
	// Overruled were made apart from Decision, for other clusters, and lost.
	Overruled []Decision `json:"overruled,omitempty"`
	// Down lists, for a cluster, the clusters that vote it down.
	Down map[string][]string `json:"down,omitempty"`
	// Clusters has the standing of each cluster of the group. A sidecar gives its own, if it leads.
	Clusters []Standing `json:"clusters,omitempty"`
}

// Standing is how ready a cluster is for a group's clients, by its own log and brokers.
type Standing struct {
	Cluster  string    `json:"cluster"`
	Ready    bool      `json:"ready"`
	Blockers []Finding `json:"blockers"`
	// Backlogs are what the clients left unread when they moved away, as far as MaxBacklogs.
	Backlogs []Backlog `json:"backlogs"`
	// Unread sums up the entries of all of them.
	Unread int64 `json:"unread"`
}

// MaxBacklogs is the most backlogs that a status lists for a group.
const MaxBacklogs = 100

// Backlog is what a subscription has yet to acknowledge on one cluster.
type Backlog struct {
	Cluster      string `json:"cluster"`
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
	// Entries counts a batch as one.
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
	// Oldest is when its first message was published.
	Oldest time.Time `json:"oldest,omitzero"`
}

func (b Backlog) String() string {
	return fmt.Sprintf("%s has a backlog of %d on %s, in %s", b.Subscription, b.Entries, b.Cluster, b.Topic)
}

// Decision is one move of a group's clients.
type Decision struct {
	Cluster   string    `json:"cluster"`
	From      string    `json:"from,omitempty"`
	Time      time.Time `json:"time"`
	Automatic bool      `json:"automatic"`
	Reason    string    `json:"reason,omitempty"`
}
