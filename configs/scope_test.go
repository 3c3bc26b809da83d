package configs

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
)

func onWest(line string) string  { return edit("listenerName: external", line) }
func onLink(lines string) string { return sample + lines + "\n" }

func scopeMistakes() []mistakeCase {
	local := func(rule string) string { return sample + "local:\n  - " + rule + "\n" }
	replicate := func(path string) string { return sample + "replicate: [" + path + "]\n" }
	return []mistakeCase{
		{onLink("    includeKinds: [namespace]"), 20, "not a kind", `"namespaces"?`},
		{onLink("    includeKinds: []"), 20, "empty list", "leave the key out"},
		{onLink("    excludeKinds: tenants, namespaces"), 20, "several values", "[brackets]"},
		{onLink("    includeKinds: partitionedTopics\n    excludeKinds: namespaces"), 21, "takes out partitionedTopics", "remove one"},

		{replicate("/admin/policies/geosync"), 20, "each cluster's own log", "remove"},
		{replicate("/admin/policies/geosync/wal"), 20, "each cluster's own log", "remove"},
		{replicate("/admin/policies/pulsar/system"), 20, "for their own use", "remove"},
		{replicate("/admin/policies/acme"), 20, "by default", "remove"},
		{replicate("/admin/resourcegroups"), 20, "by default", "remove"},
		{replicate("/admin/clusters/east"), 20, "only part", "/admin/clusters"},
		{replicate("/admin/cluster"), 20, "not a path", `"/admin/clusters"?`},

		{sample + "local: {fields: persistence}\n", 20, "local is a mapping", "a list"},
		{local("persistence"), 21, `the local rule is "persistence"`, "namespaces, fields, clusters"},
		{local("{fields: persistence}"), 21, `has no "namespaces"`, "add it"},
		{local("{namespaces: a, fields: []}"), 21, "fields is an empty list", "persistence"},
		{local("{namespaces: a/b/c, fields: persistence}"), 21, "not a tenant", "acme/orders-*"},
		{local("{namespaces: a, fields: offloadPolicies}"), 21, "not a field", `"offload_policies"?`},
		{local("{namespaces: a, fields: retention}"), 21, "not a field", `"retention_policies"?`},
		{local("{namespaces: a, fields: colour}"), 21, "not a field", "pulsar-admin"},
		{local("{namespaces: a, fields: persistence.bookkeeperEnsemble}"), 21, "part of a field", `"persistence"`},
		{local("{namespaces: a, fields: persistence, clusters: uswest}"), 21, "not a cluster", `"us-west"?`},
		{local("{namespaces: a, fields: replication_clusters}"), 21, "only one of", "name both"},
		{local("{namespaces: a, fields: [replication_clusters, allowed_clusters], clusters: [us-west, us-west]}"), 21, "only some clusters", "remove"},

		{sample + "mirror: false\n", 20, `mirror is "false"`, "[] to turn it off"},
		{sample + "mirror: [{kinds: topics}]\n", 20, `has no "namespaces"`, "add it"},
		{sample + "mirror: [{namespaces: a, kinds: []}]\n", 20, "kinds is an empty list", "schemas"},
		{sample + "mirror: [{namespaces: a, kinds: [schema]}]\n", 20, "not a kind", `"schemas"?`},

		{onWest("rateLimitsFrom: useast"), 13, "not a cluster", `"us-east"?`},
		{onWest("rateLimitsFrom: us-west"), 13, "this same cluster", "name the cluster"},
		{onWest("drift: revert"), 13, `drift is "revert"`, "edits, deletes"},
		{onWest("drift: {deletes: adopt}"), 13, "not a choice", "restore, trust"},
		{onWest("drift: {edits: revert}"), 13, "undo every admin call", "edits: adopt"},
		{sample + "operatorTokenFile: ~/token\n", 20, "only a shell", "whole path"},
	}
}

func parsed(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse("/etc/geosync/f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestKindsTakeTheirRelativesAlong(t *testing.T) {
	const mirrored = " topics topicPolicies schemas subscriptions]"
	for keys, want := range map[string]string{
		"excludeKinds: subscriptions":                    "[subscriptions]",
		"includeKinds: tenants":                          "[namespaces partitionedTopics resourceGroups clusterRecords globalTopicPolicies" + mirrored,
		"includeKinds: partitionedTopics":                "[resourceGroups clusterRecords globalTopicPolicies" + mirrored,
		"includeKinds: [resourceGroups, clusterRecords]": "[tenants namespaces partitionedTopics globalTopicPolicies" + mirrored,
		"excludeKinds: namespaces":                       "[namespaces partitionedTopics globalTopicPolicies" + mirrored,
		"excludeKinds: [tenants, resourceGroups]":        "[tenants namespaces partitionedTopics resourceGroups globalTopicPolicies" + mirrored,
		"includeKinds: namespaces\n    excludeKinds: []": "[partitionedTopics resourceGroups clusterRecords globalTopicPolicies" + mirrored,
	} {
		var names []string
		for _, kind := range parsed(t, onLink("    "+keys)).Links[1].Filter.Without {
			names = append(names, kind.Name())
		}
		if fmt.Sprint(names) != want {
			t.Errorf("%s leaves out %v, want %s", keys, names, want)
		}
	}
}

func TestScopeReachesEveryClusterAndLink(t *testing.T) {
	config := parsed(t, onWest("rateLimitsFrom: us-east")+`replicate: [/admin/policies/public/functions, /admin/clusters/, /admin/clusters]
local:
  - {namespaces: [b, a/*], fields: [replication_clusters, allowed_clusters]}
  - {namespaces: c, fields: persistence, clusters: us-west}
`)
	const optIn, lists = "[/admin/clusters /admin/policies/public/functions]", "{[a/* b] [allowed_clusters replication_clusters]}"
	for _, c := range []struct {
		got  any
		want string
	}{
		{config.OptIn, optIn}, {config.Links[0].Filter.OptIn, optIn}, {config.Links[1].Filter.OptIn, optIn},
		{config.Clusters[0].Scope, "{" + optIn + " [" + lists + "] }"},
		{config.Clusters[1].Scope, "{" + optIn + " [" + lists + " {[c] [persistence]}] us-east}"},
	} {
		if fmt.Sprint(c.got) != c.want {
			t.Errorf("got %v, want %s", c.got, c.want)
		}
	}
}

func TestDriftDefaultsDependOnTheGateway(t *testing.T) {
	onEast := func(drift string) Cluster {
		return parsed(t, edit("  us-east:\n", "  us-east:\n    drift: "+drift+"\n")).Clusters[0]
	}
	for i, c := range []struct {
		Cluster
		revert, trust bool
	}{
		{onEast("{}"), false, false},
		{onEast("{edits: revert}"), true, false},
		{onEast("{edits: adopt, deletes: trust}"), false, true},
		{parsed(t, onWest("drift: {edits: adopt}")).Clusters[1], false, true},
		{parsed(t, onWest("drift: {deletes: restore}")).Clusters[1], false, false},
	} {
		if c.RevertEdits != c.revert || c.TrustDeletes != c.trust {
			t.Errorf("case %d reverts: %t, trusts: %t", i, c.RevertEdits, c.TrustDeletes)
		}
	}
}

func TestTheTokenFileIsBesideTheConfiguration(t *testing.T) {
	for text, want := range map[string]string{"token": "/etc/geosync/token", "../token": "/etc/token", "/run/token": "/run/token"} {
		if got := parsed(t, sample+"operatorTokenFile: "+text).OperatorTokenFile; got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func readJSON(t *testing.T, file string, into any) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryFieldThatPulsarStoresCanBeLocal(t *testing.T) {
	files, _ := filepath.Glob("../testdata/documents/*/namespace-*.json")
	if len(files) == 0 {
		t.Fatal("no documents")
	}
	for _, file := range files {
		var document map[string]any
		readJSON(t, file, &document)
		for name := range document {
			if !slices.Contains(namespaceFields, name) {
				t.Errorf("%s has the unknown field %s", file, name)
			}
		}
	}
}

func TestTheMirrorCoversTheGroupsUnlessTheFileSays(t *testing.T) {
	const group = "failover: {shop: {clusters: [us-east, us-west], namespaces: [acme/orders]}}\n"
	for mirror, want := range map[string]string{
		"":           "[topics topicPolicies schemas subscriptions] []",
		"mirror: []": "[] []",
		"mirror: [{namespaces: acme, kinds: schemas}, {namespaces: acme/other, kinds: topics}]": "[schemas] [topics schemas]",
	} {
		config := parsed(t, sample+group+mirror)
		kinds := func(name string) []string {
			return policy.KindNames(config.Mirrors("us-west", keyname.At(keyname.Path(name)), policy.Lists{}))
		}
		if got := fmt.Sprint(kinds("acme/orders"), kinds("acme/other")); got != want {
			t.Errorf("%q gives %s, want %s", mirror, got, want)
		}
	}
}
