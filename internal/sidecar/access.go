package sidecar

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/secret"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const (
	filesPoll = 2 * time.Second
	trustPoll = 30 * time.Second
)

// wireAccess puts the API behind its TLS and its gate.
func (s *sidecar) wireAccess() error {
	gate := api.Gate{Config: s.config, API: s.Cluster.APIs[s.Replica], TLS: s.Cluster.Security.API, Voucher: func() string { return s.syncer.Voucher() }}
	gate.Secret = func() string {
		_, secret := s.syncer.Secret()
		return secret
	}
	serving, err := gate.TLS.Server(tls.RequestClientCert) // the gate verifies it
	if err != nil {
		return err
	}
	if serving != nil {
		s.API = tls.NewListener(s.API, serving)
	}
	s.routes = api.NewRoutes(gate, s.Logger)

	// A rotation that went wrong would otherwise show only once a certificate had
	// expired, or a failover needed a peer's vote.
	s.warnEvery(filesPoll, func(context.Context) []string { return credentialFaults(gate) })
	s.warnEvery(trustPoll, func(ctx context.Context) []string { return mistrusted(ctx, s.config()) })
	return nil
}

// warnEvery keeps what look finds in the status, and logs what is new.
func (s *sidecar) warnEvery(interval time.Duration, look func(context.Context) []string) {
	var warnings atomic.Pointer[[]string]
	warnings.Store(new([]string))
	s.describers = append(s.describers, func(report *status.Sidecar) { report.Warnings = append(report.Warnings, *warnings.Load()...) })
	s.workers = append(s.workers, func(ctx context.Context) {
		for again := true; again; again = wait.Beat(ctx, interval, nil) {
			found := look(ctx)
			for _, warning := range found {
				if !slices.Contains(*warnings.Load(), warning) {
					s.Logger.Warn(warning)
				}
			}
			warnings.Store(&found)
		}
	})
}

// mistrusted shakes hands anew with each sidecar that has TLS, this one included.
func mistrusted(ctx context.Context, cfg *configs.Config) (faults []string) {
	ctx, cancel := context.WithTimeout(ctx, trustPoll)
	defer cancel()
	client := api.NewClient(func() *configs.Config { return cfg })
	defer client.Close()
	var secured []configs.Cluster
	for _, c := range cfg.Clusters {
		if _, err := c.Security.API.Authorities(); err != nil {
			faults = append(faults, "cannot verify the sidecars of "+c.Name+": "+err.Error())
		} else if configs.HasTLS(c.APIs[0]) {
			secured = append(secured, c)
		}
	}
	for _, c := range client.Statuses(ctx, secured...) {
		for _, answer := range c.Sidecars {
			if secret.IsMistrust(errors.New(answer.Error)) {
				faults = append(faults, "cannot verify the sidecar "+answer.API+" of "+c.Name+": "+answer.Error)
			}
		}
	}
	return faults
}

func credentialFaults(gate api.Gate) (faults []string) {
	if _, err := gate.TLS.Server(tls.NoClientCert); err != nil {
		faults = append(faults, "the API keeps its last certificate: "+err.Error())
	}
	for _, err := range gate.Faults() {
		faults = append(faults, "a caller is shut out: "+err.Error())
	}
	return faults
}
