package admin

import (
	"context"
	"errors"
	"time"
)

// firstAnswerTime is short, since Pulsar 5.0 never answers a question that meets the topic's delete.
const firstAnswerTime = 2 * time.Second

// getOfTopic asks a cheap question about a topic, and asks again if the broker has dropped it.
func (c *Client) getOfTopic(ctx context.Context, path string, answer any) error {
	brief, cancel := context.WithTimeout(ctx, firstAnswerTime)
	defer cancel()
	err := c.get(brief, path, answer)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return c.get(ctx, path, answer)
	}
	return err
}
