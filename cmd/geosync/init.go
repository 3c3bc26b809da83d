package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"geosync/configs"
	"geosync/internal/ops/setup"
	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
)

const (
	initTimeout = 30 * time.Second
	// maxInitClusters keeps the links between every two within a file's limit.
	maxInitClusters = 100
)

type initFlags struct{ token, ca, cert, key string }

func newInitCommand(g *globals) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init ADMIN_URL...",
		Short: "Print a configuration file for live clusters",
		Long: `Ask live clusters for their names, stores and addresses, and print a file that
links them all and starts them as observers. Give one admin URL for each.

It writes nothing, and needs no --config. It names what it could not learn, in
the file and on standard error, and notices clusters that share a store. Brokers
that authenticate answer only a superuser.`,
		Example: `  geosync init http://east.example:8080 http://west.example:8080 > geosync.yaml
  geosync init https://east.example:8443 https://west.example:8443 --token-file admin.token`,
		Args: cobra.RangeArgs(1, maxInitClusters),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), cmp.Or(g.timeout, initTimeout))
			defer cancel()
			draft, err := f.draft(ctx, args)
			if err != nil {
				return err
			}
			if g.json() {
				err = printJSON(cmd.OutOrStdout(), draft)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), draft.File)
				fmt.Fprint(cmd.ErrOrStderr(), draftText(draft))
			}
			if _, problems := configs.Parse("the printed file", []byte(draft.File)); problems != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), problems)
				return errReported
			}
			return err
		},
	}
	cmd.Flags().StringVar(&f.token, "token-file", "", "show the brokers the token in `FILE`")
	cmd.Flags().StringVar(&f.ca, "ca-file", "", "trust the authorities in `FILE`")
	cmd.Flags().StringVar(&f.cert, "cert-file", "", "show the brokers the certificate in `FILE`")
	cmd.Flags().StringVar(&f.key, "key-file", "", "its key is in `FILE`")
	cmd.MarkFlagsRequiredTogether("cert-file", "key-file")
	return cmd
}

// security has whole paths, since the file's would start from wherever it is saved.
func (f initFlags) security() (s auth.Settings, err error) {
	for _, file := range []*string{&f.token, &f.ca, &f.cert, &f.key} {
		if *file != "" && err == nil {
			*file, err = filepath.Abs(*file)
		}
	}
	if f.token != "" {
		s.Token = secret.Source{Key: "--token-file", File: f.token}
	}
	if f.ca+f.cert != "" {
		s.TLS = &secret.TLS{Key: "--ca-file, --cert-file and --key-file", CAFile: f.ca, CertFile: f.cert, KeyFile: f.key}
	}
	return s, err
}

func (f initFlags) draft(ctx context.Context, urls []string) (setup.Draft, error) {
	security, err := f.security()
	for i := 0; i < len(urls) && err == nil; i++ {
		urls[i], err = configs.ParseAdmin(urls[i])
	}
	if err != nil {
		return setup.Draft{}, usageError{err}
	}
	sites := make([]setup.Site, len(urls))
	var surveys errgroup.Group
	for i, url := range urls {
		surveys.Go(func() (err error) {
			sites[i], err = setup.Survey(ctx, url, security)
			return err
		})
	}
	if err := surveys.Wait(); errors.Is(err, auth.ErrDenied) {
		return setup.Draft{}, fmt.Errorf("%w; here, give a superuser's --token-file, or --ca-file, --cert-file and --key-file", err)
	} else if err != nil {
		return setup.Draft{}, err
	}
	return setup.Write(sites, security)
}

func draftText(draft setup.Draft) string {
	var out prose
	for _, unknown := range draft.Unknown {
		out.line("check: %s", unknown)
	}
	for _, names := range draft.Shared {
		out.line("note: %s share one store; see `geosync split --help`", strings.Join(names, " and "))
	}
	return out.String()
}
