// Package sidecar wires one geosync process together from its configuration.
package sidecar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"geosync/compaction/guard"
	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/split"
	"geosync/internal/ops/syncs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/store/dial"
	"geosync/internal/topics"
	"geosync/synchronizer"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/concern"
	"geosync/synchronizer/refresh"
	"geosync/wal"
	"geosync/wal/topic"
)

// drainDeadline outlasts the gateway's longest write.
const drainDeadline = 10 * time.Second

// Options say which sidecar of a federation to run.
type Options struct {
	Config  *configs.Config
	Source  []byte // what Config was parsed from
	Cluster configs.Cluster
	Replica int
	Version string
	API     net.Listener
	Gateway net.Listener // nil to only watch the store
	Logger  *slog.Logger
	// File, if set, is read again when it changes, and at each signal on Reloads.
	File    string
	Reloads <-chan os.Signal
	// Registry, if set, gets the metrics that do not come from the status document.
	Registry *prometheus.Registry
}

// sidecar is the parts that features are wired from.
type sidecar struct {
	Options
	loaded      atomic.Pointer[loaded]
	registry    *prometheus.Registry
	routes      *api.Routes
	credentials auth.Cache
	denials     denials
	serving     serving
	proofs      proofs
	broker      *admin.Client
	log         *topic.Log
	store       store.Store
	switches    breakglass.Switches
	syncer      *synchronizer.Synchronizer
	reconciler  *topics.Reconciler
	refresher   *refresh.Refresher
	guard       *guard.Guard
	sync        *syncs.Service
	split       *split.Worker
	writer      *concern.Writer // syncer, with write concerns
	front       gateway         // nil in watch-only mode

	// Features add to these before anything runs.
	workers    []func(context.Context)
	describers []func(*status.Sidecar)
	vetReload  func(next *configs.Config) error
}

// Run serves until ctx ends, and then hands over. It waits for a store, a
// broker or a peer that is not there yet.
func Run(ctx context.Context, o Options) (err error) {
	own := o.Cluster
	s := &sidecar{Options: o, registry: cmp.Or(o.Registry, prometheus.NewRegistry())}
	s.proofs.known = map[string]wal.Header{}
	s.broker = admin.NewWith(own.Admin, s.credentials.Of(own.Name, own.Security.Pulsar), o.Logger)
	s.warnOfOpenGateway()
	s.Gateway, err = s.secureGateway(o.Gateway)
	if err != nil {
		return err
	}
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := s.wireAccess(); err != nil {
		return err
	}
	s.log, err = s.openLog(own, s.broker)
	if err != nil {
		return err
	}
	defer s.log.Close()
	s.store = s.dialer().Open(own.Store)
	defer s.store.Close()
	s.switches = breakglass.Switches{Store: s.store, Cluster: own.Name}
	broker := &topics.Broker{Client: s.broker}
	others := newSiblings(own.Security.API)
	defer others.close()
	s.syncer = synchronizer.New(synchronizer.Options{
		Cluster: own.Name, API: own.APIs[o.Replica], Siblings: others,
		Store: s.store, Log: s.log, Broker: broker, Switches: s.switches,
		FlushMirror: func(ctx context.Context, copied bool) error { return s.reconciler.Flush(ctx, copied) },
		Lacking:     func(seq uint64, unwatched int) (string, bool) { return s.refresher.Lacking(seq, unwatched) },
		Scope:       own.Scope, MaxClockLead: own.MaxClockLead, Logger: o.Logger, Registerer: s.registry,
	})
	s.wireConcerns()
	if err := s.putInForce(o.Config.From(own.Name), o.Source); err != nil {
		return err
	}
	s.wireReconcile(broker)
	s.wireSplit()
	if o.Gateway != nil {
		s.wireGateway()
	}
	s.workers = append(s.workers, s.followFile, s.watchStart, paceGC)
	s.wireSiblings()
	s.wireRelay()
	s.wireGrants()
	s.wireRefresh()
	s.wireGuard()
	s.wireHistory()
	s.wireRecovery()
	s.wireVerify()
	s.wireSync()
	s.wireKeys()
	s.wireSwitches()
	s.wireRetire()
	s.wireFailover()
	s.wireMigrate()
	s.wireDrill()
	s.wirePage()
	return s.serve(ctx)
}

// whileLeading adds a worker that runs once for each term that this sidecar serves.
func (s *sidecar) whileLeading(work func(context.Context)) {
	s.workers = append(s.workers, func(ctx context.Context) { s.syncer.WhileLeading(ctx, work) })
}

// closeAtEnd adds a worker that drops a client's connections once the sidecar stops.
func (s *sidecar) closeAtEnd(client *api.Client) {
	s.workers = append(s.workers, func(ctx context.Context) {
		<-ctx.Done()
		client.Close()
	})
}

func (s *sidecar) serve(ctx context.Context) error {
	serving := func() error {
		if ctx.Err() != nil {
			return errHandingOver
		}
		return s.serving.err()
	}
	handler := api.NewHandler(api.Options{Status: s.describe, Health: s.store.Ping, Serving: serving, Registry: s.registry, Routes: s.routes})
	// Each part outlives those that need it: the gateway's writes need the
	// synchronizer, whose last replies to other sidecars need the API.
	group, stopping := errgroup.WithContext(ctx)
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	answering, stopAPI := context.WithCancel(context.WithoutCancel(ctx))
	for _, work := range s.workers {
		group.Go(func() error { work(working); return nil })
	}
	group.Go(func() error { defer stopAPI(); s.syncer.Run(working); return nil })
	group.Go(func() error { return api.Serve(answering, s.API, handler, s.Logger) })
	if s.front != nil {
		group.Go(func() error { return s.front.Serve(s.Gateway) })
	}
	<-stopping.Done()
	s.Logger.Info("handing over")
	if s.front != nil {
		draining, cancel := context.WithTimeout(working, drainDeadline)
		defer cancel()
		if err := s.front.Shutdown(draining); err != nil {
			s.Logger.Warn("closed clients that did not go quiet", "error", err)
		}
	}
	stopWork()
	s.farewell(context.WithoutCancel(ctx))
	return group.Wait()
}

func (s *sidecar) dialer() dial.Dialer {
	own := s.Cluster
	return dial.Dialer{Security: own.Security.Store, Cluster: own.Name, SessionTimeout: own.SessionTimeout, Logger: s.Logger}
}

func (s *sidecar) openLog(c configs.Cluster, broker *admin.Client) (*topic.Log, error) {
	log, err := topic.Open(topic.Options{
		Cluster: c.Name, URL: c.Pulsar, ListenerName: c.ListenerName, Admin: broker,
		Credentials: s.credentials.Of(c.Name, c.Security.Pulsar), Logger: s.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("the log of cluster %s: %w", c.Name, err)
	}
	return log, nil
}

func (s *sidecar) describe() status.Sidecar {
	report, loaded := s.syncer.Status(), s.loaded.Load()
	report.Replica, report.Version = s.Replica, s.Version
	report.Config, report.ConfigError = loaded.fingerprint, loaded.failure
	if s.front != nil {
		stats := s.front.Stats()
		report.Gateway = &status.Gateway{Sessions: stats.Sessions, LongTimeouts: stats.Long, BrokersWithoutWatch: stats.Watchless}
	}
	for _, describe := range s.describers {
		describe(&report)
	}
	return report
}
