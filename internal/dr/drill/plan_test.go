package drill

import (
	"fmt"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/dr/drill/canaries"
	"geosync/policy/canary"
	"geosync/policy/merge"
)

const testName = canary.Name("geosync-drill-20261225-113005-3fa1c27b")

func planFor(t *testing.T, rest string) (plan, error) {
	t.Helper()
	text := "clusters:\n"
	for i, name := range []string{"east", "west", "hub"} {
		text += fmt.Sprintf("  %s: {store: 'zk:127.0.0.1:100%d', pulsar: 'pulsar://127.0.0.1:200%[2]d', admin: 'http://127.0.0.1:300%[2]d', api: 'http://127.0.0.1:400%[2]d'}\n", name, i)
	}
	cfg, err := configs.Parse("test.yaml", []byte(text+"links: "+rest))
	if err != nil {
		t.Fatal(err)
	}
	return newPlan(cfg, testName, "east", "west")
}

func TestPlanFollowsTheLinksOrSaysWhatToAdd(t *testing.T) {
	for links, want := range map[string]string{
		"[east <-> west]":            "east -> west|west -> east|true|[east west]",
		"[east -> hub, hub -> west]": "east -> hub -> west||true|[east west hub]",
		"[{link: east -> west, excludeKinds: [partitionedTopics]}]":  "east -> west||false|",
		"[{link: east -> west, include: [acme/*, geosync-drill-*]}]": "east -> west||true|",
		"[east -> west, {link: west -> east, include: [acme]}]":      "east -> west||true|",
		"[west -> east]": "no links lead from east to west",
		"[east -> hub, {link: hub -> west, include: [acme/*]}]":               "west: add geosync-drill-* to the include of the link hub:west; then reload",
		"[{link: east -> west, exclude: ['geo*']}]":                           `narrow the exclude "geo*" of the link east:west`,
		"[{link: east -> west, includeKinds: [tenants]}]":                     "let the kind namespaces cross the link east:west",
		"[east <-> west]\nlocal: [{namespaces: ['*'], fields: [properties]}]": "properties, which are local on east",
	} {
		p, err := planFor(t, links)
		got := fmt.Sprintf("%s|%s|%t|%v", p.route, p.back, p.topics, p.reach)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", links, got, want)
		}
	}
}

func TestAgreementDependsOnTheWayBack(t *testing.T) {
	view := func(units merge.Units, topics ...string) canaries.View {
		v := canaries.View{Keys: map[string]merge.Units{testName.Namespace(): units}}
		for _, topic := range topics {
			v.Keys[topic] = merge.Units{"/partitions": "1"}
		}
		return v
	}
	base := merge.Units{"/properties/a": "1", "/replication_clusters/east": "true"}
	for name, c := range map[string]struct {
		source, target canaries.View
		oneWay, twoWay bool
	}{
		"equal":                    {view(base), view(base), true, true},
		"the target's own setting": {view(merge.Units{}), view(base), true, false},
		"the target's own lists":   {view(base), view(merge.Units{"/properties/a": "1"}), true, false},
		"the target's own topic":   {view(base), view(base, canaries.FreshTopic(testName).String()), true, false},
		"a missing setting":        {view(base), view(merge.Units{}), false, false},
		"a missing topic":          {view(base, canaries.Topic(testName).String()), view(base), false, false},
	} {
		for links, want := range map[string]bool{"[east -> west]": c.oneWay, "[east <-> west]": c.twoWay} {
			p, _ := planFor(t, links)
			if err := p.agree(testName, c.source, c.target); (err == nil) != want {
				t.Errorf("%s over %s: %v", name, links, err)
			}
		}
	}
}
