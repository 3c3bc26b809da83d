package policy

import (
	"fmt"
	"testing"

	"geosync/policy/hold"
)

func TestWhatLowerLimitsDestroy(t *testing.T) {
	const day = 24 * 3600
	const week, none = `"retention_policies":{"retentionTimeInMinutes":10080,"retentionSizeInMB":-1}`, `"retention_policies":{}`
	const caughtUp = `"inactive_topic_policies":{"deleteWhileInactive":true,"maxInactiveDurationSeconds":60,"inactiveTopicDeleteMode":"delete_when_subscriptions_caught_up"}`
	quota := func(kind, limit, policy string) string {
		return fmt.Sprintf(`"backlog_quota_map":{%q:{%s,"policy":%q}}`, kind, limit, policy)
	}
	unread := Cursor{Backlog: 200, Bytes: 9000, Age: 10, Subscription: true, Expires: true}
	read, old := unread, unread
	read.Pace, read.Expires, old.Age = 9000, false, 7*day-60
	slow := read
	slow.Pace = 45
	with := func(cursor Cursor) Contents { return Contents{Stored: cursor.Bytes, Cursors: []Cursor{cursor}} }
	own := with(unread)
	own.Own.TTLSeconds = new(0.0)
	kept := Contents{Stored: 9000, Retained: 9000, RetainedAge: day}
	for name, c := range map[string]struct {
		topic               Contents
		before, after, want string
	}{
		"a short TTL":                {with(unread), ``, `TTL:1`, "{[message_ttl_in_seconds] 200 0 0 0 false}"},
		"a long TTL":                 {with(unread), ``, `TTL:604800`, ""},
		"a long TTL, nearly up":      {with(old), ``, `TTL:604800`, "{[message_ttl_in_seconds] 200 0 0 0 false}"},
		"a TTL that a reader beats":  {with(read), ``, `TTL:60`, ""},
		"and one that it does not":   {with(read), ``, `TTL:5`, "{[message_ttl_in_seconds] 200 0 0 0 false}"},
		"a reader that is too slow":  {with(slow), ``, `TTL:60`, "{[message_ttl_in_seconds] 200 0 0 0 false}"},
		"a topic of unknown age":     {Contents{Idle: never}, `"inactive_topic_policies":{"deleteWhileInactive":true,"maxInactiveDurationSeconds":604800}`, ``, "{[inactive_topic_policies] 0 0 0 1 false}"},
		"a topic with its own TTL":   {own, ``, `TTL:1`, ""},
		"a longer TTL":               {with(unread), `TTL:5`, `TTL:6`, ""},
		"an evicting quota":          {with(unread), ``, quota(QuotaOfSize, `"limitSize":500`, evicting), "{[backlog_quota_map] 200 0 0 0 false}"},
		"an evicting age":            {with(unread), ``, quota(QuotaOfAge, `"limitTime":500`, evicting), "{[backlog_quota_map] 200 0 0 0 false}"},
		"a quota with room":          {with(unread), ``, quota(QuotaOfSize, `"limitSize":10000`, evicting), ""},
		"a quota that holds":         {with(unread), ``, quota(QuotaOfSize, `"limitSize":500`, "producer_request_hold"), ""},
		"no retention":               {kept, week, none, "{[retention_policies] 0 9000 0 1 false}"},
		"the brokers' own retention": {kept, week, ``, "{[retention_policies] 0 9000 0 1 false}"},
		"less, but enough":           {kept, week, `"retention_policies":{"retentionTimeInMinutes":4320,"retentionSizeInMB":1}`, ""},
		"none, over a backlog":       {with(unread), week, none, ""},
		"expiry":                     {with(unread), ``, `"subscription_expiration_time_minutes":1`, "{[subscription_expiration_time_minutes] 200 0 1 0 false}"},
		"expiry with a consumer":     {with(read), ``, `"subscription_expiration_time_minutes":1`, ""},
		"a distant expiry":           {with(unread), ``, `"subscription_expiration_time_minutes":1440`, ""},
		"deletion once caught up":    {with(Cursor{Subscription: true}), ``, caughtUp, "{[inactive_topic_policies] 0 0 0 1 false}"},
		"but not with a backlog":     {with(unread), ``, caughtUp, ""},
		"nor of what goes anyway":    {Contents{}, ``, caughtUp, ""},
	} {
		brokers, got := Brokers{Limits: pulsarDefaults}, ""
		if loss := c.topic.Loss((Place{}).LimitsOf(brokers, []byte(doc(`{`+c.before+`}`))), (Place{}).LimitsOf(brokers, []byte(doc(`{`+c.after+`}`)))); len(loss.Fields) > 0 {
			got = fmt.Sprint(loss)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestALimitWaitsOnlyWhereItDestroys(t *testing.T) {
	tell(t, map[string]func(*story){
		"the key's other settings arrive": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST]}`)
			west.Loss.Fields = []string{ttl}
			east.edit(doc(`{TTL:1,"subscription_expiration_time_minutes":9}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST],"subscription_expiration_time_minutes":9}`), hold.Retention)
			west.Loss = Loss{}
			west.pull(east)
			west.shows(doc(`{REPL:[WEST],TTL:1,"subscription_expiration_time_minutes":9}`), "")
		},
		"an unset one is the brokers' own": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST]}`)
			west.Retention = WhereInUse
			west.Brokers.Limits = pulsarDefaults.With(Policies{Retention: &Retention{Minutes: 20160, Megabytes: -1}})
			east.edit(`{"retention_policies":{"retentionTimeInMinutes":0,"retentionSizeInMB":0}}`)
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Retention)
			west.Brokers.Limits = pulsarDefaults
			west.pull(east)
			if west.entry.Hold != "" {
				s.Errorf("held for %s, though it changes nothing here", west.entry.Hold)
			}
		},
		"unknown defaults count as yes": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST],TTL:9}`)
			west.Brokers = Brokers{}
			east.put(doc(`{REPL:[WEST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST],TTL:9}`), hold.Retention)
		},
	})
}
