package admin

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
)

// grants carries the peers' permissions on the log from DeleteLog to CreateLog,
// since a broker drops them with the topic.
type grants struct {
	sync.Mutex
	actions map[string][]string // by role
}

func (c *Client) keepGrants(ctx context.Context) error {
	var policies struct {
		Auth struct {
			Topics map[string]map[string][]string `json:"destination_auth"`
		} `json:"auth_policies"`
	}
	if err := c.get(ctx, logNamespacePath, &policies); err != nil && !isAbsent(err) {
		return err
	}
	c.grants.Lock()
	defer c.grants.Unlock()
	if found := policies.Auth.Topics[LogTopic(c.cluster)]; len(found) > 0 {
		c.grants.actions = found
	}
	return nil
}

func (c *Client) restoreGrants(ctx context.Context) error {
	c.grants.Lock()
	defer c.grants.Unlock()
	for role, actions := range c.grants.actions {
		_, err := c.call(ctx, http.MethodPost, c.logPath()+"/permissions/"+url.PathEscape(role), actions)
		if err != nil && !refusedWith(err, http.StatusNotImplemented, "") { // authorization has been turned off since
			return fmt.Errorf("let %q use the log again: %w", role, err)
		}
		delete(c.grants.actions, role)
	}
	return nil
}
