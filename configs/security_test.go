package configs

import (
	"reflect"
	"strings"
	"testing"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/store/dial"
)

var secured = edit("pulsar://b1:6650,b2:6650", "pulsar+ssl://b1,b2:7000", "http://s1:7070, http://s2:7070]\n", `https://s1:7070, https://s2]
    security:
      pulsar:
        tls: {caFile: ca.pem, certFile: /c.pem, keyFile: k.pem}
        oauth2: {issuerUrl: "https://login/", audience: aud, scope: a b, clientId: 7, clientSecret: {env: SECRET}}
      store: {tls: {}, digest: {file: digest}}
      gateway: {tls: {certFile: g.pem, keyFile: g.pem}}
      api: {tls: {certFile: a.pem, keyFile: a.key, caFile: ca.pem}}
`) + `access:
  - {name: alice, role: operator, certificate: alice@example.com}
  - {name: ci, role: reader, token: {file: ci.token}}
`

func TestSecurityLoadsWithoutItsFiles(t *testing.T) {
	config, err := Parse("/none/f.yaml", []byte(secured))
	if err != nil {
		t.Fatal(err)
	}
	const path = "clusters.us-east.security."
	east, want := config.Clusters[0], Security{
		Pulsar: auth.Settings{
			TLS:    &secret.TLS{Key: path + "pulsar.tls", CAFile: "/none/ca.pem", CertFile: "/c.pem", KeyFile: "/none/k.pem"},
			OAuth2: &secret.OAuth2{IssuerURL: "https://login", Audience: "aud", Scope: "a b", ClientID: "7", ClientSecret: secret.Source{Key: path + "pulsar.oauth2.clientSecret", Env: "SECRET"}},
		},
		Store:   dial.Security{TLS: &secret.TLS{Key: path + "store.tls"}, Digest: secret.Source{Key: path + "store.digest", File: "/none/digest"}},
		Gateway: &secret.TLS{Key: path + "gateway.tls", CertFile: "/none/g.pem", KeyFile: "/none/g.pem"},
		API:     &secret.TLS{Key: path + "api.tls", CAFile: "/none/ca.pem", CertFile: "/none/a.pem", KeyFile: "/none/a.key"},
	}
	if !reflect.DeepEqual(east.Security, want) || config.Clusters[1].Security != (Security{}) {
		t.Errorf("got %+v", config.Clusters)
	}
	if east.Pulsar != "pulsar+ssl://b1:6651,b2:7000" || east.APIs[1] != "https://s2:443" || east.Endpoints()[2].Address != "b1:6651" {
		t.Errorf("got %s, %s and %v", east.Pulsar, east.APIs, east.Endpoints())
	}
	callers := []Caller{
		{Name: "alice", Role: Operator, Certificate: "alice@example.com"},
		{Name: "ci", Role: Reader, Token: secret.Source{Key: "access.ci.token", File: "/none/ci.token"}},
	}
	if !reflect.DeepEqual(config.Access, callers) {
		t.Errorf("got %+v", config.Access)
	}
}

func TestOnlyCallersAndTheirRolesChangeTheFingerprint(t *testing.T) {
	const pinned = "b082f0d7633b"
	withoutCallers, _, _ := strings.Cut(secured, "access:")
	of := func(text string) string { return parsed(t, text).Fingerprint() }
	if of(sample) != pinned || of(withoutCallers) != pinned {
		t.Errorf("got %s and %s, want %s", of(sample), of(withoutCallers), pinned)
	}
	if of(secured) == of(strings.Replace(secured, "reader", "operator", 1)) || of(secured) != of(strings.Replace(secured, "ci.token", "elsewhere", 1)) {
		t.Error("a role must count, and a path must not")
	}
}

func securityMistakes() []mistakeCase {
	security := func(s string) string { return edit("listenerName: external", "security: {"+s+"}") }
	access := func(s string) string { return sample + "access: [" + s + "]\n" }
	onOxia := func(s string) string { return strings.Replace(security(s), "zk:z3:2181", "oxia://o:6648", 1) }
	const pair, grant = "{tls: {certFile: c, keyFile: k}}", "oauth2: {issuerUrl: 'https://i', clientId: c, clientSecret: {file: s}}"
	return []mistakeCase{
		{security("zookeeper: {}"), 13, `unknown key "zookeeper" in clusters.us-west.security`, "pulsar, store"},
		{security("pulsar: {token: hush}"), 13, "pulsar.token is not a mapping", "{file: "},
		{security("pulsar: {token: {}}"), 13, "either file or env", "{file: "},
		{security("pulsar: {token: {file: f, env: E}}"), 13, "either file or env", "{file: "},
		{security("pulsar: {token: {env: $hush}}"), 13, "not the name of a variable", "no $"},
		{security("pulsar: {token: {file: f}, " + grant + "}"), 13, "both token and oauth2", "keep the one"},
		{security("pulsar: {oauth2: {issuerUrl: 'https://i', clientId: c}}"), 13, `has no "clientSecret"`, "{file: "},
		{security("pulsar: {tls: {caFile: ca}}"), 13, "plain URLs", "pulsar+ssl://"},
		{security("store: {tls: true}"), 13, "store.tls is not a mapping", "caFile"},
		{security("store: {tls: {certFile: c}}"), 13, "only one of certFile and keyFile", "both"},
		{security("store: {tls: {certFile: c, keyFile: '-----BEGIN hush'}}"), 13, "holds PEM", "key.pem"},
		{security("store: {token: {file: t}}"), 13, "only Oxia takes one", "digest"},
		{onOxia("store: {digest: {file: d}}"), 13, "only ZooKeeper takes one", "token"},
		{onOxia("store: " + pair + "}\n    gateway: [g:1]\n    holds: {"), 13, "would reach Oxia with the certificate", "caFile"},
		{security("gateway: " + pair), 13, "has no gateway", "add a gateway"},
		{security("api: {tls: {certFile: c}}"), 13, `has no "keyFile"`, "key.pem"},
		{security("api: " + pair), 12, "is plain", "https://"},
		{edit("http://s3", "https://s3"), 12, "needs a certificate", "certFile"},

		{access(""), 20, "empty list", "own host"},
		{sample + "access: hush\n", 20, "not a list", "role: "},
		{access("{name: a, role: admin, token: {env: A}}"), 20, "not a role", "reader, operator"},
		{access("{name: a, role: reader}"), 20, "no token and no certificate", "token: "},
		{access("{name: a, role: reader, token: hush}"), 20, "access.a.token is not a mapping", "{file: "},
		{access("{name: a, role: reader, certificate: a}"), 20, "could verify", "caFile"},
		{access("{name: a, role: reader, token: {env: A}}, {name: a, role: reader, token: {env: B}}"), 20, "listed twice", "own name"},
		{access("{name: a, role: reader, token: {env: A}}, {name: b, role: operator, token: {env: A}}"), 20, `the credential of "a"`, "its own"},
	}
}

func TestASecretInTheWrongPlaceIsNotShown(t *testing.T) {
	for _, c := range securityMistakes() {
		if _, err := Parse("f.yaml", []byte(c.text)); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v", err)
		}
	}
}
