package topics

import (
	"context"
	"errors"
	"iter"

	"geosync/policy"
)

// Namespaces yields the znode of each of a cluster's namespaces.
type Namespaces = iter.Seq[[]byte]

// Answer puts the hold rules' question about a key to the broker. Whatever
// fails, the answer is fit to use: it is then the worst that the broker might say.
func (b *Broker) Answer(ctx context.Context, key policy.Key, q policy.Question, namespaces Namespaces) (policy.Answer, error) {
	var answer policy.Answer
	var failures []error
	orYes := func(yes bool, err error) bool {
		failures = append(failures, err)
		return yes || err != nil
	}
	if len(q.Topics) > 0 { // first, since a broker's write may wait for it
		var err error
		answer.Found, err = b.Find(ctx, key.Namespace, q.Topics)
		failures = append(failures, err)
	}
	if q.Copy {
		var err error
		answer.Found, err = b.FindCopy(ctx, key)
		failures = append(failures, err)
	}
	switch {
	case q.Plain:
		answer.AtStake = orYes(b.HasPlainTopic(ctx, key))
	case !q.Stake:
	case key.Kind.IsMirrored():
		answer.AtStake = orYes(b.CopyInUse(ctx, key))
	case key.IsReferredTo():
		answer.AtStake = b.isNeeded(key, namespaces)
	case key.Kind == policy.TopicPolicies:
		answer.AtStake = orYes(b.AtStake(ctx, key))
	case key.Kind == policy.Tenant:
		answer.HasTopics = orYes(b.HasTopics(ctx, key))
	case orYes(b.AtStake(ctx, key)):
		answer.AtStake = true
		answer.HasTopics = true
		answer.Clearing = b.IsClearing(key)
	default:
		var err error
		answer.Leftovers, err = b.HasLeftovers(ctx, key)
		if err != nil {
			answer.AtStake = true
			answer.Leftovers = false
			answer.Clearing = b.IsClearing(key)
		}
		answer.HasTopics = orYes(false, err) || answer.Leftovers && orYes(b.HasTopics(ctx, key))
	}
	for _, reference := range q.References {
		has, err := b.Has(ctx, reference)
		if orYes(!has, err) {
			answer.Missing = append(answer.Missing, reference)
		}
	}
	if q.Before != q.After {
		var err error
		answer.Loss, err = b.Loss(ctx, key, q.Before, q.After, false)
		failures = append(failures, err)
	}
	return answer, errors.Join(failures...)
}

func (b *Broker) isNeeded(key policy.Key, namespaces Namespaces) bool {
	for znode := range namespaces {
		if key.IsNeededBy(znode, b.Cluster()) {
			return true
		}
	}
	return false
}
