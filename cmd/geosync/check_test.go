package main

import (
	"path/filepath"
	"strings"
	"testing"
)

const checkedFile = `clusters:
  a: {store: "za/root", pulsar: "pulsar://a", admin: "http://a", gateway: "ga:2182", api: "http://ga:7070"}
  b: {store: "zb", pulsar: "pulsar://b", admin: "http://b", api: "http://gb:7070", listenerName: out}
links:
  - {link: a -> b, include: acme, exclude: acme/tmp}
`

func TestCheckShowsHowTheFileWasRead(t *testing.T) {
	file := writeConfig(t, checkedFile)
	t.Setenv("GEOSYNC_CONFIG", file)
	want := file + ` is valid: 2 clusters, 1 link

CLUSTER  SIDECARS  STORE URL FOR BROKERS
a        1         zk:ga:2182/root
b        1         zk:zb:2181 (only watched)

LINK  CARRIES
a:b   acme except acme/tmp
`
	if got := invoke(t, "check"); got != (outcome{exitOK, want, ""}) {
		t.Errorf("got %v", got)
	}
	want = `{"clusters":[` +
		`{"name":"a","store":"zk:za:2181/root","pulsar":"pulsar://a:6650","admin":"http://a","gateway":["ga:2182"],"api":["http://ga:7070"],"sessionTimeout":"5s",` +
		`"maxClockLead":"168h0m0s","drift":{"edits":"adopt","deletes":"restore"},"local":[],"holds":{"approve":[],"retention":false,"retentionIfLoss":true,"brake":{"count":100,"share":0.1}}},` +
		`{"name":"b","store":"zk:zb:2181","pulsar":"pulsar://b:6650","admin":"http://b","gateway":[],"api":["http://gb:7070"],"listenerName":"out","sessionTimeout":"5s",` +
		`"maxClockLead":"168h0m0s","drift":{"edits":"adopt","deletes":"trust"},"local":[],"holds":{"approve":[],"retention":false,"retentionIfLoss":true,"brake":{"count":100,"share":0.1}}}],` +
		`"links":[{"from":"a","to":"b","include":["acme"],"exclude":["acme/tmp"],"kinds":["tenants","namespaces","partitionedTopics","resourceGroups","globalTopicPolicies",` +
		`"topics","topicPolicies","schemas","subscriptions"]}],` +
		`"replicate":[],"history":"720h0m0s","findings":[]}` + "\n"
	if got := invoke(t, "--output", "json", "check"); got != (outcome{exitOK, want, ""}) {
		t.Errorf("got %v", got)
	}
}

func TestCheckLocatesMistakesInTheFileGivenByFlag(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, checkedFile))
	file := writeConfig(t, strings.Replace(checkedFile, "include", "inclde", 1))
	want := file + `:5: unknown key "inclde" in the link; did you mean "include"?` + "\n"
	if got := invoke(t, "--config", file, "check"); got != (outcome{exitUsage, "", want}) {
		t.Errorf("got %v", got)
	}
	invoke(t, "check", "--config", file, "--output", "json").expect(t, exitUsage,
		`"problems":[{"file":"`+file+`","line":5,"message":"unknown key \"inclde\" in the link","fix":"did you mean \"include\"?"}]`)
}

var leakyFile = strings.Replace(strings.NewReplacer("http://ga", "http://127.0.0.1", "http://gb", "http://127.0.0.2").Replace(checkedFile), "links:\n", `  c: {store: zc, pulsar: "pulsar://c", admin: "http://c", gateway: "gc:2182", api: "http://127.0.0.3:7070",
      rateLimitsFrom: a, drift: {edits: revert}}
replicate: /admin/clusters
operatorTokenFile: /etc/token
local: [{namespaces: acme, fields: persistence, clusters: c}]
links:
  - a -> c
  - c -> b
`, 1)

func TestCheckExitsWithOneForAFinding(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, leakyFile))
	invoke(t, "check").expect(t, exitFailed, "is valid, with 1 finding:",
		"relayed: link a:b has no include that matches, but a key such as x reaches b by a -> c -> b fix: give link a:c or c:b the same filter")
	invoke(t, "check", "--output", "json").expect(t, exitFailed,
		`"rateLimitsFrom":"a","drift":{"edits":"revert","deletes":"restore"},"local":[{"namespaces":["acme"],"fields":["persistence"]}]`,
		`"replicate":["/admin/clusters"],"operatorTokenFile":"/etc/token","history":"720h0m0s","findings":[{"type":"relayed"`, `"key":"x","route":["a","c","b"]}]}`)
}

func TestCheckExplainsAKey(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, leakyFile))
	invoke(t, "check", "--explain", "acme/tmp").expect(t, exitOK, "acme/tmp is the znode /admin/policies/acme/tmp",
		"a:c yes has no globs", "a:b no excludes acme/tmp", "a b a -> c -> b", "b a never arrives",
		"deleted, migrated a, b, c always", "persistence c local acme")
	invoke(t, "check", "--explain", "acme/tmp", "--output", "json").expect(t, exitOK,
		`{"from":"a","to":"b","carries":false,"rule":"excludes acme/tmp"}`, `{"from":"a","to":"b","route":["a","c","b"]}`,
		`{"from":"b","to":"a","route":[]}`, `{"fields":["persistence"],"clusters":["c"],"rule":"local acme"}`)
	invoke(t, "check", "--explain", "/x\x1b[2J").expect(t, exitOK, `/x\x1b[2J stays local`)
	invoke(t, "check", "--explain", "").expect(t, exitUsage, `"" is not a key`)
}

func TestCheckDrawsTheGraph(t *testing.T) {
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, checkedFile))
	want := "flowchart LR\n  c0[\"a\"]\n  c1[\"b\"]\n  c0 -->|\"acme except acme/tmp\"| c1\n"
	if got := invoke(t, "check", "--graph", "mermaid"); got != (outcome{exitOK, want, ""}) {
		t.Errorf("got %v", got)
	}
	invoke(t, "check", "--graph", "mermaid", "--output", "json").expect(t, exitOK, `{"format":"mermaid","graph":"flowchart LR\n`)
	invoke(t, "check", "--graph", "dot").expect(t, exitUsage, "use mermaid")
	invoke(t, "check", "--graph", "mermaid", "--explain", "acme").expect(t, exitUsage, "not both")
}

func TestNoSampleHasAFinding(t *testing.T) {
	files, err := filepath.Glob("../../configs/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, file := range files {
		invoke(t, "check", "--config", file).expect(t, exitOK, "is valid:")
	}
}

func TestCheckShowsWhereSecretsAreAndNeedsNone(t *testing.T) {
	invoke(t, "check", "--output", "json", "--config", writeConfig(t, `clusters:
  a: {store: z, pulsar: "pulsar+ssl://b", admin: "https://b", api: "https://s",
      security: {pulsar: {token: {env: T}}, store: {tls: {}, digest: {file: /d}}, api: {tls: {certFile: /c, keyFile: /k}}}}
links: []
access: [{name: ci, role: reader, token: {file: /t}}]
`)).expect(t, exitOK, `"access":[{"name":"ci","role":"reader","token":{"file":"/t"}}]`,
		`"security":{"pulsar":{"token":{"env":"T"}},"store":{"tls":{},"digest":{"file":"/d"}},"api":{"tls":{"certFile":"/c","keyFile":"/k"}}}`)
}
