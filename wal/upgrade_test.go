package wal

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

// stored is a namespace on one cluster, which starts as the first release left it on west.
type stored struct {
	*testing.T
	policy.Place
	policy.Entry
}

var clock int64 = 1799000000000

func open(t *testing.T, name, cluster string) *stored {
	key, _ := policy.ParseKey("/admin/policies/acme/orders")
	payload, err := os.ReadFile("testdata/v1/" + name + ".record")
	if err != nil {
		t.Fatal(err)
	}
	r, err := Decode(Message{Key: key.Path, Payload: payload})
	if err != nil {
		t.Fatal(err)
	}
	if again, err := Decode(r.Encode()); err != nil || !reflect.DeepEqual(again, r) {
		t.Fatalf("%s, written again, is %+v, %v", name, again, err)
	}
	return &stored{t, policy.Place{Key: key, Cluster: cluster}, r.Entry}
}

func (s *stored) replace(old, next string) {
	clock++
	var err error
	by := policy.Author{Stamp: merge.Stamp{Time: clock, Actor: s.Cluster + "/new"}}
	s.Entry, err = s.Write(s.Entry, []byte(strings.Replace(string(s.Doc), old, next, 1)), by)
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stored) pull(other *stored) {
	s.Entry, _ = s.Decide(s.Merge(s.Entry, other.State), policy.Facts{Answer: policy.Answer{AtStake: true}})
}

func (s *stored) has(conflicts int, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(string(s.Doc), part) {
			s.Errorf("%s lacks %s", s.Doc, part)
		}
	}
	if lost := s.Conflicts(s.Key); len(lost) != conflicts {
		s.Errorf("%v lost, want %d", lost, conflicts)
	}
}

func TestAnUpgradeChangesNoDocument(t *testing.T) {
	for _, name := range []string{"schema-allowed", "schema-locked", "schema-unlocked", "offload", "held-join"} {
		s := open(t, name, "west")
		before := s.Entry
		s.pull(s)
		if !s.Equal(before) {
			t.Errorf("%s went from %s (%s) to %s (%s)", name, before.Doc, before.Hold, s.Doc, s.Hold)
		}
	}
}

func TestAStoredTrueOutlastsEditsAndYieldsToFalse(t *testing.T) {
	for _, name := range []string{"schema-allowed", "schema-unlocked"} {
		west, east := open(t, name, "west"), open(t, name, "east")
		east.replace(`{`, `{"max_topics_per_namespace":5,`)
		west.pull(east)
		west.has(0, `"is_allow_auto_update_schema":true`, `"max_topics_per_namespace":5`)
		east.replace(`true`, `false`)
		west.pull(east)
		west.has(0, `"is_allow_auto_update_schema":false`)
	}
	locked := open(t, "schema-locked", "east")
	locked.pull(open(t, "schema-unlocked", "west"))
	locked.has(0, `"is_allow_auto_update_schema":true`)
}

func TestStoredOffloadSettingsMergeAsOne(t *testing.T) {
	west, east := open(t, "offload", "west"), open(t, "offload", "east")
	east.replace("invented-2", "invented-3")
	west.replace(`Bucket":"a"`, `Bucket":"b"`)
	east.pull(west)
	east.has(2, `Bucket":"b"`, "invented-2")
}

func TestAStoredJoinIsClosedFromNowOn(t *testing.T) {
	west, east := open(t, "held-join", "west"), open(t, "held-join", "east")
	east.Accepted, east.Hold = east.State.Living(), "" // as where no topic was at stake
	east.replace(`"crossed":"1"`, `"crossed":"2"`)
	west.pull(east)
	if west.Hold != hold.Join || !strings.Contains(string(west.Doc), `"crossed":"1"`) {
		t.Errorf("west shows %s, held for %q", west.Doc, west.Hold)
	}
}
