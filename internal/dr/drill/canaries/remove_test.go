package canaries

import (
	"testing"

	"geosync/internal/store"
)

type withConcerns struct{ store.Writer }

func TestARemovalLeavesLaterWritesTheirConcerns(t *testing.T) {
	s, svc := newSite(t)
	svc.Maker.Writer = withConcerns{s}
	s.addCanary(`"west"`)
	_, err := svc.Remove(t.Context(), Removal{Canary: name})
	if _, kept := svc.Maker.Writer.(withConcerns); !kept || err != nil {
		t.Errorf("the writer is now %T, after %v", svc.Maker.Writer, err)
	}
}
