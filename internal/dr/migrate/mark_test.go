package migrate

import (
	"slices"
	"strings"
	"testing"

	"geosync/internal/pulsar/admin"
)

func TestADryRunOfASwitchChecksAndMarksNothing(t *testing.T) {
	b, l := newBroker(t)
	west := admin.ClusterURLs{Broker: "pulsar://west:6650"}
	request := Switch{Namespace: "acme/a", To: west, DryRun: true}
	plan, err := l.mark(t.Context(), request)
	if err != nil || plan != (Switched{Marks: true, To: west}) {
		t.Errorf("got %+v, %v", plan, err)
	}
	if len(b.marked) > 0 || b.to != (admin.ClusterURLs{}) {
		t.Errorf("%v are sent to %s", b.marked, b.to)
	}
	b.marked["b"], b.to = true, admin.ClusterURLs{Broker: "pulsar://north:6650"}
	if _, err := l.mark(t.Context(), request); err == nil || !strings.Contains(err.Error(), "one set of URLs") {
		t.Errorf("with another namespace sent elsewhere: %v", err)
	}
}

func TestASwitchOfAMissingNamespaceStoresNoURLs(t *testing.T) {
	b, l := newBroker(t)
	for _, dryRun := range []bool{true, false} {
		missing := Switch{Namespace: "other/a", To: admin.ClusterURLs{Broker: "pulsar://west:6650"}, DryRun: dryRun}
		_, err := l.mark(t.Context(), missing)
		if err == nil || b.to != (admin.ClusterURLs{}) {
			t.Errorf("with dryRun %v, the URLs are %s, after %v", dryRun, b.to, err)
		}
	}
}

func TestADryRunOfAReopeningLiftsNoMark(t *testing.T) {
	b, l := newBroker(t)
	b.onMark = func(bool) bool {
		t.Error("the mark was touched")
		return false
	}
	request := Reopening{Namespace: "acme/a", Topics: []string{"t"}, DryRun: true}
	for _, marked := range []bool{false, true} {
		b.marked["a"] = marked
		plan, err := l.reopen(t.Context(), request)
		if err != nil || plan.Lifts != marked || slices.Contains(plan.Topics, "t") != marked || b.loaded {
			t.Errorf("with the mark %v: %+v, %v", marked, plan, err)
		}
	}
}
