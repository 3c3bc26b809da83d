package admin

import "testing"

func TestAUsersTopicIsNoSystemTopic(t *testing.T) {
	for topic, want := range map[Topic]bool{
		PersistentTopic("a/b", "__change_events-partition-1"):              true,
		PersistentTopic("a/b", "t-partition-1-s__transaction_pending_ack"): true,
		PersistentTopic("a/b", "__change_events-partition-01"):             false,
		ScalableTopic("a/b", "__change_events"):                            false,
	} {
		if topic.IsSystem() != want {
			t.Errorf("%s: want %t", topic, want)
		}
	}
}
