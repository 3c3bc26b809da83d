package api

import (
	"context"
	"fmt"

	"geosync/configs"
)

// File is the configuration that a sidecar runs on.
type File struct {
	Cluster string `json:"cluster"`
	// Text is YAML. It says where secrets are kept, and never what they are.
	Text string `json:"text"`
}

// FileRoute lets commands do without a file of their own.
var FileRoute = Route[struct{}, File]{Path: "/v1/config", Reads: true, Does: "Gives the file that this sidecar runs on, without its comments."}

// Config returns the file of a sidecar at an address, with every sidecar's URL leading through that address.
func (c *Client) Config(ctx context.Context, api string) (*configs.Config, error) {
	file, err := Call(ctx, c, api, FileRoute, struct{}{})
	if err != nil {
		return nil, fmt.Errorf("cannot learn the configuration: %w", err)
	}
	cfg, err := configs.Parse("the sidecar's file", []byte(file.Text))
	if err != nil {
		return nil, fmt.Errorf("the sidecar at %s may be of a later release than this command: %w", api, err)
	}
	return cfg.Through(api), nil
}
