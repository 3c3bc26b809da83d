package mirror

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

// side is one topic on one cluster, whose log takes each sighting and whose broker does as it is told.
type side struct {
	Topic
	clock *int64
	inUse bool
	calls []string
}

func newSides() (east, west *side) {
	clock := new(int64(1000))
	newSide := func(name string) *side {
		s := &side{clock: clock, Topic: Topic{Scope: Scope{Kinds: policy.MirroredKinds()}, Cluster: name, Presence: Served, HasPolicies: true}}
		parts := map[policy.Kind]string{policy.OwnPolicies: policy.LocalScope, policy.Subscription: "billing"}
		for _, kind := range policy.MirroredKinds() {
			key, _ := keyname.Mirrored(kind, "acme/orders", "t", parts[kind])
			s.Objects = append(s.Objects, Object{Key: key})
		}
		return s
	}
	return newSide("east"), newSide("west")
}

func (s *side) of(kind policy.Kind) *Object { return &s.Objects[kind-policy.PlainTopic] }

func (s *side) author() policy.Author {
	*s.clock++
	return policy.Author{Stamp: merge.Stamp{Time: *s.clock, Actor: s.Cluster + "/term"}}
}

func (s *side) decide(o *Object, e policy.Entry) {
	o.Entry, _ = policy.Place{Key: o.Key, Cluster: s.Cluster}.Decide(e, policy.Facts{Answer: policy.Answer{AtStake: s.inUse}})
}

func (s *side) log(sighting Sighting) {
	o := s.of(sighting.Key.Kind)
	s.decide(o, policy.Place{Key: o.Key, Cluster: s.Cluster}.Sight(o.Entry, sighting.Sighting, s.author()))
}

// set changes the broker. With no topic, it has nothing.
func (s *side) set(kind policy.Kind, document []byte) {
	s.of(kind).Found = document
	switch {
	case kind != policy.PlainTopic:
	case document == nil:
		s.Exists, s.Made = false, 0
		for i := range s.Objects {
			s.Objects[i].Found = nil
		}
	case !s.Exists:
		s.Exists, s.Made = true, s.author().Stamp.Time
	}
}

func (s *side) upload(listed ...admin.Schema) {
	s.set(policy.Schemas, SchemasFound(*s.of(policy.Schemas), listed, nil))
}

// look takes every loss for an old one.
func (s *side) look() {
	s.Now = time.Unix(3600, 0)
	sightings, _ := s.Sightings()
	for _, sighting := range sightings {
		s.log(sighting)
	}
}

func (s *side) work() {
	for _, task := range s.Work() {
		if intent, needed := task.Intent(); needed {
			s.log(intent)
		}
		call := task.Key.Kind.Name()
		switch {
		case task.Delete:
			call = "delete " + call
			s.set(task.Key.Kind, nil)
		case task.Key.Kind == policy.Schemas:
			call = fmt.Sprint(task.Versions)
			s.upload(task.Versions...)
		default:
			s.set(task.Key.Kind, task.Want)
		}
		s.calls = append(s.calls, call)
	}
}

func (s *side) hear(peer *side) {
	for i := range s.Objects {
		o := &s.Objects[i]
		if theirs := peer.Objects[i].Entry.State; o.Entry.State.Lacks(theirs) {
			s.decide(o, policy.Place{Key: o.Key, Cluster: s.Cluster}.Merge(o.Entry, theirs))
		}
	}
}

// settle runs both sides, and checks the calls that their brokers got.
func settle(t *testing.T, east, west *side, want string) {
	t.Helper()
	for range 4 {
		for _, pair := range [][2]*side{{east, west}, {west, east}} {
			pair[0].look()
			pair[0].hear(pair[1])
			pair[0].work()
		}
	}
	if got := strings.Join(east.calls, ", ") + " | " + strings.Join(west.calls, ", "); got != want {
		t.Fatalf("the calls are %q, want %q", got, want)
	}
	east.calls, west.calls = nil, nil
}

const copied = "topics, topicPolicies, [{AVRO z map[]} {AVRO a map[]}], subscriptions"

func furnished(t *testing.T) (east, west *side) {
	t.Helper()
	east, west = newSides()
	east.set(policy.PlainTopic, []byte(`{"properties":{"owner":"billing"}}`))
	east.set(policy.OwnPolicies, []byte(`{"maxProducerPerTopic":7}`))
	east.set(policy.Subscription, []byte(`{}`))
	east.upload(admin.Schema{Type: "AVRO", Data: "z"}, admin.Schema{Type: "AVRO", Data: "a"})
	settle(t, east, west, " | "+copied)
	return east, west
}

func TestCopiesComeInOrderAndMakeNoWrite(t *testing.T) {
	_, west := furnished(t)
	for _, o := range west.Objects {
		if len(o.Entry.State.Seen) != 1 || Lacks(o.Key, o.Entry) {
			t.Errorf("%s is %+v", o.Key.Path, o.Entry)
		}
	}
	if found := string(west.of(policy.OwnPolicies).Found); !strings.Contains(found, `"deleteWhileInactive":false`) {
		t.Errorf("the copy is not pinned: %s", found)
	}
}

func TestATopicUnderAHeldJoinIsNoCopy(t *testing.T) {
	east, west := newSides()
	for _, s := range []*side{east, west} {
		s.set(policy.PlainTopic, []byte(`{}`))
	}
	east.look()
	west.of(policy.PlainTopic).Entry = policy.Entry{State: east.of(policy.PlainTopic).Entry.State, Hold: hold.Parent}
	west.look()
	if lives := west.of(policy.PlainTopic).Entry.State.Living(); len(lives) != 2 {
		t.Errorf("its lives are %v, so it would go once east keeps its own apart", lives)
	}
}

func TestALostCopyIsMadeAgain(t *testing.T) {
	east, west := furnished(t)
	west.set(policy.PlainTopic, nil)
	settle(t, east, west, " | "+copied)
}

func TestALostOriginalTakesOnlyUnusedCopiesAlong(t *testing.T) {
	for inUse, want := range map[bool]string{false: " | delete topics", true: " | "} {
		east, west := furnished(t)
		west.inUse = inUse
		east.set(policy.PlainTopic, nil)
		settle(t, east, west, want)
		if held := west.of(policy.PlainTopic).Entry.Hold == hold.Delete; held != inUse {
			t.Errorf("in use %v, held %v", inUse, held)
		}
	}
}

func TestATopicThatIsMadeAgainInheritsNothingThatWasMissedLater(t *testing.T) {
	east, west := furnished(t)
	east.set(policy.PlainTopic, nil)
	east.set(policy.PlainTopic, []byte(`{"properties":{"owner":"billing"}}`))
	east.of(policy.OwnPolicies).MissedAt = time.Unix(3600, 0)
	east.look()
	east.of(policy.OwnPolicies).MissedAt = time.Time{}
	settle(t, east, west, " | topicPolicies, delete schemas, delete subscriptions")
	if found := string(west.of(policy.OwnPolicies).Found); strings.Contains(found, "maxProducerPerTopic") {
		t.Errorf("the copy has %s", found)
	}
}

func TestSchemasStartOverOnceTheirCopyIsKnownToBeUnused(t *testing.T) {
	east, west := furnished(t)
	west.inUse = true // as when the broker does not answer
	east.upload(admin.Schema{Type: "AVRO", Data: "other"})
	east.look()
	west.hear(east)
	schemas := west.of(policy.Schemas)
	schemas.Refused = true
	west.look()
	if schemas.Entry.Hold != hold.Schema {
		t.Fatalf("the hold is %q", schemas.Entry.Hold)
	}
	west.inUse, schemas.Refused = false, false
	west.decide(schemas, schemas.Entry)
	settle(t, east, west, " | delete schemas, [{AVRO other map[]}]")
}

func TestAFailoverOrAMigrationHandsTheOriginalsOver(t *testing.T) {
	for _, scope := range []Scope{
		{Kinds: policy.MirroredKinds(), Group: []string{"east", "west"}, Active: "west", Since: 5000},
		Scope{Kinds: policy.MirroredKinds()}.During(policy.Migration{From: "east", To: "west", Ended: 5000}, "west"),
	} {
		east, west := furnished(t)
		east.Scope, west.Scope = scope, scope
		east.set(policy.Subscription, nil)
		settle(t, east, west, "topicPolicies, subscriptions | ")
		west.set(policy.Subscription, nil)
		settle(t, east, west, "delete subscriptions | ")
	}
}

func TestWhatGoesWhereNoClientIsDeletesNothing(t *testing.T) {
	east, west := furnished(t)
	east.Presence = Away
	east.set(policy.PlainTopic, nil)
	settle(t, east, west, " | ")
}

func TestADeletedNamespaceLeavesNothingToInherit(t *testing.T) {
	for _, presences := range [][]Presence{{Deleted}, {Abandoned}, {Away, Abandoned}} {
		east, _ := furnished(t)
		east.HasPolicies = false // nobody asks the broker
		east.set(policy.PlainTopic, nil)
		for _, east.Presence = range presences {
			east.look()
		}
		for _, o := range east.Objects {
			if isAlive(o.Entry) {
				t.Errorf("%s outlives %v", o.Key.Path, presences)
			}
		}
	}
}

func TestADeletedNamespaceEndsNoOriginalOfAPeerThatMayKeepIt(t *testing.T) {
	east, west := furnished(t)
	west.Presence = Abandoned
	west.set(policy.PlainTopic, nil)
	settle(t, east, west, " | ")
}

func TestPoliciesThatOutliveTheirTopicGetOneTryAtADelete(t *testing.T) {
	east, west := furnished(t)
	east.set(policy.PlainTopic, nil)
	east.look()
	west.hear(east)
	policies := west.of(policy.OwnPolicies).Found
	west.set(policy.PlainTopic, nil)
	west.set(policy.OwnPolicies, policies)
	west.look()
	if tasks := west.Work(); len(tasks) != 1 || !tasks[0].Delete || tasks[0].Key.Kind != policy.OwnPolicies {
		t.Errorf("west would do %+v", tasks)
	}
	west.Swept = true
	if tasks := west.Work(); len(tasks) > 0 {
		t.Errorf("west would go on with %+v", tasks)
	}
}

func TestACrashInTheMiddleOfAWriteMakesNoEdit(t *testing.T) {
	east, west := furnished(t)
	east.set(policy.PlainTopic, []byte(`{"properties":{"owner":"sales","tier":"gold"}}`))
	east.look()
	west.hear(east)
	intent, _ := west.Work()[0].Intent()
	west.log(intent)
	west.set(policy.PlainTopic, []byte(`{"properties":{"owner":"sales"}}`))
	east.set(policy.PlainTopic, []byte(`{"properties":{"owner":"audit","tier":"gold"}}`))
	east.look()
	west.hear(east)
	settle(t, east, west, " | topics")
	if found := string(west.of(policy.PlainTopic).Found); !strings.Contains(found, "audit") {
		t.Errorf("west has %s", found)
	}
}

func TestAnUnreplicatedSubscriptionOfAGeoReplicatedTopicWaitsForItsConsumers(t *testing.T) {
	east, west := newSides()
	east.Replicated, west.Replicated = true, true
	east.set(policy.PlainTopic, []byte(`{}`))
	east.set(policy.Subscription, []byte(`{}`))
	settle(t, east, west, " | topics")
	west.Taking = true
	settle(t, east, west, " | subscriptions")
}

func TestAttachmentsThatGoBeforeTheirTopicWait(t *testing.T) {
	east, _ := furnished(t)
	east.Now = time.Unix(3600, 0)
	for _, kind := range []policy.Kind{policy.Schemas, policy.OwnPolicies} {
		east.set(kind, nil)
		east.of(kind).MissedAt = east.Now.Add(-time.Second)
	}
	if sightings, waits := east.Sightings(); len(sightings) > 0 || !waits {
		t.Errorf("got %+v, %v", sightings, waits)
	}
}

func TestTheActiveClusterKeepsWhatACutOffOneCollects(t *testing.T) {
	for _, inUse := range []bool{false, true} {
		east, west := furnished(t)
		east.Group, east.Active = []string{"east", "west"}, "east"
		west.Group, west.Active, west.Since, west.inUse = east.Group, "west", *west.clock+1, inUse
		east.set(policy.PlainTopic, nil)
		east.look()
		east.Scope = west.Scope
		west.hear(east)
		settle(t, east, west, copied+" | topicPolicies")
	}
}

func TestLostAttachmentsOfACopyAreMadeAgain(t *testing.T) {
	east, west := furnished(t)
	west.set(policy.Schemas, nil)
	west.set(policy.OwnPolicies, nil)
	settle(t, east, west, " | topicPolicies, [{AVRO z map[]} {AVRO a map[]}]")
}

func TestPoliciesThatBrokersNoLongerReadAreNotRemoved(t *testing.T) {
	east, west := furnished(t)
	east.HasPolicies = false
	east.set(policy.OwnPolicies, nil)
	east.look()
	west.hear(east)
	if tasks := west.Work(); len(tasks) > 0 {
		t.Errorf("west would do %+v", tasks)
	}
}

func TestASubscriptionOfATopicThatItsOwnPolicySendsWaitsToo(t *testing.T) {
	east, west := newSides()
	east.set(policy.PlainTopic, []byte(`{}`))
	east.set(policy.Subscription, Document{Sent: true}.Encode())
	settle(t, east, west, " | topics, topicPolicies")
	west.Taking = true
	settle(t, east, west, " | subscriptions")
}

func TestACopyThatAFailbackLeavesUnreadIsReplicatedAndAClientsOwnIsNot(t *testing.T) {
	for isTaken, want := range map[bool]string{true: "subscriptions | subscriptions", false: " | "} {
		east, west := newSides()
		east.Replicated, east.Group, east.Active = true, []string{"east", "west"}, "east"
		west.Replicated, west.Scope, west.Taking = true, east.Scope, isTaken
		east.set(policy.PlainTopic, []byte(`{}`))
		east.set(policy.Subscription, []byte(`{}`))
		settle(t, east, west, map[bool]string{true: " | topics, subscriptions", false: " | topics"}[isTaken])
		west.Taking = false
		west.set(policy.Subscription, []byte(`{}`))
		settle(t, east, west, want)
		east.set(policy.Subscription, []byte(`{}`))
		settle(t, east, west, map[bool]string{true: " | subscriptions", false: " | "}[isTaken])
	}
}

func TestSchemasThatStartOverDoSoOnAnUnusedCopy(t *testing.T) {
	for inUse, want := range map[bool]string{false: " | delete schemas, [{STRING  map[]}]", true: " | [{STRING  map[]}]"} {
		east, west := furnished(t)
		west.inUse = inUse
		east.upload(admin.Schema{Type: "STRING"})
		settle(t, east, west, want)
	}
}
