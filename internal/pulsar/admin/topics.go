package admin

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"geosync/policy"
)

const (
	persistent    = "persistent"
	nonPersistent = "non-persistent"
)

// Topic is a plain topic, a partitioned one, one partition, or a scalable topic.
type Topic struct{ Domain, Namespace, Name string }

// TopicOf returns the topic that a key names.
func TopicOf(key policy.Key) (Topic, error) {
	name, err := url.QueryUnescape(key.Topic) // undoes Java's URLEncoder
	if err != nil {
		err = fmt.Errorf("%s: %w", key.Path, err)
	}
	return Topic{key.Domain, key.Namespace, name}, err
}

// ParseTopic is the inverse of String.
func ParseTopic(name string) Topic {
	domain, rest, _ := strings.Cut(name, "://")
	return Topic{domain, path.Dir(rest), path.Base(rest)}
}

func (t Topic) String() string { return t.Domain + "://" + t.Namespace + "/" + t.Name }

func (t Topic) path() string {
	if t.IsScalable() {
		return t.scalablePath()
	}
	return namespacePath(t.Domain, t.Namespace) + "/" + url.QueryEscape(t.Name)
}

const partitionMark = "-partition-"

// partitionedPath is for the routes that refuse a name with the mark in it, though
// brokers create such topics on demand. They look for it before they decode the name.
func (t Topic) partitionedPath() string {
	name := strings.ReplaceAll(url.QueryEscape(t.Name), partitionMark, "%2Dpartition%2D")
	return namespacePath(t.Domain, t.Namespace) + "/" + name
}

// Partition returns one of a partitioned topic's partitions.
func (t Topic) Partition(index int) Topic {
	t.Name += partitionMark + strconv.Itoa(index)
	return t
}

// Whole returns the topic that a partition belongs to, and any other as it is.
func (t Topic) Whole() Topic {
	if !t.IsScalable() {
		t.Name = policy.WholeTopic(t.Name)
	}
	return t
}

// IsSystem reports whether brokers keep the topic for their own use.
func (t Topic) IsSystem() bool {
	return !t.IsScalable() && policy.IsSystemTopic(t.Name)
}

// Topics returns a namespace's topics and partitions, system and scalable topics
// included, a partitioned topic's partitions, or those that a topic's other keys
// apply to. With an error, it returns those it knows.
func (c *Client) Topics(ctx context.Context, key policy.Key) (topics []Topic, err error) {
	domains := []string{persistent, nonPersistent}
	whole := Topic{}
	switch key.Kind {
	case policy.Namespace:
		topics, err = c.ScalableTopics(ctx, key.Namespace)
		if err != nil {
			return nil, err
		}
	case policy.PartitionedTopic, policy.TopicPolicies, policy.PlainTopic, policy.OwnPolicies, policy.Schemas:
		domains = []string{key.Domain}
		whole, err = TopicOf(key)
		if err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("%s has no topics", key.Path)
	}
	for _, domain := range domains {
		names, err := c.topics(ctx, domain, key.Namespace)
		if err != nil {
			return topics, err
		}
		for _, name := range names {
			topic := Topic{domain, key.Namespace, name}
			isHidden := key.Kind == policy.PartitionedTopic && topic == whole
			if key.Kind == policy.Namespace || topic.Whole() == whole && !isHidden {
				topics = append(topics, topic)
			}
		}
	}
	return topics, nil
}

// Partitions returns a topic's count as the broker has cached it, or 0 if the
// broker is deleting the topic.
func (c *Client) Partitions(ctx context.Context, t Topic) (int, error) {
	var metadata struct {
		Partitions int
		Deleted    bool
	}
	if err := c.get(ctx, t.path()+"/partitions", &metadata); err != nil || metadata.Deleted {
		return 0, err
	}
	return metadata.Partitions, nil
}

// CreatePartitions makes a topic's missing partitions, and loads none.
func (c *Client) CreatePartitions(ctx context.Context, t Topic) error {
	_, err := c.call(ctx, http.MethodPost, t.partitionedPath()+"/createMissedPartitions", nil)
	return err
}

// CopySubscriptions gives every partition the subscriptions of the first, from
// their earliest message. The count must be the topic's own.
func (c *Client) CopySubscriptions(ctx context.Context, t Topic, count int) error {
	_, err := c.call(ctx, http.MethodPost, t.partitionedPath()+"/partitions?updateLocalTopicOnly=true&force=true", count)
	return err
}

// Subscriptions returns a persistent topic's durable subscriptions, without loading it,
// or a scalable topic's, which it has to load.
func (c *Client) Subscriptions(ctx context.Context, t Topic) (names []string, err error) {
	if t.IsScalable() {
		subscriptions, err := c.scalableSubscriptions(ctx, t)
		for _, subscription := range subscriptions {
			names = append(names, subscription.Name)
		}
		return names, err
	}
	stored, err := c.stored(ctx, t)
	for name := range stored.Cursors {
		if IsSubscription(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// BookieCount returns how many bookies the cluster knows.
func (c *Client) BookieCount(ctx context.Context) (int, error) {
	var all struct{ Bookies []struct{} }
	err := c.get(ctx, "/v2/bookies/all", &all)
	return len(all.Bookies), err
}

func isLegacy(namespace string) bool { return strings.Count(namespace, "/") == 2 }

func namespacePath(domain, namespace string) string {
	path := (&url.URL{Path: "/" + domain + "/" + namespace}).EscapedPath()
	if isLegacy(namespace) {
		return path
	}
	return "/v2" + path
}

// topics returns the short names of a namespace's topics and partitions. Unlike
// the namespace's own list, these answer where the namespace is not served.
func (c *Client) topics(ctx context.Context, domain, namespace string) ([]string, error) {
	var listed, names []string
	err := c.get(ctx, namespacePath(domain, namespace)+"?includeSystemTopic=true", &listed)
	switch {
	case refusedWith(err, http.StatusNotFound, "Namespace"):
		return nil, nil
	case refusedWith(err, http.StatusNotFound, "") && isLegacy(namespace):
		// Newer brokers have no legacy namespaces, nor their routes. Make sure that a broker answered.
		_, err := c.ActiveBrokers(ctx)
		return nil, err
	case domain == nonPersistent && notServed(err):
		return nil, nil // such topics exist only while they are served
	case err != nil:
		return nil, err
	}
	for _, topic := range listed {
		if strings.HasPrefix(topic, domain+"://") {
			name, ok := strings.CutPrefix(topic, domain+"://"+namespace+"/")
			if !ok {
				return nil, fmt.Errorf("the broker lists %s under the namespace %s", topic, namespace)
			}
			names = append(names, name)
		}
	}
	return names, nil
}

// PersistentTopic names one.
func PersistentTopic(namespace, name string) Topic { return Topic{persistent, namespace, name} }

// PersistentTopics lists a namespace's topics and partitions, system topics included.
func (c *Client) PersistentTopics(ctx context.Context, namespace string) ([]Topic, error) {
	names, err := c.topics(ctx, persistent, namespace)
	slices.Sort(names)
	topics := make([]Topic, len(names))
	for i, name := range names {
		topics[i] = PersistentTopic(namespace, name)
	}
	return topics, err
}
