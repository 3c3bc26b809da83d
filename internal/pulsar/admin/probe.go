package admin

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

// Probes use the log's namespace, which is local and makes no topic by itself.
// No cluster's name starts with "_", so theirs is never a log's.
const (
	scratchFormat = "_check-%d-%s"
	// scratchLifetime is far longer than any probe.
	scratchLifetime = 10 * time.Minute
)

// ProbeTopic returns the topic on which a cluster is probed for automatic failover.
func ProbeTopic() Topic { return Topic{persistent, logNamespace, "_probe"} }

// CreateProbeTopic makes ProbeTopic, unless it exists.
func (c *Client) CreateProbeTopic(ctx context.Context) error {
	return c.create(ctx, ProbeTopic().path(), nil)
}

// WithScratchTopic lends use a topic of its own, and deletes it afterwards,
// along with any that a crash left behind.
func (c *Client) WithScratchTopic(ctx context.Context, use func(Topic) error) error {
	topic := Topic{persistent, logNamespace, fmt.Sprintf(scratchFormat, time.Now().Unix(), rand.Text()[:8])}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*versionTimeout)
		defer cancel()
		// What fails here is swept by a later call.
		_ = c.DeleteTopic(ctx, topic, true)
		names, _ := c.topics(ctx, persistent, logNamespace)
		for _, name := range names {
			var made int64
			_, err := fmt.Sscanf(name, scratchFormat, &made, new(string))
			if err == nil && time.Since(time.Unix(made, 0)) > scratchLifetime {
				_ = c.DeleteTopic(ctx, Topic{persistent, logNamespace, name}, true)
			}
		}
	}()
	if err := c.create(ctx, topic.path(), nil); err != nil {
		return fmt.Errorf("create a topic: %w", err)
	}
	return use(topic)
}
