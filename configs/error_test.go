package configs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

type mistakeCase struct {
	text      string
	line      int
	what, fix string
}

func mistakes() []mistakeCase {
	clusters, _, _ := strings.Cut(sample, "links:")
	store := func(s string) string { return edit("zk:z3:2181", s) }
	link := func(s string) string { return edit("us-east -> us-west", s) }
	group := func(s string) string { return sample + "failover: {" + s + "}\n" }
	setting := func(s string) string { return group("g: {clusters: [us-east, us-west], " + s + "}") }
	bomb := "a0: &a0 x\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return slices.Concat(scopeMistakes(), securityMistakes(), []mistakeCase{
		{"# nothing\n", 1, "the file is empty", "clusters"},
		{"- a\n", 1, "the file is a list", "clusters, links"},
		{sample + "---\nlinks: []\n", 20, "second YAML document", "---"},
		{"```yaml\n" + sample + "```\n", 1, "code fence", "remove"},
		{edit("    api: http://s3", "\tapi: http://s3"), 12, "a tab", "spaces"},
		{edit("[s1:2182, s2:2182]", "[s1:2182, s2:2182"), 6, "not valid YAML", "brackets"},
		{edit("[acme/*]", "[*/orders]"), 18, "not valid YAML", "in quotes"},
		{edit("[acme/*]", "[shop, acme/v?]"), 18, "not valid YAML", `has "?" in quotes`},
		{edit("[acme/*]", "[acme/v?*]"), 18, "not valid YAML", `has "?" in quotes`},
		{edit("[acme/*]", "[*-prod]"), 18, `unknown anchor "-prod"`, "in quotes"},
		{edit("external", "\x1b[2J"), 13, `control character '\x1b'`, "remove"},
		{inUTF16(sample, binary.LittleEndian), 1, `control character '\x00'`, "only with a byte-order mark"},
		{inUTF16(sample, binary.BigEndian), 1, `control character '\x00'`, "only with a byte-order mark"},
		{edit("/config", "/z\xfcrich"), 3, "not valid UTF-8", "UTF-8"},
		{bomb, 6, "aliases expand too far", "fewer"},
		{"clusters: &a {<<: *a}\n", 1, "nests too deeply", "own anchor"},
		{edit("listenerName: external", "<<: 3"), 13, `cannot merge "3"`, "mapping"},

		{edit("store: zk:z3", "stroe: zk:z3"), 9, `unknown key "stroe" in cluster "us-west"`, `did you mean "store"?`},
		{edit("listenerName", "listener_name"), 13, "unknown key", `did you mean "listenerName"?`},
		{edit("listenerName", `"\e[2J"`), 13, `unknown key "\x1b[2J"`, "use one of: store, pulsar"},
		{group("a/b: {clusters: [us-east, us-west]}"), 20, "cannot be part of a URL", "letters and digits"},
		{group("geosync-drill-1: {clusters: [us-east, us-west]}"), 20, "reserved for drills", "do not start"},
		{group("g: {}"), 20, `group "g" has no "clusters"`, "add it"},
		{group("g: {clusters: [us-east]}"), 20, "none to fail over to", "two or more"},
		{group("g: {clusters: [us-east, us-east]}"), 20, "twice", "once"},
		{group("g: {clusters: [us-east, uswest]}"), 20, "not a cluster in this file", `did you mean "us-west"?`},
		{setting("namespaces: []"), 20, "empty list", "leave the key out"},
		{setting("automatic: 'null'"), 20, "not true or false", "true"},
		{setting("automatic: 1"), 20, "not true or false", "true"},
		{setting("holdDown: 30"), 20, "with a unit", "5m"},
		{setting("serviceUrls: {dr: 'pulsar://h'}"), 20, "not in the group", "us-east"},
		{setting("serviceUrls: {us-east: 'pulsar://h', us-west: 'pulsar://h'}"), 20, "the URL of another cluster", "its own"},
		{setting("serviceUrls: {us-east: 'h:6650'}"), 20, "does not start with pulsar://", "pulsar://broker"},
		{setting("serviceUrls: {us-east: 'pulsar://me:secret@h'}"), 20, `"pulsar://...@h" holds a user`, "credentials"},
		{setting("probe: {errors: 0}"), 20, "above 0", "errors: 9"},
		{setting("probe: {timeout: 11s}"), 20, "cannot hold 9 errors", "widen"},
		{sample + "failover: [orders]\n", 20, "failover is a list", "mapping by name"},
		{edit("listenerName: external", "api: http://s4:7070"), 13, `"api" is already on line 12`, "keep one"},
		{edit("    admin: http://b3:8080\n", ""), 8, `cluster "us-west" has no "admin"`, "admin: http://"},
		{clusters, 1, `has no "links"`, "add it"},
		{clusters + "links:\n", 15, "links is empty", "links: []"},
		{"clusters: [a]\nlinks: [a -> b]\n", 1, "clusters is a list", "mapping"},
		{"clusters: {}\nlinks: []\n", 1, "clusters is empty", "store"},
		{"clusters: {a: 3}\nlinks: []\n", 1, `cluster "a" is "3"`, "mapping"},
		{edit("us-west", "us:west"), 8, `cluster name "us:west"`, "letters"},
		{edit("us-west", "us-partition-1"), 8, "partition", "leave out"},

		{store("[z3:2181]"), 9, "store has a list", "store: zk:"},
		{store("oxia:o:6648/ns"), 9, `scheme "oxia"`, "oxia://HOST:PORT/NAMESPACE"},
		{store("oxia://o:6648,p:6648/ns"), 9, "several hosts", "Oxia takes one"},
		{store("oxia://o/ns"), 9, "lacks a port", "oxia://HOST:PORT/NAMESPACE"},
		{store("oxia://o:6648/a/b"), 9, "not the name of a namespace", "oxia://HOST:PORT/NAMESPACE"},
		{store("etcd:http://e:2379"), 9, `scheme "etcd"`, "ZooKeeper and Oxia"},
		{store("zk:2181"), 9, "no host", `"zk:zk:2181"`},
		{store("zk:z3:99999"), 9, "1 to 65535", "store: zk:"},
		{store("zk:z3:2181,"), 9, "lacks a host", "store: zk:"},
		{store("zk:z3:2181/a//b"), 9, "chroot", "store: zk:"},
		{store("zk:z3:2181/a,z4:2181/a"), 9, "hosts after its chroot", "store: zk:"},
		{edit("pulsar://b3", "http://b3"), 10, "pulsar://", "pulsar: pulsar://"},
		{edit("http://b3", "b3"), 11, "not an HTTP URL", "admin: http://"},
		{edit("http://b3", "http://me:secret@b3"), 11, `"http://...@b3:8080" has a user`, "admin: http://"},
		{edit("s1:2182", "s1"), 6, "lacks a port", "gateway: "},
		{edit("s1:2182", "zk://s1:2182"), 6, "scheme", "host:port"},
		{edit("s1:2182", "0.0.0.0:2182"), 6, "others can reach", "--gateway-listen"},
		{edit("s1:2182", "Z2:2181"), 6, "also an address of the store", "another port"},
		{edit("s1:2182", "localhost:2181", "z1", "127.0.0.1"), 6, "also an address of the store", "another port"},
		{edit("[s1:2182, s2:2182]", "[]"), 6, "empty list", "leave the key out"},
		{edit("[s1:2182, s2:2182]", ""), 6, "gateway is empty", "gateway: "},
		{edit("[s1:2182, s2:2182]", "s1:2182"), 7, "api lists 2 and gateway lists 1", "same order"},
		{edit("http://s2", "http://s1"), 7, "listed twice", "own URL"},
		{edit("http://s3:7070", "[]"), 12, "empty list", "api: http://"},
		{edit("s3:7070", "s3:7070/v1"), 12, "has a path", "api: http://"},
		{edit("external", "a, b"), 13, "not one name", "listenerName: "},
		{edit("10s", "10"), 14, "with a unit", "5s"},
		{edit("10s", "10ms"), 14, "out of range", "1s to 120s"},
		{edit("10s", "1h"), 14, "out of range", "1s to 120s"},

		{link("us-east -> us-wets"), 16, `unknown cluster "us-wets"`, `did you mean "us-west"?`},
		{link("mars -> us-west"), 16, `unknown cluster "mars"`, "use one of: us-east, us-west"},
		{link("us-east <-> us-east"), 16, "to itself", "another cluster"},
		{link("us-east <-> us-west"), 17, "us-west -> us-east is already linked on line 16", "once"},
		{link("us-east => us-west"), 16, "no arrow", "a <-> b"},
		{link("a -> b -> c"), 16, "several arrows", "each pair"},
		{link("us-east ->"), 16, "lacks a cluster", "each side"},
		{link("{include: a}"), 16, `the link has no "link"`, "link: east -> west"},
		{edit("[acme/*]", "[]"), 18, "empty list", "leave the key out"},
		{edit("[acme/*]", "acme, shop"), 18, "several globs", "list"},
		{edit("acme/*", "acme/orders/invoices"), 18, "not a tenant or a tenant/namespace", "acme/orders-*"},
		{edit("acme/*", `"acme/[a-"`), 18, "not a valid glob", "[a-z]"},
		{edit("acme/*", `"acme/{a|b}"`), 18, "not a valid glob", "[a-z]"},
	})
}

func TestEachMistakeGivesOneProblemWithLineAndFix(t *testing.T) {
	for _, c := range mistakes() {
		t.Run(c.what, func(t *testing.T) {
			_, err := Parse("f.yaml", []byte(c.text))
			problems, _ := errors.AsType[Problems](err)
			if len(problems) != 1 {
				t.Fatalf("want one problem, got: %v", err)
			}
			if p := problems[0]; p.Line != c.line || !strings.Contains(p.Message, c.what) || !strings.Contains(p.Fix, c.fix) {
				t.Errorf("got  %s\nwant line %d: ...%s...; ...%s...", p, c.line, c.what, c.fix)
			}
		})
	}
}

func TestProblemsComeTogetherInLineOrder(t *testing.T) {
	text := edit("gateway", "gatway", "-> us-west", "-> uswest", "\n", "\r\n") + "extra: 1\r\n"
	want := `f.yaml:6: unknown key "gatway" in cluster "us-east"; did you mean "gateway"?
f.yaml:16: the link names the unknown cluster "uswest"; did you mean "us-west"?
f.yaml:20: unknown key "extra" in the file; use one of: clusters, links, replicate, writeConcern, local, operatorTokenFile, failover, mirror, history, access`
	if _, err := Parse("f.yaml", []byte(text)); err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestProblemsAreBounded(t *testing.T) {
	_, err := Parse("f.yaml", []byte(sample+strings.Repeat("  - no arrow\n", 1000)))
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != maxProblems+1 || !strings.HasPrefix(problems[maxProblems].Message, "stopped after") {
		t.Errorf("got %d problems", len(problems))
	}
}
