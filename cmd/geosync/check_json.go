package main

import (
	"geosync/cluster"
	"geosync/configs"
	"geosync/configs/lint"
	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/store/dial"
	"geosync/policy"
)

// checked is the file as it was read, under the file's own keys.
type checked struct {
	Clusters          []checkedCluster `json:"clusters"`
	Links             []checkedLink    `json:"links"`
	Replicate         []string         `json:"replicate"`
	OperatorTokenFile string           `json:"operatorTokenFile,omitempty"`
	Access            []configs.Caller `json:"access,omitempty"`
	Failover          []checkedGroup   `json:"failover,omitempty"`
	Mirror            []checkedMirror  `json:"mirror,omitzero"`
	History           string           `json:"history"`
	Findings          []lint.Finding   `json:"findings"`
}

type checkedCluster struct {
	Name           string           `json:"name"`
	Store          string           `json:"store"`
	Pulsar         string           `json:"pulsar"`
	Admin          string           `json:"admin"`
	Gateway        []string         `json:"gateway"`
	API            []string         `json:"api"`
	External       configs.External `json:"external,omitzero"`
	Observe        bool             `json:"observe,omitempty"`
	LedgerStore    string           `json:"ledgerStore,omitempty"`
	ListenerName   string           `json:"listenerName,omitempty"`
	SessionTimeout string           `json:"sessionTimeout"`
	MaxClockLead   string           `json:"maxClockLead"`
	RateLimitsFrom string           `json:"rateLimitsFrom,omitempty"`
	Drift          checkedDrift     `json:"drift"`
	// Local is the rules that apply to this cluster.
	Local        []checkedLocal    `json:"local"`
	Holds        checkedHolds      `json:"holds"`
	WriteConcern []cluster.Concern `json:"writeConcern,omitempty"`
	SyncOnMiss   string            `json:"syncOnMiss,omitempty"`
	Security     checkedSecurity   `json:"security,omitzero"`
}

// checkedSecurity says where secrets are kept, and never what they are.
type checkedSecurity struct {
	Pulsar  auth.Settings `json:"pulsar,omitzero"`
	Store   dial.Security `json:"store,omitzero"`
	Gateway checkedServer `json:"gateway,omitzero"`
	API     checkedServer `json:"api,omitzero"`
}

type checkedServer struct {
	TLS *secret.TLS `json:"tls"`
}

type checkedGroup struct {
	Name        string            `json:"name"`
	Clusters    []string          `json:"clusters"`
	Namespaces  []string          `json:"namespaces"`
	ServiceURLs map[string]string `json:"serviceUrls"`
	Automatic   bool              `json:"automatic"`
	Failback    bool              `json:"failback"`
	HoldDown    string            `json:"holdDown"`
	Probe       checkedProbe      `json:"probe"`
}

type checkedMirror struct {
	Namespaces []string `json:"namespaces"`
	Kinds      []string `json:"kinds"`
}

type checkedProbe struct {
	Interval string  `json:"interval"`
	Timeout  string  `json:"timeout"`
	Window   string  `json:"window"`
	Errors   int     `json:"errors"`
	Share    float64 `json:"share"`
}

type checkedHolds struct {
	Approve []checkedApproval `json:"approve"`
	// Retention is true only where the file says so. RetentionIfLoss is the default.
	Retention       bool         `json:"retention"`
	RetentionIfLoss bool         `json:"retentionIfLoss"`
	Brake           checkedBrake `json:"brake"`
}

type checkedApproval struct {
	Namespaces []string `json:"namespaces"`
	Reasons    []string `json:"reasons"`
}

type checkedBrake struct {
	Count int     `json:"count"`
	Share float64 `json:"share"`
}

type checkedDrift struct {
	Edits   string `json:"edits"`
	Deletes string `json:"deletes"`
}

type checkedLocal struct {
	Namespaces []string `json:"namespaces"`
	Fields     []string `json:"fields"`
}

type checkedLink struct {
	From    string   `json:"from"`
	To      string   `json:"to"`
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
	// Kinds is what includeKinds, excludeKinds and replicate add up to.
	Kinds []string `json:"kinds"`
}

func checkDocument(cfg *configs.Config, findings []lint.Finding) checked {
	list := func(items []string) []string { return append([]string{}, items...) }
	document := checked{
		Links: []checkedLink{}, Replicate: list(cfg.OptIn),
		OperatorTokenFile: cfg.OperatorTokenFile, Access: cfg.Access, History: cfg.History.String(), Findings: findings,
	}
	for _, c := range cfg.Clusters {
		shown := checkedCluster{
			Name: c.Name, Store: c.Store.String(), Pulsar: c.Pulsar, Admin: c.Admin,
			Gateway: list(c.Gateways), API: c.APIs, External: c.External, Observe: c.Observe, ListenerName: c.ListenerName,
			SessionTimeout: c.SessionTimeout.String(), MaxClockLead: c.MaxClockLead.String(),
			RateLimitsFrom: c.Scope.RateLimitsFrom, Drift: checkedDrift{"adopt", "restore"}, Local: []checkedLocal{},
			Security: checkedSecurity{
				c.Security.Pulsar, c.Security.Store, checkedServer{c.Security.Gateway}, checkedServer{c.Security.API},
			},
		}
		if len(c.LedgerStore.Hosts) > 0 {
			c.LedgerStore.Chroot = "" // it has no effect
			shown.LedgerStore = c.LedgerStore.String()
		}
		shown.WriteConcern = c.Concerns
		if c.MissWait > 0 {
			shown.SyncOnMiss = c.MissWait.String()
		}
		if c.RevertEdits {
			shown.Drift.Edits = "revert"
		}
		if c.TrustDeletes {
			shown.Drift.Deletes = "trust"
		}
		shown.Holds = checkedHolds{
			Approve: []checkedApproval{}, Brake: checkedBrake{c.Holds.BrakeCount, c.Holds.BrakeShare},
			Retention: c.Holds.Retention == policy.WhereInUse, RetentionIfLoss: c.Holds.Retention == policy.WhereItDestroys,
		}
		for _, approval := range c.Holds.Approve {
			shown.Holds.Approve = append(shown.Holds.Approve, checkedApproval(approval))
		}
		for _, rule := range c.Scope.Local {
			shown.Local = append(shown.Local, checkedLocal(rule))
		}
		document.Clusters = append(document.Clusters, shown)
	}
	for _, link := range cfg.Links {
		filter := link.Filter
		document.Links = append(document.Links, checkedLink{
			link.From, link.To, list(filter.Include), list(filter.Exclude), lint.KindNames(filter),
		})
	}
	for _, g := range cfg.Failover {
		urls := map[string]string{}
		p := g.Probe
		for _, name := range g.Clusters {
			urls[name] = cfg.ServiceURL(g, name)
		}
		document.Failover = append(document.Failover, checkedGroup{
			g.Name, g.Clusters, list(g.Namespaces), urls, g.Automatic, g.Failback, g.HoldDown.String(),
			checkedProbe{p.Interval.String(), p.Timeout.String(), p.Window.String(), p.Errors, p.Share},
		})
	}
	if cfg.Mirror != nil {
		document.Mirror = []checkedMirror{}
	}
	for _, rule := range cfg.Mirror {
		document.Mirror = append(document.Mirror, checkedMirror{rule.Namespaces, policy.KindNames(rule.Kinds)})
	}
	return document
}
