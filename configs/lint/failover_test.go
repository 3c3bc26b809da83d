package lint

import "testing"

func TestAutomaticFailoverNeedsThreeClusters(t *testing.T) {
	const group = "failover: {g: {clusters: [a, b], automatic: true}}\n"
	if found := Check(load(t, file("ab", "links: [a <-> b]\n"+group))); len(found) != 1 || found[0].Type != "no-majority" {
		t.Errorf("two clusters: %v", found)
	}
	if found := Check(load(t, file("abc", "links: [a <-> b, a -> c]\n"+group))); len(found) != 0 {
		t.Errorf("three clusters: %v", found)
	}
}

func TestNoFilterStopsADecision(t *testing.T) {
	e, err := Explain(load(t, file("ab", "links: [{link: a -> b, includeKinds: [tenants], exclude: ['*']}]")), "/geosync-failover/g")
	if err != nil || e.Kind != "failoverDecisions" || !e.Links[0].Carries {
		t.Errorf("%+v, %v", e, err)
	}
}
