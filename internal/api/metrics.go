package api

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"

	"geosync/internal/status"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("geosync_"+name, help, labels, nil)
}

var (
	buildInfo         = gauge("build_info", "Always 1, labelled with the build.", "version", "goversion")
	leader            = gauge("leader", "1 if this sidecar leads its cluster.")
	ready             = gauge("ready", "1 if a write would be accepted here.")
	bypass            = gauge("bypass", "1 while writes go past the log.")
	reloaded          = gauge("config_last_reload_successful", "0 if the last reload of the configuration failed.")
	keys              = gauge("keys", "Keys in this cluster's log, deleted ones included.")
	logSequence       = gauge("log_sequence", "Sequence number that this sidecar has reached in its cluster's log.")
	holds             = gauge("holds", "Keys with a change from a peer that is held back.")
	conflicts         = gauge("conflicts", "Keys with an edit that lost to a concurrent one.")
	problems          = gauge("problems", "Keys that cannot be applied or logged.")
	warnings          = gauge("warnings", "Warnings in the status document of this sidecar.")
	sessions          = gauge("gateway_sessions", "ZooKeeper's sessions, or Oxia's clients, that pass through the gateway.")
	unwatched         = gauge("gateway_brokers_without_watch", "Brokers on the gateway that would not hear of a change.")
	stale             = gauge("stale_brokers", "Brokers that may serve old configuration. It is 1 while none can be checked, and 0 on a standby.")
	failoverKnown     = gauge("failover_known", "1 if this sidecar can tell a group's clients where to go.", "group")
	failedOver        = gauge("failover_active", "1 while a group's clients are sent to another cluster than its first.", "group")
	failoverDecided   = gauge("failover_decision_timestamp_seconds", "When a group's last decision was made, in Unix time. Absent before the first.", "group")
	failoverOverruled = gauge("failover_overruled_decisions", "Decisions that lost to the one in force.", "group")
	failoverVotes     = gauge("failover_down_votes", "Clusters that vote down the one that a group's clients are on.", "group")
	failoverReady     = gauge("failover_ready", "1 if nothing is known to keep this cluster from serving a group's clients. Only a leader in the group has it.", "group")
	failoverUnread    = gauge("failover_unread_entries", "Entries that a group's clients left unread on this cluster when they moved away.", "group")
	linkUp            = gauge("link_up", "1 if the link is up or catching up.", "from", "to")
	linkLag           = gauge("link_lag_seconds", "How long the link has been behind its source's head.", "from", "to")
	linkLagRecords    = gauge("link_lag_records", "Records of the source that the link has read and not yet applied, with those that compaction removed.", "from", "to")
	linkSequence      = gauge("link_sequence", "Sequence number of the source's last record that is applied here.", "from", "to")
	linkState         = gauge("link_state", "1 for the state that the link is in, and 0 for the others.", "from", "to", "state")
	linkContact       = gauge("link_last_contact_timestamp_seconds", "When the link's source last answered, in Unix time. Absent until it has answered this leader.", "from", "to")
)

// collector derives gauges from the status document at each scrape, so the
// two never disagree and a deposed leader's links vanish.
type collector func() status.Sidecar

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		buildInfo, leader, ready, bypass, reloaded, keys, logSequence, holds, conflicts, problems, warnings,
		sessions, unwatched, stale, linkUp, linkLag, linkLagRecords, linkSequence, linkState, linkContact,
		failoverKnown, failedOver, failoverDecided, failoverOverruled, failoverVotes, failoverReady, failoverUnread,
	} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(desc *prometheus.Desc, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	s := c()
	emit(buildInfo, 1, s.Version, runtime.Version())
	emit(leader, oneIf(s.Role == status.Leader))
	emit(ready, oneIf(s.Ready))
	emit(bypass, oneIf(s.Bypass))
	emit(reloaded, oneIf(s.ConfigError == ""))
	emit(keys, float64(s.Log.Keys))
	emit(logSequence, float64(s.Log.Sequence))
	emit(holds, float64(s.Holds))
	emit(conflicts, float64(s.Conflicts))
	emit(problems, float64(len(s.Problems)))
	emit(warnings, float64(len(s.Warnings)))
	emit(stale, float64(len(s.Stale)))
	if s.Gateway != nil {
		emit(sessions, float64(s.Gateway.Sessions))
		emit(unwatched, float64(len(s.Gateway.BrokersWithoutWatch)))
	}
	for _, f := range s.Failover {
		emit(failoverKnown, oneIf(f.Cluster != ""), f.Group)
		emit(failoverOverruled, float64(len(f.Overruled)), f.Group)
		if f.Cluster != "" {
			emit(failedOver, oneIf(!f.Preferred), f.Group)
			emit(failoverVotes, float64(len(f.Down[f.Cluster])), f.Group)
		}
		for _, own := range f.Clusters {
			emit(failoverReady, oneIf(own.Ready), f.Group)
			emit(failoverUnread, float64(own.Unread), f.Group)
		}
		if f.Decision != nil {
			emit(failoverDecided, float64(f.Decision.Time.UnixMilli())/1000, f.Group)
		}
	}
	for _, link := range s.Links {
		emit(linkUp, oneIf(link.Flowing()), link.From, link.To)
		emit(linkLag, link.LagSeconds, link.From, link.To)
		emit(linkLagRecords, float64(link.LagRecords), link.From, link.To)
		emit(linkSequence, float64(link.Sequence), link.From, link.To)
		for _, state := range status.LinkStates() {
			emit(linkState, oneIf(link.State == state), link.From, link.To, string(state))
		}
		if !link.LastContact.IsZero() {
			emit(linkContact, float64(link.LastContact.UnixMilli())/1000, link.From, link.To)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
