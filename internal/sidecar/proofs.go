package sidecar

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"geosync/internal/api"
	"geosync/wal"
	"geosync/wal/follow"
)

const proofTimeout = 5 * time.Second

// proofs holds the secrets of the logs that this sidecar may read.
type proofs struct {
	mu    sync.Mutex
	known map[string]wal.Header // by cluster
}

// secretOf returns a cluster's latest term and its secret. Unless it is to be fresh, or where the log cannot be read, the last one serves.
func (s *sidecar) secretOf(ctx context.Context, cluster string, fresh bool) (term, secret string, err error) {
	if cluster == s.Cluster.Name {
		term, secret = s.syncer.Secret()
		if secret == "" {
			err = fmt.Errorf("this sidecar has yet to see a leader of %s", cluster)
		}
		return term, secret, err
	}
	if fresh {
		err = s.readSecret(ctx, cluster)
	}
	s.proofs.mu.Lock()
	defer s.proofs.mu.Unlock()
	if last := s.proofs.known[cluster]; last.Secret != "" {
		return last.Term, last.Secret, nil
	}
	return "", "", err
}

func (s *sidecar) readSecret(ctx context.Context, cluster string) error {
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	peer, _ := s.config().Cluster(cluster)
	log, err := s.openLog(peer, nil)
	if err != nil {
		return err
	}
	defer log.Close()
	last, err := follow.Last(ctx, log)
	if err != nil {
		return fmt.Errorf("cannot read the log of %s: %w", cluster, err)
	}
	s.proofs.mu.Lock()
	defer s.proofs.mu.Unlock()
	s.proofs.known[cluster] = last
	return nil
}

// provingClient calls the sidecars of this cluster and of its sources.
func (s *sidecar) provingClient() *api.Client {
	client := api.NewClient(s.config)
	client.Proof = func(ctx context.Context, url string, fresh bool) (string, error) {
		for _, cluster := range s.config().Clusters {
			if slices.Contains(cluster.APIs, url) {
				_, secret, err := s.secretOf(ctx, cluster.Name, fresh)
				return secret, err
			}
		}
		return "", nil
	}
	return client
}
