package federationtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/cluster"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/admin/admintest"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/internal/topics"
	"geosync/synchronizer"
	"geosync/synchronizer/breakglass"
	"geosync/synchronizer/concern"
	"geosync/synchronizer/core"
)

// Sidecar is one process.
type Sidecar struct {
	*synchronizer.Synchronizer
	Name       string // also its API's address
	Switches   breakglass.Switches
	Reconciler *topics.Reconciler
	Observes   bool // from the next Reload on

	cluster *Cluster
	writer  *concern.Writer
	store   *faultyStore
	running context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	thawed  gate
	killed  atomic.Bool
}

// StartSidecar adds a sidecar, which knows nothing yet.
func (c *Cluster) StartSidecar() *Sidecar {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.federation
	s := &Sidecar{Name: fmt.Sprintf("%s-%d", c.Name, len(c.sidecars)), cluster: c}
	s.running, s.cancel = context.WithCancel(context.Background())
	s.store = &faultyStore{Store: c.Store.Open(c.Name), sidecar: s}
	s.Switches = breakglass.Switches{Store: s.store, Cluster: c.Name}
	logger, registry := f.logger.With("sidecar", s.Name), prometheus.NewRegistry()
	broker := &topics.Broker{Client: admin.NewOver(faultyAdmin{s}, admintest.URL, auth.New(c.Name, auth.Settings{}), logger)}
	s.Synchronizer = synchronizer.New(synchronizer.Options{
		Cluster: c.Name, API: s.Name, Siblings: siblings{s}, Store: s.store, Log: faultyLog{s, c}, Broker: broker, Switches: s.Switches,
		MaxClockLead: time.Hour, Logger: logger, Registerer: registry,
	})
	s.writer = concern.NewWriter(s.Synchronizer, logger, registry)
	s.Reconciler = topics.New(topics.Options{Cluster: c.Name, Replica: s.Synchronizer, Broker: broker, Logger: logger, Registerer: registry})
	s.Reload(f.options.Links)
	s.Go(s.Run)
	s.Go(s.writer.Run)
	s.Go(func(ctx context.Context) { s.WhileLeading(ctx, s.Reconciler.Lead) })
	c.sidecars = append(c.sidecars, s)
	return s
}

// Go adds a worker, whose context ends when the sidecar stops.
func (s *Sidecar) Go(work func(context.Context)) { s.workers.Go(func() { work(s.running) }) }

// Reload puts other links in force.
func (s *Sidecar) Reload(links cluster.Graph) {
	f, own := s.cluster.federation, s.cluster.Name
	rules := concern.Rules{Cluster: own, Concerns: f.options.Concerns, Graph: links}
	logs := map[string]concern.Log{}
	for _, name := range append(rules.Peers(), own) {
		logs[name] = concern.Log{Source: faultyLog{s, f.Cluster(name)}, Address: name}
	}
	var inbound []synchronizer.Inbound
	for _, link := range links.Into(own) {
		inbound = append(inbound, synchronizer.Inbound{Link: link, Source: faultyLog{s, f.Cluster(link.From)}, Address: link.From, Observed: s.Observes})
	}
	s.writer.Set(concern.Setup{Rules: rules, Logs: logs})
	s.SetRules(core.RulesChosen{Graph: links})
	s.SetLinks(inbound)
}

// Write is a client's write, with its concern.
func (s *Sidecar) Write(ctx context.Context, ops []store.Op) store.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.running, cancel)()
	result := s.writer.Write(ctx, ops)
	if s.killed.Load() {
		return store.Result{Outcome: store.InDoubt, Reason: errKilled.Error()}
	}
	return result
}

// Status has what the concerns and the reconciler add.
func (s *Sidecar) Status() status.Sidecar {
	report := s.Synchronizer.Status()
	s.writer.Report(&report)
	s.Reconciler.Warn(&report)
	return report
}

// Link describes the link from a source. It is zero unless the sidecar leads.
func (s *Sidecar) Link(from string) status.Link {
	return s.Status().LinkFrom(from)
}

// Stop has the sidecar hand over, and returns once nothing of it runs.
func (s *Sidecar) Stop() {
	s.cancel()
	s.Thaw()
	s.workers.Wait()
	s.store.Close()
}
