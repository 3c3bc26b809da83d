package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/secret"
)

const fileTimeout = 10 * time.Second

// isDirect marks a command that sidecars cannot carry out by themselves.
const isDirect = "isDirect"

func direct(cmd *cobra.Command) *cobra.Command { return annotate(cmd, isDirect) }

func annotate(cmd *cobra.Command, mark string) *cobra.Command {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[mark] = "true"
	return cmd
}

// connect returns the federation as a command is to reach it, and a client with the user's credentials.
func (g *globals) connect(cmd *cobra.Command) (*configs.Config, *api.Client, error) {
	if address := cmp.Or(g.api, os.Getenv("GEOSYNC_API")); address != "" && g.config == "" && cmd.Annotations[isDirect] == "" {
		return g.connectThrough(cmd.Context(), address)
	}
	cfg, _, err := g.loadConfig()
	if err != nil {
		return nil, nil, err
	}
	cfg = cfg.From(os.Getenv("GEOSYNC_CLUSTER")) // set beside a sidecar, as in its pod
	client, err := newClient(cfg)
	return cfg, client, err
}

// connectThrough reads no file that the sidecar's names, since those are on another host.
func (g *globals) connectThrough(ctx context.Context, address string) (*configs.Config, *api.Client, error) {
	address, err := configs.ParseAPI(address)
	if err != nil {
		return nil, nil, usageErrorf("--api %w", err)
	}
	client, err := newClient(&configs.Config{})
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(g.timeout, fileTimeout))
	defer cancel()
	cfg, err := client.Config(ctx, address)
	if err != nil {
		client.Close()
	}
	if secret.IsMistrust(err) {
		err = fmt.Errorf("%w; GEOSYNC_CA_FILE names the authorities to trust", err)
	}
	return cfg, client, err
}

// newClient returns a client with the user's credentials. It fails with exit status 2.
func newClient(cfg *configs.Config) (*api.Client, error) {
	client := api.NewClient(func() *configs.Config { return cfg })
	client.Token = strings.TrimSpace(os.Getenv("GEOSYNC_TOKEN"))
	client.CAFile = os.Getenv("GEOSYNC_CA_FILE")
	client.CertFile = os.Getenv("GEOSYNC_CERT_FILE")
	client.KeyFile = cmp.Or(os.Getenv("GEOSYNC_KEY_FILE"), client.CertFile)
	switch {
	case strings.ContainsAny(client.Token, "\r\n"):
		return nil, usageErrorf("GEOSYNC_TOKEN holds several lines; give it one token")
	case client.CertFile != "":
		own := secret.TLS{Key: "GEOSYNC_CERT_FILE and GEOSYNC_KEY_FILE", CertFile: client.CertFile, KeyFile: client.KeyFile}
		if _, err := own.Client(""); err != nil {
			return nil, usageError{err}
		}
	case client.KeyFile != "":
		return nil, usageErrorf("GEOSYNC_KEY_FILE is set, and GEOSYNC_CERT_FILE is not")
	case client.Token == "":
		if tokens, err := api.ReadTokens(api.OperatorToken(cfg)); err == nil { // a sidecar that needs one says so
			client.Token = tokens[0]
		}
	}
	return client, nil
}
