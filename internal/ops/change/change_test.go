package change

import (
	"context"
	"errors"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
)

func TestAnOperatorsChangeIsRefusedWhereItEndangersTopics(t *testing.T) {
	const namespace, topic = "/admin/policies/acme/orders", "/admin/partitioned-topics/acme/orders/persistent/t"
	answer := func(yes bool, err error) func(context.Context, policy.Key) (bool, error) {
		return func(context.Context, policy.Key) (bool, error) { return yes, err }
	}
	doc := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text)
	}
	busy := Maker{Cluster: "east", AtStake: answer(true, nil), HasPlainTopic: answer(false, nil)}
	plain := Maker{Cluster: "east", AtStake: answer(false, nil), HasPlainTopic: answer(true, nil)}
	for i, c := range []struct {
		maker               Maker
		path, before, after string
		refused             bool
	}{
		{busy, namespace, `{"replication_clusters":["east"]}`, `{"replication_clusters":["west"]}`, true},
		{busy, namespace, `{"replication_clusters":["east"]}`, `{"replication_clusters":["west"],"allowed_clusters":["east","west"]}`, false},
		{busy, topic, `{"partitions":2}`, `{"partitions":1}`, true},
		{busy, topic, ``, `{"partitions":1}`, false},
		{plain, topic, ``, `{"partitions":1}`, true},
		{plain, namespace, `{}`, ``, false},
		{Maker{AtStake: answer(false, errors.New("no answer"))}, namespace, `{}`, ``, true},
	} {
		key, _ := policy.ParseKey(c.path)
		if err := c.maker.Endangers(t.Context(), key, doc(c.before), doc(c.after)); (err != nil) != c.refused {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestATopicThatTheMirrorCannotSeeCountsAsSkipped(t *testing.T) {
	const name = "topic:persistent://acme/orders/t"
	key, _ := keyname.Parse(name)
	blind := Maker{Look: func(_ context.Context, keys []policy.Key) ([]policy.Key, error) { return keys, nil }}
	missed, err := blind.CatchUp(t.Context(), []policy.Key{key})
	if err != nil || len(missed) != 1 || missed[0].Key != name || !missed[0].IsSkipped() || missed[0].Fields == nil {
		t.Errorf("got %+v, %v", missed, err)
	}
}
