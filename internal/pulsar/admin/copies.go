package admin

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"geosync/policy"
	"geosync/policy/keyname"
)

// CreatePlainTopic makes a topic with no partitions.
func (c *Client) CreatePlainTopic(ctx context.Context, t Topic, properties map[string]string) error {
	if len(properties) == 0 {
		return c.create(ctx, t.path(), nil)
	}
	return c.create(ctx, t.path(), properties)
}

// Subscribe starts a subscription at a topic's earliest message, and leaves one that exists where it is.
func (c *Client) Subscribe(ctx context.Context, t Topic, s Subscription) error {
	return c.create(ctx, subscriptionPath(t, s.Name)+"?replicated="+strconv.FormatBool(s.Replicated),
		object{"ledgerId": -1, "entryId": -1, "partitionIndex": -1, "properties": s.Properties})
}

// Rewind moves a subscription to its topic's earliest message. Its consumers connect again.
func (c *Client) Rewind(ctx context.Context, t Topic, name string) error {
	_, err := c.call(ctx, http.MethodPost, subscriptionPath(t, name)+"/resetcursor", object{"ledgerId": -1, "entryId": -1, "partitionIndex": -1})
	return err
}

func subscriptionPath(t Topic, name string) string {
	return t.path() + "/subscription/" + escapeTwice(name)
}

// SetProperties sets a plain topic's properties, and removes those that are named.
func (c *Client) SetProperties(ctx context.Context, t Topic, set map[string]string, removed []string) (err error) {
	if len(set) > 0 {
		_, err = c.call(ctx, http.MethodPut, t.path()+"/properties", set)
	}
	for _, name := range removed {
		if err == nil {
			_, err = c.call(ctx, http.MethodDelete, t.path()+"/properties?key="+url.QueryEscape(name), nil)
		}
	}
	return err
}

// SetSubscriptionProperties replaces all of them.
func (c *Client) SetSubscriptionProperties(ctx context.Context, t Topic, s Subscription) error {
	properties := map[string]string{}
	maps.Copy(properties, s.Properties)
	_, err := c.call(ctx, http.MethodPut, subscriptionPath(t, s.Name)+"/properties", properties)
	return err
}

// SetReplicated has Pulsar move a subscription's cursor on the other clusters, or stop that.
// A flag that is only given at its creation goes with the next unload.
func (c *Client) SetReplicated(ctx context.Context, t Topic, s Subscription) error {
	_, err := c.call(ctx, http.MethodPost, subscriptionPath(t, s.Name)+"/replicatedSubscriptionStatus", s.Replicated)
	return err
}

// Unsubscribe deletes a subscription. Even without force, a broker deletes one with a backlog.
func (c *Client) Unsubscribe(ctx context.Context, t Topic, name string, force bool) error {
	return c.remove(ctx, subscriptionPath(t, name), force)
}

// CopyInUse reports whether deleting what a mirrored key stands for would cost a message or a client here.
func (c *Client) CopyInUse(ctx context.Context, key policy.Key) (bool, error) {
	whole, err := TopicOf(key)
	if err != nil {
		return false, err
	}
	topics := []Topic{whole}
	if key.Kind == policy.OwnPolicies || key.Kind == policy.Schemas {
		topics, err = c.withPartitions(ctx, whole)
	}
	for _, t := range topics {
		if used, err := c.copyInUse(ctx, t, keyname.PartOf(key), key.Kind == policy.Subscription); used || err != nil {
			return used, err
		}
	}
	return false, err
}

// withPartitions returns a topic's partitions, or the topic if it has none, or nothing if it is missing.
func (c *Client) withPartitions(ctx context.Context, t Topic) ([]Topic, error) {
	count, err := c.Partitions(ctx, t)
	if isMissing(err) {
		return nil, nil
	} else if count == 0 && err == nil {
		return []Topic{t}, nil
	}
	topics := make([]Topic, count)
	for i := range topics {
		topics[i] = t.Partition(i)
	}
	return topics, err
}

func (c *Client) copyInUse(ctx context.Context, t Topic, subscription string, onlySubscription bool) (bool, error) {
	state, err := c.StoredState(ctx, t)
	switch {
	case errors.Is(err, ErrNoTopic):
		return false, nil
	case err != nil:
		return false, err
	case state.Compacted && !onlySubscription:
		return true, nil
	case len(state.Subscriptions) == 0 && onlySubscription:
		return false, nil
	case len(state.Subscriptions) == 0:
		return c.InUse(ctx, t)
	}
	var live topicStats
	if err := c.get(ctx, t.path()+"/stats?getPreciseBacklog=true", &live); err != nil {
		return false, err
	}
	for name, s := range live.Subscriptions {
		if (name == subscription || !onlySubscription && IsSubscription(name)) && (len(s.Consumers) > 0 || s.MsgBacklog > 0) {
			return true, nil
		}
	}
	return !onlySubscription && (live.StorageSize > 0 || len(live.Publishers) > 0), nil
}

// TopicSettings is what the brokers' configuration means for their topics' objects.
type TopicSettings struct {
	Stores
	// HasPolicies says that topics can have policies, and InStore that new namespaces keep those in the local store.
	HasPolicies, InStore bool
	// CreatesRemotely says that a new geo-replicated topic waits for every peer.
	CreatesRemotely bool
	SystemCursors   []string
}

// TopicSettings asks one broker.
func (c *Client) TopicSettings(ctx context.Context) (TopicSettings, error) {
	settings, err := c.runtimeSettings(ctx)
	if err != nil {
		return TopicSettings{}, err
	}
	stores, err := c.Stores(ctx)
	return TopicSettings{
		Stores:          stores,
		HasPolicies:     settings["topicLevelPoliciesEnabled"] != "false" && settings["systemTopicEnabled"] != "false",
		InStore:         settings.keepsPoliciesInStore(),
		CreatesRemotely: settings["createTopicToRemoteClusterForReplication"] != "false",
		SystemCursors:   strings.FieldsFunc(settings["additionalSystemCursorNames"], func(r rune) bool { return strings.ContainsRune("[], ", r) }),
	}, err
}

func (s runtimeSettings) keepsPoliciesInStore() bool {
	return strings.HasSuffix(s["topicPoliciesServiceClassName"], ".MetadataStoreTopicPoliciesService")
}
