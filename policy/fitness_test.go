package policy

import "testing"

func TestWhichListsABrokerWouldNotServe(t *testing.T) {
	for doc, want := range map[string]int{
		`{"replication_clusters":["a"]}`:                              0,
		`{"replication_clusters":["a"],"allowed_clusters":["a","b"]}`: 0,
		`{"replication_clusters":["a","c"],"allowed_clusters":["b"]}`: 2,
		`{"allowed_clusters":["b"]}`:                                  0,
		`{}`:                                                          1,
	} {
		if got := ReadPolicies([]byte(doc)).Faults(); len(got) != want {
			t.Errorf("%s: got %q, want %d faults", doc, got, want)
		}
	}
}

func TestRetentionMustExceedEachQuota(t *testing.T) {
	for _, c := range []struct {
		retention, quota string
		refused          bool
	}{
		{`"retentionSizeInMB":1`, `"limitSize":1048575`, false},
		{`"retentionSizeInMB":1`, `"limitSize":1048576`, true},
		{`"retentionTimeInMinutes":1`, `"limitTime":59`, false},
		{`"retentionTimeInMinutes":1`, `"limitTime":60`, true},
		{`"retentionSizeInMB":-1,"retentionTimeInMinutes":-1`, `"limitSize":9,"limitTime":9`, false},
		{``, `"limitSize":9,"limitTime":9`, false},
	} {
		doc := `{"retention_policies":{` + c.retention + `},"backlog_quota_map":{"destination_storage":{` + c.quota + `}}}`
		if got := ReadPolicies([]byte(doc)).Refused(); len(got) > 0 != c.refused {
			t.Errorf("%s: got %q", doc, got)
		}
	}
}
