package verify

import (
	"context"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/policy/document"
)

// maxPaths bounds the keys of one question, and so the documents in memory.
const maxPaths = 500

// question is about one link, which each end looks up in its own configuration.
type question struct {
	Link  string   `json:"link"`
	Names []string `json:"names,omitempty"` // tenants or paths
}

type tenantDigests struct {
	Rules   string            `json:"rules"`
	Term    string            `json:"term,omitempty"` // whose secret is in the digests
	Keys    int               `json:"keys"`           // that have a document
	Tenants map[string]string `json:"tenants"`
}

type samples struct {
	Link status.Link       `json:"link"` // as its target sees it
	Keys map[string]sample `json:"keys"`
	Term string            `json:"term,omitempty"` // as in tenantDigests
}

// setting has a digest because two secrets show alike.
type setting struct {
	Shown  string `json:"shown"`
	Digest string `json:"digest"`
}

type documents struct {
	Logged map[string]setting `json:"logged"`
	Stored map[string]setting `json:"stored"`
}

type repairRequest struct {
	Repair
	DryRun bool `json:"dryRun,omitempty"`
}

var (
	tenantsRoute = api.Route[question, tenantDigests]{
		Path: "/v1/verify/tenants", Shared: true, Does: "Reads the store, and gives a digest of each tenant on a link.",
	}
	keysRoute = api.Route[question, map[string]string]{
		Path: "/v1/verify/keys", Shared: true, Does: "Gives a digest of each key of some tenants, from the latest reading.",
	}
	samplesRoute = api.Route[question, samples]{
		Path: "/v1/verify/samples", Shared: true, Does: "Gives the stamps and digests of some keys.",
	}
	documentsRoute = api.Route[question, map[string]documents]{
		Path: "/v1/verify/documents", Reads: true, Does: "Gives the settings of some keys, with secrets redacted.",
		Conceal: func(found *map[string]documents) {
			for _, both := range *found {
				conceal(both.Logged)
				conceal(both.Stored)
			}
		},
	}
	repairRoute = api.Route[repairRequest, Repair]{
		Path: "/v1/verify/repair", Leader: true, Does: "Has the leader scan its store, or read sources' logs again.",
		Names: func(r repairRequest, _ Repair) []any {
			return []any{"rescan", r.Rescan, "reread", r.Reread, "dryRun", r.DryRun}
		},
	}
)

func conceal(settings map[string]setting) {
	for field, s := range settings {
		settings[field] = setting{document.ConcealValue(field, s.Shown), s.Digest}
	}
}

// Site is one cluster, here or behind a sidecar's API.
type Site interface {
	tenants(context.Context, question) (tenantDigests, error)
	keys(context.Context, question) (map[string]string, error)
	samples(context.Context, question) (samples, error)
	documents(context.Context, question) (map[string]documents, error)
	repair(context.Context, repairRequest) (Repair, error)
}

// Serve adds a site to a sidecar's API.
func Serve(routes *api.Routes, site Site) {
	api.Handle(routes, tenantsRoute, site.tenants)
	api.Handle(routes, keysRoute, site.keys)
	api.Handle(routes, samplesRoute, site.samples)
	api.Handle(routes, documentsRoute, site.documents)
	api.Handle(routes, repairRoute, site.repair)
}

// Dial returns a cluster's leader or, with none, another of its sidecars.
func Dial(ctx context.Context, client *api.Client, cluster configs.Cluster) (Site, error) {
	up, err := client.Sidecars(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return remote{client, up[0].API}, nil
}

type remote struct {
	client *api.Client
	url    string
}

func (r remote) tenants(ctx context.Context, q question) (tenantDigests, error) {
	return api.Call(ctx, r.client, r.url, tenantsRoute, q)
}

func (r remote) keys(ctx context.Context, q question) (map[string]string, error) {
	return api.Call(ctx, r.client, r.url, keysRoute, q)
}

func (r remote) samples(ctx context.Context, q question) (samples, error) {
	return api.Call(ctx, r.client, r.url, samplesRoute, q)
}

func (r remote) documents(ctx context.Context, q question) (map[string]documents, error) {
	return api.Call(ctx, r.client, r.url, documentsRoute, q)
}

func (r remote) repair(ctx context.Context, repair repairRequest) (Repair, error) {
	return api.Call(ctx, r.client, r.url, repairRoute, repair)
}
