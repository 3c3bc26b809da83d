package lint

import (
	"fmt"
	"strings"
	"testing"
)

func TestExplainNamesTheRuleThatDecided(t *testing.T) {
	cfg := load(t, file("ab", "links: [{link: a -> b, include: [shop/orders, acme], exclude: acme/tmp*, excludeKinds: partitionedTopics}]"))
	for name, want := range map[string]string{
		"acme/orders":                "true includes acme",
		"acme/global/tmp":            "true includes acme",
		"shop":                       "true includes shop/orders, which takes its tenant along",
		"shop/carts":                 "false has no include that matches",
		"acme/tmp1":                  "false excludes acme/tmp*",
		"persistent://acme/orders/t": "false leaves out partitionedTopics",
		"/admin/resourcegroups/gold": "true applies no globs to resourceGroups",
	} {
		e, err := Explain(cfg, name)
		if err != nil {
			t.Fatal(err)
		}
		if link := e.Links[0]; fmt.Sprint(link.Carries, " ", link.Rule) != want || link.Carries != (len(e.Routes[0].Route) == 2) {
			t.Errorf("%s: got %+v, want %s", name, e, want)
		}
	}
}

func TestExplainSaysWhyAKeyIsLocal(t *testing.T) {
	cfg := load(t, file("ab", "links: [a -> b]"))
	for name, want := range map[string]string{
		"geosync/wal":                      "own log",
		"pulsar/system":                    "brokers make it",
		"persistent://a/b/__change_events": "brokers make it",
		"public/functions":                 "replicate: [/admin/policies/public/functions]",
		"/admin/clusters/a":                "replicate: [/admin/clusters]",
		"/admin/local-policies/a/b":        "not a kind",
	} {
		if e, err := Explain(cfg, name); err != nil || !strings.Contains(e.Local, want) || len(e.Routes) > 0 {
			t.Errorf("%s: got %+v, %v; want %s", name, e, err, want)
		}
	}
	for _, name := range []string{"", "acme/", "/admin/policies/acme/", "a/b/c/d", "http://a/b/c"} {
		if e, err := Explain(cfg, name); err == nil {
			t.Errorf("%q gives %+v", name, e)
		}
	}
}

func TestExplainListsLocalFields(t *testing.T) {
	cfg := load(t, file("ab", "links: [a -> b]\nlocal: [{namespaces: acme, fields: persistence, clusters: b}]"))
	for name, want := range map[string]string{
		"acme":                  "[]",
		"acme/x":                "[{[deleted migrated] [a b] always} {[persistence] [b] local acme}]",
		"persistent://acme/x/t": "[{[deleted] [a b] always}]",
		"public/default":        "[{[allowed_clusters deleted migrated replication_clusters] [a b] always}]",
	} {
		if e, _ := Explain(cfg, name); fmt.Sprint(e.LocalFields) != want {
			t.Errorf("%s: got %v, want %s", name, e.LocalFields, want)
		}
	}
}

func TestMermaidJoinsOnlyDirectionsWithOneFilter(t *testing.T) {
	got := Mermaid(load(t, file("abc", "links: [a <-> b, b -> c, {link: c -> b, include: a_*, includeKinds: tenants}]")))
	want := "  c0 <--> c1\n  c1 --> c2\n  c2 -->|\"a#95;#42;; only tenants\"| c1\n"
	if !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
