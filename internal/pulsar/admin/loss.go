package admin

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"geosync/policy"
)

const parallelTopics = 8

var errEnough = errors.New("every setting is known to destroy something")

// Loss returns what lower limits would destroy in a namespace, or in one topic. Unless it is to
// count all, it stops once each setting has been found to destroy something.
// With an error, every setting counts as destroying.
func (c *Client) Loss(ctx context.Context, key policy.Key, before, after policy.Limits, all bool) (policy.Loss, error) {
	var mu sync.Mutex
	var total policy.Loss
	unknown := policy.UnknownLoss(before, after)
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(parallelTopics)
	count := func(loss func() (policy.Loss, error)) {
		group.Go(func() error {
			found, err := loss()
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			total = total.Add(found)
			if !all && len(total.Fields) == len(unknown.Fields) {
				return errEnough
			}
			return nil
		})
	}
	topics, segments, err := c.limited(ctx, key)
	for _, topic := range topics {
		if topic.Domain == persistent && !topic.IsSystem() {
			count(func() (policy.Loss, error) { return c.topicLoss(asking, key, topic, before, after) })
		}
	}
	for _, segment := range segments {
		if !segment.Legacy {
			count(func() (policy.Loss, error) {
				contents, err := c.segmentContents(asking, segment)
				return contents.Loss(before, after), err
			})
		}
	}
	err = errors.Join(group.Wait(), err)
	if err == nil || errors.Is(err, errEnough) {
		return total, nil
	}
	return total.Add(unknown), err
}

// limited returns what a key's limits apply to.
func (c *Client) limited(ctx context.Context, key policy.Key) ([]Topic, []Segment, error) {
	if key.Kind.IsTopicPolicies() {
		topics, err := c.Topics(ctx, key)
		return topics, nil, err
	}
	topics, err := c.PersistentTopics(ctx, key.Namespace)
	segments, unlisted := c.Segments(ctx, key.Namespace)
	return topics, segments, errors.Join(err, unlisted)
}

func (c *Client) topicLoss(ctx context.Context, key policy.Key, t Topic, before, after policy.Limits) (policy.Loss, error) {
	contents, err := c.contents(ctx, t)
	if err != nil || !contents.MayLose(before, after) {
		return policy.Loss{}, err
	}
	scopes := []string{globalScope, localScope}
	if key.Part == policy.LocalScope {
		scopes = nil // the local ones are what changes, and they win
	} else if key.Kind.IsTopicPolicies() {
		scopes = scopes[1:]
	}
	contents.Own, err = c.ownPolicies(ctx, t, scopes)
	return contents.Loss(before, after), err
}
