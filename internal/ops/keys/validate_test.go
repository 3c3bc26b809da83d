package keys

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
)

func key(name string) policy.Key {
	k, _ := policy.ParseKey(keyname.Path(name))
	return k
}

func TestWhatBrokersWriteIsValid(t *testing.T) {
	for pattern, name := range map[string]string{
		"tenant": "acme", "namespace-*": "acme/orders", "partitioned-topic": "persistent://acme/orders/t", "resource-group": "/admin/resourcegroups/gold",
	} {
		files, _ := filepath.Glob("../../../testdata/documents/*/" + pattern + ".json")
		if len(files) == 0 {
			t.Errorf("no document is named %s", pattern)
		}
		for _, file := range files {
			doc, err := os.ReadFile(file)
			if err == nil {
				err = validate(key(name), doc, nil)
			}
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

func TestValidationNamesTheMistake(t *testing.T) {
	const lists = `{"replication_clusters":["east"],`
	for _, c := range []struct{ name, doc, stored, want string }{
		{"acme", `{"adminRole":[]}`, "", `unknown field "adminRole"`},
		{"acme", `{"future":1}`, `{"future":0}`, ""},
		{"acme", `{"adminRoles":[1]}`, "", "each element of adminRoles must be text"},
		{"persistent://acme/orders/t", `{"partitions":0}`, "", "1 or more"},
		{"persistent://acme/orders/t", `{"partitions":1.5}`, "", "must be a whole number"},
		{"acme/*", lists + `"deleted":false}`, "", "can hold only letters"},
		{"bad name", `{}`, "", "can hold only letters"},
		{"acme/orders/t", lists + `"deleted":false}`, "", "persistent://"},
		{"persistent://acme/orders/t-partition-0", `{"partitions":1}`, "", "-partition-"},
		{"acme/orders", lists + `"message_ttl_in_seconds":2592000000}`, "", "out of range"},
		{"acme/orders", lists + `"message_ttl_in_seconds":-5}`, "", "negative"},
		{"acme/orders", lists + `"compaction_threshold":2592000000}`, "", ""},
		{"acme/orders", lists + `"retention_policies":{"retentionTimeInMinuts":5}}`, "", `did you mean "retentionTimeInMinutes"`},
		{"acme/orders", lists + `"topicDispatchRate":{"west":{"rate":5}}}`, "", `unknown field "topicDispatchRate/west/rate"`},
		{"acme/orders", lists + `"subscription_auth_mode":"Prefx"}`, "", `did you mean "Prefix"`},
		{"acme/orders", lists + `"auth_policies":{"namespace_auth":{"bob":["prodoce"]}}}`, "", `did you mean "produce"`},
		{"acme/orders", lists + `"bundles":{"boundaries":["x"],"numBundles":9}}`, "", "boundaries"},
		{"acme/orders", `{}`, "", "must name a cluster"},
		{"acme/orders", lists + `"properties":{"a":1}}`, "", "properties/a must be text"},
		{"acme/orders", lists + `"persistence":{"managedLedgerMaxMarkDeleteRate":1}}`, "", ""},
		{"acme/orders", lists + `"retention_policies":{"retentionSizeInMB":1},"backlog_quota_map":{"destination_storage":{"limitSize":9999999}}}`, "", "backlog quota"},
	} {
		var stored []byte
		if c.stored != "" {
			stored = []byte(c.stored)
		}
		err := validate(key(c.name), []byte(c.doc), stored)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.doc, err, c.want)
		}
	}
}
