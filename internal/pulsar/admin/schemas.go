package admin

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// Schema is one version of a topic's schema.
type Schema struct {
	Type       string            `json:"type"`
	Data       string            `json:"data"`
	Properties map[string]string `json:"properties"`
}

// escapeTwice is for the names that a broker decodes twice.
func escapeTwice(name string) string { return url.QueryEscape(url.QueryEscape(name)) }

func schemaPath(t Topic) string {
	return namespacePath("schemas", t.Namespace) + "/" + escapeTwice(t.Name)
}

// Schemas returns a topic's versions, oldest first.
func (c *Client) Schemas(ctx context.Context, t Topic) ([]Schema, error) {
	var all struct{ GetSchemaResponses []Schema }
	err := c.get(ctx, schemaPath(t)+"/schemas", &all)
	if isMissing(err) {
		err = nil
	}
	return all.GetSchemaResponses, err
}

// AddSchema registers a version, unless the topic has it.
func (c *Client) AddSchema(ctx context.Context, t Topic, s Schema) error {
	if s.Properties == nil {
		s.Properties = map[string]string{}
	}
	_, err := c.call(ctx, http.MethodPost, schemaPath(t)+"/schema", object{"type": s.Type, "schema": s.Data, "properties": s.Properties})
	return err
}

// IsIncompatible reports whether a broker has refused a schema for the versions before it.
func IsIncompatible(err error) bool { return refusedWith(err, http.StatusConflict, "") }

// SchemaVersion returns one version of a topic's schema.
func (c *Client) SchemaVersion(ctx context.Context, t Topic, version int64) (s Schema, err error) {
	err = c.get(ctx, schemaPath(t)+"/schema/"+strconv.FormatInt(version, 10), &s)
	return s, err
}
