package keyname

import (
	"strings"
	"testing"

	"geosync/policy"
)

const topics = "/admin/partitioned-topics/"

func TestNamesAndPathsLeadToEachOther(t *testing.T) {
	for name, path := range map[string]string{
		"acme":                              "/admin/policies/acme",
		"acme/orders":                       "/admin/policies/acme/orders",
		"acme/global/old":                   "/admin/policies/acme/global/old",
		"public/functions":                  "/admin/policies/public/functions",
		"persistent://acme/orders/invoices": topics + "acme/orders/persistent/invoices",
		"non-persistent://acme/global/o/t":  topics + "acme/global/o/non-persistent/t",
		// As Java's URLEncoder spells them.
		"persistent://a/b/x y+*~é%:":          topics + "a/b/persistent/x+y%2B*%7E%C3%A9%25%3A",
		"persistent://a/b/%2A":                topics + "a/b/persistent/%252A",
		"topic:persistent://a/b/50%":          "/geosync-mirror/topics/a/b/persistent/50%25",
		"schemas:persistent://a/b/a+b":        "/geosync-mirror/schemas/a/b/persistent/a%2Bb",
		"policies:persistent://a/b/t/global":  "/geosync-mirror/topicPolicies/a/b/persistent/t/global",
		"subscription:persistent://a/b/t/x/y": "/geosync-mirror/subscriptions/a/b/persistent/t/x%2Fy",
		"/admin/resourcegroups/gold":          "/admin/resourcegroups/gold",
		"/admin/clusters/east":                "/admin/clusters/east",
	} {
		if got := Path(name); got != path {
			t.Errorf("Path(%s) = %s, want %s", name, got, path)
		}
		if got := Of(path); got != name {
			t.Errorf("Of(%s) = %s, want %s", path, got, name)
		}
	}
}

func TestOfKeepsAPathThatNoNameLeadsBackTo(t *testing.T) {
	for _, path := range []string{topics + "a/b/persistent/x%2Fy", topics + "a/b/persistent/%zz", topics + "a/b/persistent/x%20y", "/ledgers"} {
		if got := Of(path); got != path {
			t.Errorf("Of(%s) = %s", path, got)
		}
	}
}

func TestParseTellsLocalKeysFromMistakes(t *testing.T) {
	for name, want := range map[string]string{
		"geosync/wal": "stays local", "public/functions": "stays local", "/admin/clusters/east": "stays local",
		"": "is not a key", "acme/": "is not a key", "a/b/c/d": "is not a key", "acme/..": "is not a key",
		"persistent://acme/t": "is not a key", "persistent://t": "is not a key", "http://a/b/c": "is not a key",
	} {
		if _, err := Parse(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", name, err, want)
		}
	}
	if key, err := Parse("public/functions", policy.Optional()...); err != nil || key.Kind != policy.Namespace {
		t.Errorf("an opted-in key gives %+v, %v", key, err)
	}
}
