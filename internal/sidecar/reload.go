package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"geosync/configs"
	"geosync/internal/filewatch"
	"geosync/synchronizer"
	"geosync/synchronizer/core"
)

// loaded is the configuration in force, and why a later one is not.
type loaded struct {
	config               *configs.Config
	source               []byte
	fingerprint, failure string
}

func (s *sidecar) config() *configs.Config { return s.loaded.Load().config }

func (s *sidecar) followFile(ctx context.Context) {
	if s.File != "" {
		filewatch.Follow(ctx, filewatch.Options{File: s.File, Read: configs.Read, Known: s.Source, Now: s.Reloads}, s.reload)
	}
}

// reload reports whether the file is in force.
func (s *sidecar) reload(file filewatch.Reading, isAsked bool) bool {
	before := s.config()
	if err := s.load(file); err != nil {
		s.refuse(strings.ReplaceAll(err.Error(), "\n", "; "), isAsked)
		return false
	}
	s.reconciler.Rescope()
	next := s.config()
	s.Logger.Info("reloaded the configuration", "links", len(next.Links.Into(s.Cluster.Name)), "callers", len(next.Access))
	if before.NamesCallers() && !next.NamesCallers() {
		s.Logger.Warn("the file names no caller any more, so whoever is on this host is an operator")
	}
	return true
}

func (s *sidecar) load(file filewatch.Reading) error {
	if file.Err != nil {
		return file.Err
	}
	parsed, err := configs.Parse(s.File, file.Data)
	if err != nil {
		return err
	}
	next := parsed.From(s.Cluster.Name)
	if err := s.vetReload(next); err != nil {
		return err
	}
	return s.putInForce(next, file.Data)
}

func (s *sidecar) refuse(reason string, isAsked bool) {
	kept := *s.loaded.Load()
	if kept.failure != reason || isAsked {
		kept.failure = reason
		s.loaded.Store(&kept)
		s.Logger.Error("kept the configuration, since the new one cannot be used", "error", reason)
	}
}

// putInForce takes a configuration as seen From this cluster, whole or not at all.
func (s *sidecar) putInForce(next *configs.Config, source []byte) error {
	own, ok := next.Cluster(s.Cluster.Name)
	if !ok {
		return fmt.Errorf("it has no cluster %q, which this sidecar serves", s.Cluster.Name)
	}
	if key := needsRestart(s.Cluster, own); key != "" {
		return fmt.Errorf("it changes %s of cluster %s, which takes a restart of this sidecar", key, own.Name)
	}
	var feeds []synchronizer.Inbound
	for _, link := range next.Links.Into(own.Name) {
		peer, _ := next.Cluster(link.From)
		log, err := s.openLog(peer, nil) // it holds nothing but what its readers close
		if err != nil {
			return err
		}
		feeds = append(feeds, synchronizer.Inbound{Link: link, Source: log, Address: logAddress(peer), Observed: own.Observe})
	}
	concerns, err := s.concerns(next, own)
	if err != nil {
		return err
	}
	s.writer.Set(concerns)
	s.broker.KeepHistory(next.History)
	drift := core.Drift{RevertEdits: own.RevertEdits, TrustDeletes: own.TrustDeletes}
	s.syncer.SetRules(core.RulesChosen{Drift: drift, Holds: own.Holds, Graph: next.Links})
	s.syncer.SetLinks(feeds)
	s.loaded.Store(&loaded{config: next, source: source, fingerprint: next.Fingerprint()})
	return nil
}

// logAddress changes whenever a reader of the cluster's log must be replaced.
func logAddress(c configs.Cluster) string {
	security, _ := json.Marshal(c.Security.Pulsar) // strings always encode
	return c.Pulsar + " " + c.ListenerName + " " + string(security)
}

// needsRestart names the first key that differs and that a reload cannot change.
func needsRestart(running, next configs.Cluster) string {
	for _, key := range []struct {
		name    string
		was, is any
	}{
		{"store", running.Store, next.Store},
		{"pulsar", running.Pulsar, next.Pulsar},
		{"admin", running.Admin, next.Admin},
		{"gateway", running.Gateways, next.Gateways},
		{"api", running.APIs, next.APIs},
		{"ledgerStore", running.LedgerStore.Hosts, next.LedgerStore.Hosts},
		{"listenerName", running.ListenerName, next.ListenerName},
		{"sessionTimeout", running.SessionTimeout, next.SessionTimeout},
		{"maxClockLead", running.MaxClockLead, next.MaxClockLead},
		{"syncOnMiss", running.MissWait, next.MissWait},
		{"replicate", running.Scope.OptIn, next.Scope.OptIn},
		{"local", running.Scope.Local, next.Scope.Local},
		{"rateLimitsFrom", running.Scope.RateLimitsFrom, next.Scope.RateLimitsFrom},
		{"security", running.Security, next.Security},
	} {
		if !reflect.DeepEqual(key.was, key.is) {
			return key.name
		}
	}
	return ""
}
