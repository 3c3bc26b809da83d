package status

import "time"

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
}

// Decision is one move of a group's clients.
type Decision struct {
	Cluster   string    `json:"cluster"`
	From      string    `json:"from,omitempty"`
	Time      time.Time `json:"time"`
	Automatic bool      `json:"automatic"`
	Reason    string    `json:"reason,omitempty"`
}
