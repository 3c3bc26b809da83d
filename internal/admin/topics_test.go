package admin

import "testing"

func TestOnlyPulsarsOwnSpellingIsAPartition(t *testing.T) {
	for name, want := range map[string]string{
		"t-partition-0": "t", "t-partition-10": "t", "t-partition-1-partition-2": "t-partition-1",
		"t-partition-01": "t-partition-01", "t-partition-+1": "t-partition-+1", "t-partition-": "t-partition-",
		"t-partition-2147483648": "t-partition-2147483648",
	} {
		if got := WholeName(name); got != want {
			t.Errorf("%s belongs to %s, want %s", name, got, want)
		}
	}
}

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
