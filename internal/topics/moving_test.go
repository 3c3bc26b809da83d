package topics

import (
	"fmt"
	"testing"
	"time"

	"geosync/internal/pulsar/admin"
)

func TestWhichSubscriptionsOfAMigratedTopicMove(t *testing.T) {
	terminated := time.Unix(1000, 0)
	before, after := terminated.Add(-time.Second), terminated.Add(time.Second)
	state := admin.TopicState{Terminated: true, Changed: terminated, Subscriptions: []admin.Subscription{
		{Name: "early", Made: before}, {Name: "turned-away", Made: after}, {Name: "reading", Made: after}, {Name: "drained", Made: after},
	}}
	live := map[string]admin.Subscription{"early": {}, "turned-away": {}, "reading": {Backlog: 3}, "drained": {}}
	logged := map[string]int{"drained": 0, "deleted": 1}
	hinted := []string{"a%2Bb", "a%2Bb", "deleted", "turned-away", "pulsar.dedup"}
	for since, want := range map[time.Duration]string{time.Second: "[early reading drained a+b]", time.Minute: "[early reading drained]"} {
		var names []string
		for _, s := range moving(state, live, logged, hinted, terminated.Add(since)) {
			names = append(names, s.Name)
		}
		if fmt.Sprint(names) != want {
			t.Errorf("after %s: got %v, want %s", since, names, want)
		}
	}
}
