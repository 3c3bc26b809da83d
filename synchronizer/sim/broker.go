package sim

import (
	"slices"
	"strings"

	"geosync/policy"
	"geosync/synchronizer/sim/check"
)

func (s *site) chooseRelease() {
	s.release = policy.Release{Major: 9}
	if !s.enabled[oldBroker] {
		return
	}
	switch s.rand.IntN(3) {
	case 0:
		s.release = policy.Release{Major: 3, Patch: 7}
		s.monitor.Drops = []string{check.NewField, check.FutureField}
	case 1:
		s.release = policy.Release{Major: 4}
		s.monitor.Drops = []string{check.FutureField}
	}
}

// brokers is what a sidecar learns of them.
func (s *site) brokers() policy.Brokers {
	b := policy.Brokers{Releases: []policy.Release{s.release}, Limits: policy.NoLimits()}
	if s.bug == oldBrokerPassesForNew {
		b.Releases[0] = policy.Release{Major: 9}
	}
	for _, other := range s.sites {
		b.Records = append(b.Records, other.name)
	}
	return b
}

// AtStake implements check.Site.
func (s *site) AtStake(path string) bool {
	return slices.ContainsFunc(keys, func(key check.Key) bool {
		if path == rateGroup {
			group, _ := policy.ParseKey(path)
			return group.IsNeededBy(s.Doc(key.Path), s.name)
		}
		return s.inUse[key.Path] && (key.Path == path || key.Parent == path || strings.HasPrefix(key.Parent, path+"/"))
	})
}

// ask is the broker's answer to the hold rules.
func (t *term) ask(key policy.Key, q policy.Question) (answer policy.Answer) {
	answered := t.brokerUp() && !t.strikes(unansweredQuestion, 15)
	if len(q.Topics) > 0 {
		t.monitor.Searched(answered)
	}
	switch {
	case !answered && t.bug == noAnswerMeansNoTopics:
		return policy.Answer{}
	case !answered:
		return q.Worst()
	}
	if key.Kind.IsMirrored() {
		if !t.copy.InUse {
			t.monitor.FoundUnused()
		}
		return policy.Answer{AtStake: t.copy.InUse && t.bug != copyPassesForUnused}
	}
	t.monitor.Asked(key.Path)
	atStake := t.AtStake(key.Path)
	answer = policy.Answer{AtStake: atStake && key.Kind != policy.Tenant, HasTopics: atStake, Found: map[string]int64{}}
	if atStake {
		answer.Loss = policy.Contents{Cursors: []policy.Cursor{{Backlog: 1}}}.Loss(q.Before, q.After)
	}
	if t.Doc(rateGroup) == nil {
		answer.Missing = q.References
	}
	if t.HasTopic() && t.bug != copyIsOverlooked {
		answer.Found[check.Topic] = t.topic.made
	}
	return answer
}
