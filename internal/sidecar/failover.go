package sidecar

import (
	"context"
	"fmt"
	"slices"

	"geosync/configs"
	"geosync/internal/dr/failover"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/probe"
	"geosync/policy"
	"geosync/policy/hold"
)

func (s *sidecar) wireFailover() {
	maker := s.maker()
	maker.Writer = s.syncer // so that no write concern can block a failover
	node := failover.New(failover.Options{
		Cluster: s.Cluster.Name, API: s.Cluster.APIs[s.Replica], Config: s.config, Replica: s.syncer, Broker: s.broker, Mirror: s.reconciler,
		RoundTrip: s.roundTrip, WritableBookies: s.guard.WritableBookies, Logger: s.Logger,
		Maker: maker,
		Held: func(clusters []string) map[string]string {
			fold, reasons := s.syncer.Snapshot(), map[string]string{}
			for _, key := range fold.Held(func(policy.Key) bool { return true }) {
				reasons[key.Path] = fold.Reason(key.Path)
			}
			for _, path := range fold.Apart() {
				if slices.ContainsFunc(fold.Get(path).Entry.SeparatedOn(), func(name string) bool { return slices.Contains(clusters, name) }) {
					reasons[path] = hold.Separated
				}
			}
			return reasons
		},
	})
	s.vetReload = node.Vet
	node.Serve(s.routes)
	s.describers = append(s.describers, node.Describe, s.denials.warn)
	s.workers = append(s.workers, node.Run)
	s.whileLeading(node.Lead)
}

// roundTrip produces and consumes on a topic of any cluster, reached as its log would be.
func (s *sidecar) roundTrip(ctx context.Context, cluster configs.Cluster, topic string) error {
	log, err := s.openLog(cluster, nil)
	if err != nil {
		return err
	}
	defer log.Close()
	// An issuer that hangs would otherwise pass for a broker that does.
	if _, err = s.credentials.Of(cluster.Name, cluster.Security.Pulsar).Token(ctx); err != nil {
		err = fmt.Errorf("%w: %w", probe.ErrRefused, err)
	} else {
		err = log.Explain(probe.RoundTrip(ctx, log.Connect, topic))
	}
	if topic == admin.ProbeTopic().String() {
		s.denials.note(cluster.Name, err)
	}
	return err
}
