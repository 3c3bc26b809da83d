package migrate

import (
	"fmt"
	"strings"
	"testing"

	"geosync/internal/pulsar/admin"
)

func TestPatternsNeverChooseSystemNamespaces(t *testing.T) {
	all := []string{"acme/billing", "acme/orders", "geosync/wal", "geosync-drill-1/x", "public/default", "public/functions", "pulsar/system"}
	for patterns, want := range map[string]string{
		"*":                  "acme/billing acme/orders public/default",
		"acme/orders acme":   "acme/orders acme/billing",
		"acme/b* acme/typo":  `no namespace on east matches "acme/typo"`,
		"geo*":               `no namespace on east matches "geo*"`,
		"public/[df]* */wal": `no namespace on east matches "*/wal"`,
	} {
		keys, err := choose(strings.Fields(patterns), all, "east")
		var got []string
		for _, key := range keys {
			got = append(got, key.Namespace)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", patterns, got, want)
		}
	}
}

func TestOnlyNewerSchemasAreCopied(t *testing.T) {
	versions := func(names string) Contents {
		c := Contents{Schemas: map[string][]admin.Schema{}}
		for _, name := range names {
			c.Schemas["t"] = append(c.Schemas["t"], admin.Schema{Type: "AVRO", Data: string(name)})
		}
		return c
	}
	for green, want := range map[string]string{"": "abc", "a": "bc", "b": "c", "c": "", "abcd": ""} {
		if got := versions("abc").without(versions(green)); fmt.Sprint(got.Schemas) != fmt.Sprint(versions(want).Schemas) {
			t.Errorf("green has %q: it gets %v, want %q", green, got.Schemas, want)
		}
	}
}

func TestStages(t *testing.T) {
	behind, level := []admin.Subscription{{Name: "s", Backlog: 2}}, []admin.Subscription{{Name: "s"}}
	for _, c := range []struct {
		topic admin.TopicState
		want  string
	}{
		{admin.TopicState{Subscriptions: level}, Switching},
		{admin.TopicState{Terminated: true, Subscriptions: behind}, Draining},
		{admin.TopicState{Terminated: true, Unreplicated: 1}, Draining},
		{admin.TopicState{Terminated: true, Shut: true, Subscriptions: level}, Draining},
		{admin.TopicState{Terminated: true, Subscriptions: level}, Drained},
		{admin.TopicState{Terminated: true, Shut: true, Replicates: true}, Draining},
		{admin.TopicState{Shut: true, Subscriptions: level}, Switching},
		{admin.TopicState{Shut: true}, Drained},
	} {
		n := Namespace{Contents: Contents{Topics: []admin.TopicState{c.topic}}, Placement: admin.Placement{Migrated: true}}
		if got := n.progress().Stage; got != c.want {
			t.Errorf("%+v is %s, want %s", c.topic, got, c.want)
		}
	}
}
