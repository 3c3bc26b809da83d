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

func TestTheBookiesAreNotAskedAboutATopicThatHasJustGotACursor(t *testing.T) {
	old := `{"ledgers":[{}]`
	for name, c := range map[string]struct {
		stored []string // one for each question
		asks   bool
	}{
		"idle":                 {[]string{old + "}", old + "}"}, true},
		"subscribed meanwhile": {[]string{old + "}", old + `,"cursors":{"s":{}}}`}, false},
	} {
		asked := false
		broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := `{"clusterName":"west"}`
			if path.Base(r.URL.Path) == "internal-info" {
				answer, c.stored = c.stored[0], c.stored[1:]
			}
			asked = asked || path.Base(r.URL.Path) == "backlog"
			fmt.Fprint(w, answer)
		}))
		_, err := New(broker.URL, "west", nil).InUse(t.Context(), PersistentTopic("a/b", "t"))
		broker.Close()
		if asked != c.asks || err != nil {
			t.Errorf("%s: asked %v, %v", name, asked, err)
		}
	}
}
