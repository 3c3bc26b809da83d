package admin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
)

func TestADrainedCopyIsInUseIfItHasCompactedMessages(t *testing.T) {
	for properties, want := range map[string]bool{`{}`: false, `{"CompactedTopicLedger":5}`: true} {
		answers := map[string]string{
			"runtime":       `{"clusterName":"west"}`,
			"internal-info": `{"ledgers":[{}],"cursors":{"s":{},"__compaction":{"properties":` + properties + `}}}`,
			"stats":         `{"storageSize":0,"subscriptions":{"s":{"msgBacklog":0}}}`,
		}
		broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, answers[path.Base(r.URL.Path)]) }))
		key, _ := keyname.Mirrored(policy.PlainTopic, "a/b", "t", "")
		if used, err := New(broker.URL, "west", nil).CopyInUse(t.Context(), key); used != want || err != nil {
			t.Errorf("%s gives %v, %v", properties, used, err)
		}
		broker.Close()
	}
}
