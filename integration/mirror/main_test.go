//go:build integration

// Package mirror_test proves on real clusters that topics, schemas, subscriptions and
// topic policies follow, and that applications then work after a failover.
package mirror_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/ops/holds"
)

const (
	get  = http.MethodGet
	put  = http.MethodPut
	post = http.MethodPost
	del  = http.MethodDelete

	standby    = `{"replication_clusters":["east"],"allowed_clusters":["east","west"]}`
	replicated = `{"replication_clusters":["east","west"]}`
)

type pair struct {
	*lab.Federation
	east, west *lab.Cluster
}

// The steps share one pair, since clusters are slow to boot. Each has a namespace of its own.
func TestTheMirror(t *testing.T) {
	// West deletes inactive topics after seconds, and not after a minute.
	west := lab.ClusterOptions{Name: "west", Settings: map[string]string{
		"brokerDeleteInactiveTopicsFrequencySeconds": "1", "brokerDeleteInactiveTopicsMaxInactiveDurationSeconds": "8",
	}}
	east := lab.ClusterOptions{Name: "east", Settings: map[string]string{"forceDeleteNamespaceAllowed": "true"}}
	f, err := lab.ForTest(t).StartFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{east, west}, Links: []string{"east <-> west"}, Flavour: expect.Flavour,
		ExtraConfig: "mirror: [{namespaces: [acme]}]\nfailover: {geo: {clusters: [east, west], namespaces: [acme/geo]}}",
	})
	lab.Must(t, err)
	p := pair{f, f.Cluster("east"), f.Cluster("west")}
	lab.Must(t, f.RegisterClusters(t.Context()))
	expect.Call(t, p.east, put, "tenants/acme", `{"allowedClusters":["east","west"]}`)

	expect.SideBySide(t, map[string]func(*testing.T){
		"every kind follows":                                  p.everyKind,
		"every policy follows, both ways":                     p.everyPolicy,
		"names that need encoding":                            p.oddNames,
		"a delete takes unused copies along":                  p.unusedCopiesGo,
		"a topic that is made again at once inherits nothing": p.madeAgainAtOnce,
		"a new namespace inherits nothing":                    p.namespaceMadeAgain,
		"an operator's delete is done or refused":             p.operatorsDelete,
		"a burst stalls no broker":                            p.burst,
		"a copy in use is held":                               p.usedCopyIsHeld,
		"a copy outlives housekeeping":                        p.copyOutlives,
		"an incompatible schema is held":                      p.incompatibleSchema,
		"a policy that would destroy is held":                 p.destructivePolicy,
		"geo-replicated consumers skip nothing":               p.geoReplicated,
	})
	t.Run("a plan shows what a new rule would bring", p.plan)
	t.Run("nothing echoes, and no idle topic is loaded", p.quiet)
	t.Run("a missing topic spoils no later call", p.missingTopic)
	t.Run("a sync waits for the mirror", p.syncCoversIt)
	t.Run("a restore brings a deleted topic back", p.restore)
	t.Run("a restore sees what has only just been deleted", p.restoreAtOnce)
	t.Run("a revert sees what has only just been deleted", p.revertAtOnce)
	t.Run("an undo says what it cannot do for schemas", p.undoSchemas)
}

// namespace makes one on east, and returns what starts its topics' paths.
func (p pair) namespace(t *testing.T, name, policies string) string {
	t.Helper()
	expect.Call(t, p.east, put, "namespaces/acme/"+name, policies)
	expect.Answers(t, p.west, "namespaces/acme/"+name, "replication_clusters")
	return "persistent/acme/" + name + "/"
}

func urlOf(path string) string { return strings.Replace(path, "/", "://", 1) }

func schemasOf(path string) string { return strings.Replace(path, "persistent", "schemas", 1) }

func twice(name string) string { return url.QueryEscape(url.QueryEscape(name)) }

// record returns an Avro schema with these fields, as the admin API takes it.
func record(fields ...string) map[string]any {
	return map[string]any{
		"type": "AVRO", "properties": map[string]string{"team": "billing"},
		"schema": `{"type":"record","name":"Order","fields":[` + strings.Join(fields, ",") + `]}`,
	}
}

const (
	id    = `{"name":"id","type":"long"}`
	note  = `{"name":"note","type":"string","default":""}`
	price = `{"name":"price","type":"long","default":0}`
)

// hasSchemas waits until a cluster lists just these versions, in this order.
func hasSchemas(t *testing.T, c *lab.Cluster, path string, want ...map[string]any) {
	t.Helper()
	expect.Soon(t, c.Name+" has the schemas of "+path, func() error {
		var listed struct{ GetSchemaResponses []struct{ Data string } }
		err := c.Admin.Call(t.Context(), get, "/admin/v2/"+schemasOf(path)+"/schemas", nil, &listed)
		matches := slices.EqualFunc(listed.GetSchemaResponses, want, func(got struct{ Data string }, want map[string]any) bool { return got.Data == want["schema"] })
		if err == nil && !matches {
			err = fmt.Errorf("it has %v", listed)
		}
		return err
	})
}

// run runs a command that must end with this status and print these texts.
func (p pair) run(t *testing.T, status int, command string, texts ...string) string {
	t.Helper()
	result, err := p.Run(t.Context(), strings.Fields(command)...)
	lab.Must(t, err)
	output := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	if result.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Fatalf("%s: want exit status %d and %q, got %s", command, status, texts, result)
	}
	return result.Stdout
}

func decode[T any](t *testing.T, text string) (document T) {
	t.Helper()
	lab.Must(t, json.Unmarshal([]byte(text), &document))
	return document
}

// held waits until a cluster has just these holds for a pattern, each as the word that starts its key and its reason.
func (p pair) held(t *testing.T, c *lab.Cluster, pattern string, want ...string) {
	t.Helper()
	expect.Soon(t, fmt.Sprintf("%s holds %v of %s", c.Name, want, pattern), func() error {
		var list []holds.Hold
		err := c.Sidecars[0].API.Call(t.Context(), post, holds.ListRoute.Path, holds.Query{Pattern: pattern}, &list)
		var got []string
		for _, h := range list {
			word, _, _ := strings.Cut(h.Key, ":")
			got = append(got, word+" "+h.Reason)
		}
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("it holds %q", got)
		}
		return err
	})
}
