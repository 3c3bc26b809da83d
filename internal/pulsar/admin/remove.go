package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
)

// remove takes what is missing as removed.
func (c *Client) remove(ctx context.Context, path string, force bool) error {
	_, err := c.call(ctx, http.MethodDelete, path+"?force="+strconv.FormatBool(force), nil)
	if refusedWith(err, http.StatusNotFound, "") {
		return nil
	}
	return err
}

// DeleteTopic deletes a plain topic, a scalable one or one partition. Even without
// force, a broker deletes one that is scalable or not loaded, whatever it holds.
func (c *Client) DeleteTopic(ctx context.Context, t Topic, force bool) error {
	return c.remove(ctx, t.path(), force)
}

// IsGeoReplicated reports whether a delete was refused only for want of force,
// which every geo-replicated topic needs.
func IsGeoReplicated(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(refusal.Reason, "topic is replicated on clusters")
}

// DeleteSchema deletes a topic's schemas with their ledgers. Deleting its
// partitions one by one leaves them behind.
func (c *Client) DeleteSchema(ctx context.Context, t Topic) error {
	return c.remove(ctx, schemaPath(t)+"/schema", true)
}

// DeletePartitioned deletes a partitioned topic by force, its znode included.
// Meanwhile no client can make a partition again.
func (c *Client) DeletePartitioned(ctx context.Context, t Topic) error {
	return c.remove(ctx, t.partitionedPath()+"/partitions", true)
}

// StopAutoCreation keeps clients from making topics in a namespace.
func (c *Client) StopAutoCreation(ctx context.Context, namespace string) error {
	_, err := c.call(ctx, http.MethodPost, namespacePath("namespaces", namespace)+"/autoTopicCreation", noCreation)
	return err
}

// DeleteNamespace deletes a namespace with its system topics. The broker
// refuses while it has any other.
func (c *Client) DeleteNamespace(ctx context.Context, namespace string) error {
	// Unloading stops the broker's reader of topic policies, which would register
	// its topic's schema again during the delete. It fails once that has begun.
	path := namespacePath("namespaces", namespace)
	_, _ = c.call(ctx, http.MethodPut, path+"/unload", nil)
	err := c.remove(ctx, path, false)
	if !isShut(err) {
		return err
	}
	// The broker deletes only the segments that it can load, and a migration mark
	// forbids that. By now it takes no client in the namespace, marked or not.
	if err := c.MarkMigrated(ctx, namespace, false); err != nil {
		return err
	}
	return c.remove(ctx, path, false)
}
