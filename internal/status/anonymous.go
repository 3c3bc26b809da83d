package status

import (
	"regexp"
	"slices"
)

// hidden stands for what only a reader may see.
const hidden = "(only a reader sees this)"

// keyPath matches the path of a key, which is how an error of the store or the log names one.
var keyPath = regexp.MustCompile(`/(admin/(policies|partitioned-topics|resourcegroups|topic-policies)|geosync-mirror)/[^\s"]*`)

// WithoutKeys returns an error's text with no name of a tenant, namespace or topic.
func WithoutKeys(text string) string { return keyPath.ReplaceAllString(text, hidden) }

// Anonymous returns a copy with the same verdicts, and no name of a tenant, namespace or topic.
func (s Sidecar) Anonymous() Sidecar {
	s.Reason = WithoutKeys(s.Reason)
	s.Split.Error = WithoutKeys(s.Split.Error)
	if s.ConfigError != "" {
		s.ConfigError = hidden
	}
	s.Problems = slices.Repeat([]Problem{{Key: hidden, Reason: hidden}}, len(s.Problems))
	if len(s.Warnings) > 0 {
		s.Warnings = []string{"it has warnings " + hidden}
	}
	s.Stale = slices.Repeat([]string{"a broker may be stale " + hidden}, len(s.Stale))
	s.Links, s.Peers = slices.Clone(s.Links), slices.Clone(s.Peers)
	for i := range s.Links {
		s.Links[i].Error = WithoutKeys(s.Links[i].Error)
	}
	for i := range s.Peers {
		if s.Peers[i].Reason != "" {
			s.Peers[i].Reason = hidden
		}
	}
	s.Failover = slices.Clone(s.Failover)
	for i, f := range s.Failover {
		s.Failover[i].Clusters = nil
		for _, c := range f.Clusters {
			s.Failover[i].Clusters = append(s.Failover[i].Clusters, c.anonymous())
		}
	}
	return s
}

func (s Standing) anonymous() Standing {
	s.Backlogs, s.Blockers = []Backlog{}, slices.Clone(s.Blockers)
	for i := range s.Blockers {
		s.Blockers[i].Problem, s.Blockers[i].Fix = hidden, hidden
	}
	return s
}
