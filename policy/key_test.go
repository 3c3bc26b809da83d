package policy

import "testing"

func TestWhichPathsReplicate(t *testing.T) {
	for path, want := range map[string]struct {
		kind   Kind
		parent string
	}{
		"/admin/policies/acme":             {Tenant, ""},
		"/admin/policies/public":           {Tenant, ""},
		ordersPath:                         {Namespace, "/admin/policies/acme"},
		defaultPath:                        {Namespace, "/admin/policies/public"},
		"/admin/policies/acme/east/legacy": {Namespace, "/admin/policies/acme"},
		invoicesPath:                       {PartitionedTopic, ordersPath},
		groupPath:                          {ResourceGroup, ""},
		"/admin/partitioned-topics/acme/east/legacy/non-persistent/a%2Fb": {PartitionedTopic, "/admin/policies/acme/east/legacy"},
	} {
		if key, ok := ParseKey(path); !ok || key.Kind != want.kind || key.Parent() != want.parent {
			t.Errorf("%s: %+v, %v; want %+v", path, key, ok, want)
		}
	}
	for _, path := range []string{
		"", "/admin/policies", "/admin/policies/", "/admin/policies/acme/", "/admin/policies/a/b/c/d", "/admin/policies/..", "/admin/policies/a\x00",
		"/admin/clusters/east", "/admin/flags/policies-readonly", "/admin/resourcegroups/a/b", "/admin/policiesx/acme",
		"/admin/policies/pulsar", "/admin/policies/geosync/wal", "/admin/policies/public/functions",
		"/admin/partitioned-topics/acme/orders", "/admin/partitioned-topics/acme/orders/persistent",
		"/admin/partitioned-topics/acme/east/legacy/persistent", "/admin/partitioned-topics/public/functions/persistent/t",
		"/admin/partitioned-topics/acme/orders/persistent/__change_events",
	} {
		if key, ok := ParseKey(path); ok {
			t.Errorf("%q replicates, as %+v", path, key)
		}
	}
}

func TestOnlyPulsarsOwnSpellingIsAPartition(t *testing.T) {
	for name, want := range map[string]string{
		"t-partition-0": "t", "t-partition-10": "t", "t-partition-1-partition-2": "t-partition-1",
		"t-partition-01": "t-partition-01", "t-partition-+1": "t-partition-+1", "t-partition-": "t-partition-",
		"t-partition-2147483648": "t-partition-2147483648",
	} {
		if got := WholeTopic(name); got != want {
			t.Errorf("%s belongs to %s, want %s", name, got, want)
		}
	}
}

func TestOnlyPulsarsOwnNamesAreSystemTopics(t *testing.T) {
	for name, want := range map[string]bool{
		"__change_events": true, "__change_events-partition-0": true, "__transaction_buffer_snapshot_indexes": true,
		"t-sub__transaction_pending_ack": true, "__change_events_audit": false, "__transaction_log_of_mine": false,
	} {
		if IsSystemTopic(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
