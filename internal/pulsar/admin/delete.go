package admin

import (
	"context"
	"net/http"
)

// DeleteLog removes the log's topic, in use or not. A missing one is no error.
func (c *Client) DeleteLog(ctx context.Context) error {
	if err := c.keepGrants(ctx); err != nil {
		return err
	}
	var metadata struct{ Partitions int }
	path := c.logPath()
	if c.get(ctx, path+"/partitions", &metadata) == nil && metadata.Partitions > 0 {
		path += "/partitions"
	}
	_, err := c.call(ctx, http.MethodDelete, path+"?force=true", nil)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil
	}
	return err
}
