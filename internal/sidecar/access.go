package sidecar

import (
	"context"
	"crypto/tls"
	"slices"
	"sync/atomic"
	"time"

	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/internal/wait"
)

const credentialsPoll = 2 * time.Second

// wireAccess puts the API behind its TLS and its gate.
func (s *sidecar) wireAccess() error {
	gate := api.Gate{Config: s.config, API: s.Cluster.APIs[s.Replica], TLS: s.Cluster.Security.API}
	serving, err := gate.TLS.Server(tls.RequestClientCert) // the gate verifies it
	if err != nil {
		return err
	}
	if serving != nil {
		s.API = tls.NewListener(s.API, serving)
	}
	s.routes = api.NewRoutes(gate, s.Logger)

	// A rotation that went wrong would otherwise show only once a certificate had expired.
	var warnings atomic.Pointer[[]string]
	warnings.Store(new([]string))
	s.describers = append(s.describers, func(report *status.Sidecar) { report.Warnings = append(report.Warnings, *warnings.Load()...) })
	s.workers = append(s.workers, func(ctx context.Context) {
		for again := true; again; again = wait.Sleep(ctx, credentialsPoll) {
			found := credentialFaults(gate)
			for _, warning := range found {
				if !slices.Contains(*warnings.Load(), warning) {
					s.Logger.Warn(warning)
				}
			}
			warnings.Store(&found)
		}
	})
	return nil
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
