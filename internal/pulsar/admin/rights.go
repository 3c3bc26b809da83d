package admin

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// noPeer keeps a list of roles from being empty, which Pulsar takes for all. Superusers need no place in it.
const noPeer = "geosync-superusers-only"

// Right is what a role may do with a topic.
type Right struct {
	Topic   string   `json:"topic"`
	Actions []string `json:"actions"`
	path    string
}

// PeerRights returns the least that a peer needs here.
func (c *Client) PeerRights(isProbed bool) []Right {
	rights := []Right{{LogTopic(c.cluster), []string{"consume"}, c.logPath()}}
	if isProbed {
		rights = append(rights, Right{ProbeTopic().String(), []string{"produce", "consume"}, ProbeTopic().path()})
	}
	return rights
}

// AdmitPeers gives roles the PeerRights. It first keeps them from the subscription that holds the log's records.
func (c *Client) AdmitPeers(ctx context.Context, roles []string, isProbed bool) error {
	_, err := c.call(ctx, http.MethodPost, logNamespacePath+"/permissions/subscription/__compaction", []string{noPeer})
	if refusedWith(err, http.StatusNotImplemented, "") {
		return fmt.Errorf("the brokers of %s have no authorization, so peers need no grant: %w", c.cluster, err)
	}
	if err == nil && isProbed {
		err = c.CreateProbeTopic(ctx)
	}
	if err != nil {
		return err
	}
	for _, right := range c.PeerRights(isProbed) {
		for _, role := range roles {
			if _, err := c.call(ctx, http.MethodPost, right.path+"/permissions/"+url.PathEscape(role), right.Actions); err != nil {
				return err
			}
		}
	}
	return nil
}
