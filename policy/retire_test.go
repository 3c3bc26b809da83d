package policy_test

import (
	"fmt"
	"testing"

	"geosync/policy"
	"geosync/policy/document"
)

func TestADocumentWithoutACluster(t *testing.T) {
	const namespace, tenant, record = "/admin/policies/acme/orders", "/admin/policies/acme", "/admin/clusters/east"
	for _, c := range []struct{ path, doc, want string }{
		{namespace, `{"replication_clusters":["east","dr"],"topicDispatchRate":{"dr":{"ratePeriodInSecond":1}},"properties":{"dr":"x"}}`,
			`[{{replication_clusters  } removed dr} {{topicDispatchRate/dr {"ratePeriodInSecond":1} } }] <nil>`},
		{namespace, `{"replication_clusters":["dr"],"allowed_clusters":["dr","west"]}`,
			`[{{allowed_clusters  } removed dr} {{replication_clusters  } added west; removed dr}] <nil>`},
		{namespace, `{"replication_clusters":["dr"]}`, `[{{replication_clusters  } removed dr}] it has no other cluster`},
		{namespace, `{"replication_clusters":["east"]}`, `[] <nil>`},
		{tenant, `{"allowedClusters":["dr"],"adminRoles":["dr"]}`, `[{{allowedClusters  } removed dr}] it has no other cluster`},
		{record, `{"peerClusterNames":["dr","west"]}`, `[{{peerClusterNames ["dr","west"] ["west"]} }] <nil>`},
	} {
		key, _ := policy.ParseKey(c.path, policy.Optional()...)
		after, err := key.Without([]byte(c.doc), "dr")
		if got := fmt.Sprint(policy.ReadableDifferences(document.Differences(key.Settings([]byte(c.doc)), key.Settings(after))), " ", err); got != c.want {
			t.Errorf("%s gives %s, want %s", c.doc, got, c.want)
		}
	}
}
